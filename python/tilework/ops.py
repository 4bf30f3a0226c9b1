"""One-call forms of the matrix operations, through the same factories as a compiled model.

Each call packs its weights anew, since an array may have changed since the last. `pack` takes a
snapshot that is packed only once.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tilework.errors import InputError, ModelError, concerning
from tilework.graph import arguments
from tilework.graph.builder import FusedActivation, Graph, Padding2d, Size2d
from tilework.graph.dtypes import FLOAT16, FLOAT32, Array, DType, real_array
from tilework.graph.nodes import Activation
from tilework.graph.tensor import Tensor
from tilework.graph.weights import Lazy, frozen_copy
from tilework.runtime.compiler import compile
from tilework.runtime.model import Model

__all__ = ["Packed", "conv2d", "fully_connected", "gemm", "pack"]


class Packed(Lazy):
    """An immutable snapshot of weights. It is packed at its first use, and keeps that form."""

    def __init__(self, weights: ArrayLike, fast_math: bool) -> None:
        snapshot = frozen_copy(weights, InputError)
        super().__init__(snapshot.shape, snapshot.dtype, snapshot.view)
        self._packings = {}
        self._fast_math = arguments.flag(fast_math, "fast_math")
        # Its models live and die with it. They see it through a twin, which avoids a cycle.
        twin = Lazy(self.shape, self.dtype, snapshot.view)
        twin._packings = self._packings
        self._models = _model_cache(twin)


def pack(weights: ArrayLike, *, fast_math: bool = False) -> Packed:
    """Stands in for the weights of any call here. `fast_math` is those calls' default."""
    with concerning("pack"):
        return Packed(weights, fast_math)


def gemm(
    a: ArrayLike,
    b: ArrayLike | Packed,
    c: ArrayLike | None = None,
    alpha: float = 1.0,
    beta: float = 1.0,
    *,
    trans_a: bool = False,
    trans_b: bool = False,
    activation: FusedActivation = None,
    fast_math: bool | None = None,
    threads: int | None = None,
    target: str = "cpu",
    out: Array | None = None,
) -> Array:
    """`activation(alpha * a @ b + beta * c)`, where b is (K, N) and c broadcasts."""
    settings = (alpha, beta, trans_a, trans_b, activation)
    return _call(_gemm, {"a": a, "b": b, "c": c}, settings, fast_math, threads, target, out)


def fully_connected(
    x: ArrayLike,
    weights: ArrayLike | Packed,
    bias: ArrayLike | None = None,
    *,
    activation: FusedActivation = None,
    transposed: bool = False,
    weights_layout: str | None = None,
    fast_math: bool | None = None,
    threads: int | None = None,
    target: str = "cpu",
    out: Array | None = None,
) -> Array:
    """`activation(x @ weights.T + bias)`. See `Graph.fully_connected`."""
    operands = {"x": x, "weights": weights, "bias": bias}
    settings = (activation, transposed, weights_layout)
    return _call(_fully_connected, operands, settings, fast_math, threads, target, out)


def conv2d(
    x: ArrayLike,
    weights: ArrayLike | Packed,
    bias: ArrayLike | None = None,
    stride: Size2d = 1,
    padding: Padding2d = 0,
    dilation: Size2d = 1,
    groups: int = 1,
    *,
    activation: FusedActivation = None,
    conv_method: str = "auto",
    fast_math: bool | None = None,
    threads: int | None = None,
    target: str = "cpu",
    out: Array | None = None,
) -> Array:
    """Convolves NCHW images with OIHW filters. See `Graph.conv2d`."""
    operands = {"x": x, "weights": weights, "bias": bias}
    settings = (stride, padding, dilation, groups, activation, conv_method)
    return _call(_conv2d, operands, settings, fast_math, threads, target, out)


_Build = Callable[[Graph, list[Any], Any], Tensor]


def _gemm(graph: Graph, operands: list[Any], settings: Any) -> Tensor:
    alpha, beta, trans_a, trans_b, activation = settings
    a, b, c = operands
    return graph.gemm(a, b, c, alpha, beta, trans_a=trans_a, trans_b=trans_b, activation=activation)


def _fully_connected(graph: Graph, operands: list[Any], settings: Any) -> Tensor:
    activation, transposed, layout = settings
    return graph.fully_connected(
        *operands, activation=activation, transposed=transposed, weights_layout=layout
    )


def _conv2d(graph: Graph, operands: list[Any], settings: Any) -> Tensor:
    *geometry, activation, method = settings
    y = graph.conv2d(*operands, *geometry, conv_method=method)
    fused = Activation.read_fused(activation)
    return graph._add(fused, [y], {}) if fused else y


_Signature = tuple[str, tuple[int, ...], DType]


def _model_cache(weights: Lazy | None) -> Callable[..., Model]:
    """Compiled one-node graphs by shapes and settings. No array's contents are among them."""

    @functools.lru_cache(maxsize=128)
    def model(
        build: _Build,
        signatures: tuple[_Signature | None, ...],
        settings: Any,
        fast_math: bool,
        threads: int | None,
        target: str,
        environment: Hashable,
    ) -> Model:
        graph = Graph()
        operands: list[Any] = [signature and graph.input(*signature) for signature in signatures]
        operands[1] = weights or operands[1]
        graph.output("out", build(graph, operands, settings))
        return compile(graph, target=target, fast_math=fast_math, threads=threads)

    return model


_PLAIN_MODELS = _model_cache(None)


def _call(
    build: _Build,
    operands: dict[str, Any],
    settings: tuple[object, ...],
    fast_math: bool | None,
    threads: int | None,
    target: str,
    out: Array | None,
) -> Array:
    arrays: list[Array] = []
    signatures: list[_Signature | None] = []
    models, default_fast_math = _PLAIN_MODELS, False
    for port, (name, value) in enumerate(operands.items()):
        if port == 1 and isinstance(value, Packed):
            models, default_fast_math = value._models, value._fast_math
            signatures.append(None)
        elif port == 2 and value is None:
            signatures.append(None)
        else:
            with concerning(f"input {name!r}"):
                arrays.append(real_array(value, InputError))
            if isinstance(value, (int, list, tuple)):
                arrays[-1] = arrays[-1].astype(FLOAT32)
            # The first operand decides the type of the call.
            dtype = FLOAT16 if arrays[0].dtype.type is np.float16 else FLOAT32
            signatures.append((name, arrays[-1].shape, dtype))

    if fast_math is None:
        fast_math = default_fast_math
    environment = os.environ.get("TILEWORK_ISA"), os.environ.get("TILEWORK_THREADS")
    try:
        options = _hashable((settings, fast_math, threads, target))
        model = models(build, tuple(signatures), *options, environment)
    except ModelError as error:
        raise InputError(str(error)) from None
    return model._run(tuple(arrays))[0] if out is None else _run_into(out, model, arrays)


def _hashable(value: object) -> Any:
    if isinstance(value, (tuple, list)) or arguments.is_sequence(value):
        return tuple([_hashable(item) for item in arguments.items(value, "a setting")])
    if not isinstance(value, Hashable):
        raise InputError(f"expected a number, a name or a tuple as a setting, got {value!r}")
    return value


def _run_into(out: Array, model: Model, arrays: list[Array]) -> Array:
    wanted = model.outputs["out"]
    if not isinstance(out, np.ndarray):
        raise InputError(f"expected a NumPy array for out, got {type(out).__name__}")
    if out.shape != wanted.shape or out.dtype != wanted.dtype:
        raise InputError(
            f"expected {wanted.dtype} {wanted.shape} for out, got {out.dtype} {out.shape}"
        )
    if not out.flags.writeable:
        raise InputError("expected a writeable array for out, got a read-only one")
    plain = type(out) is np.ndarray and out.flags.c_contiguous and out.flags.aligned
    if plain and not any(np.may_share_memory(out, array) for array in arrays):
        model._run(tuple(arrays), (out,))
    else:
        out[...] = model._run(tuple(arrays))[0]
    return out
