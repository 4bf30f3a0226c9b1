"""One-call forms of the matrix operations, through the same factories as a compiled model.

Each call packs its weights anew, since an array may have changed since the last. `pack` takes a
snapshot that is packed only once. Alpha, beta and an activation's parameters are an input of the
model, so new ones compile nothing.
"""

from __future__ import annotations

import functools
import os
import sys
from array import array as c_array
from collections.abc import Callable, Hashable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from tilework import _native
from tilework.backends import Backends
from tilework.errors import InputError, ModelError, concerning, shown
from tilework.graph import arguments
from tilework.graph.builder import Graph
from tilework.graph.dataflow import Dataflow
from tilework.graph.dtypes import FLOAT16, FLOAT32, Array, DType, real_array
from tilework.graph.hints import Hints
from tilework.graph.layers.calls import FusedActivation, Padding2d, Size2d
from tilework.graph.nodes import Activation, Gemm
from tilework.graph.nodes.elementwise import ACTIVATIONS
from tilework.graph.tensor import Tensor, TensorInfo
from tilework.graph.weights import Lazy, frozen_copy
from tilework.passes import Services
from tilework.runtime.compiler import compile_on
from tilework.runtime.inputs import as_plain_array
from tilework.runtime.model import Model, run_in_order, run_in_order_into
from tilework.runtime.options import Options
from tilework.runtime.outputs import filled, given_outputs
from tilework.runtime.program import Host

if TYPE_CHECKING:
    from pyopencl.array import Array as DeviceArray
    from typing_extensions import TypeIs


__all__ = ["Packed", "conv2d", "fully_connected", "gemm", "pack"]


class Packed(Lazy):
    """An immutable snapshot of weights. It is packed at its first use, and keeps that form."""

    def __init__(self, weights: ArrayLike, fast_math: bool) -> None:
        snapshot = frozen_copy(weights, InputError)
        super().__init__(snapshot.shape, snapshot.dtype, snapshot.view)
        self._packed = {}
        self._fast_math = arguments.flag(fast_math, "fast_math")
        # Its models live and die with it. They see it through a twin, which avoids a cycle.
        twin = Lazy(self.shape, self.dtype, snapshot.view)
        twin._packed = self._packed
        self._models = _model_cache(twin)
        self._device_gemms = _device_gemm_cache(twin)


def pack(weights: ArrayLike | DeviceArray, *, fast_math: bool = False) -> Packed:
    """Stands in for the weights of any call here. `fast_math` is those calls' default."""
    with concerning("pack"):
        if _is_on_device(weights):
            weights.finish()  # Unlike `get`, this starts the queues that its events are on.
            weights = weights.get()
        elif _native.has_cuda_tensor((weights,)):
            from tilework.backends.opencl.tensors import downloaded

            weights = downloaded(weights)
        return Packed(weights, fast_math)


def gemm(
    a: ArrayLike | DeviceArray,
    b: ArrayLike | DeviceArray | Packed,
    c: ArrayLike | DeviceArray | None = None,
    alpha: float = 1.0,
    beta: float = 1.0,
    *,
    trans_a: bool = False,
    trans_b: bool = False,
    activation: FusedActivation = None,
    fast_math: bool | None = None,
    precision: DTypeLike | None = None,
    threads: int | None = None,
    target: str | None = None,
    kernel: str | None = None,
    config: Mapping[str, int] | None = None,
    out: Array | DeviceArray | None = None,
) -> Any:
    """`activation(alpha * a @ b + beta * c)`, where b is (K, N) and c broadcasts.

    With any pyopencl array, it enqueues the work on that array's queue and gives a pyopencl array.
    With CUDA tensors, it does the same on their library's current stream.
    `kernel` and `config` name an OpenCL kernel and its settings. The target is otherwise the CPU.
    """
    function, numbers = _read_epilogue(alpha, beta, activation)
    # With beta 0, c is not read, and with beta 1 it may be a bias. All others share a model.
    kind_of_beta = 0.0 if beta == 0 else 1.0 if beta == 1 else -1.0
    settings = kind_of_beta, trans_a, trans_b, function
    on_cuda = _native.has_cuda_tensor(given := (a, b, c, out))
    if kernel is None and config is None and not on_cuda and not any(map(_is_on_device, given)):
        operands, target = {"a": a, "b": b, "c": c}, "cpu" if target is None else target
        return _call(_gemm, operands, numbers, settings, fast_math, precision, threads, target, out)
    if precision is not None:
        raise InputError("`precision` is for host arrays; on a device, the arrays' dtype decides")
    if config is not None and (kernel is None or not isinstance(config, Mapping)):
        raise InputError(f"expected a kernel and a mapping of its settings, got config={config!r}")
    options = (
        *settings,
        len(numbers),
        fast_math,
        target,
        kernel,
        tuple(config.items()) if config else (),
    )
    try:
        return _gemm_on_device(a, b, c, out, numbers, on_cuda, options)
    except ModelError as error:
        raise InputError(str(error)) from None


def fully_connected(
    x: ArrayLike,
    weights: ArrayLike | Packed,
    bias: ArrayLike | None = None,
    *,
    activation: FusedActivation = None,
    transposed: bool = False,
    weights_layout: str | None = None,
    fast_math: bool | None = None,
    precision: DTypeLike | None = None,
    threads: int | None = None,
    target: str = "cpu",
    out: Array | None = None,
) -> Array:
    """`activation(x @ weights.T + bias)`. See `Graph.fully_connected`."""
    operands = {"x": x, "weights": weights, "bias": bias}
    function, numbers = _read_epilogue(1.0, 1.0, activation)
    settings = (function, transposed, weights_layout)
    return _call(
        _fully_connected, operands, numbers, settings, fast_math, precision, threads, target, out
    )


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
    precision: DTypeLike | None = None,
    threads: int | None = None,
    target: str = "cpu",
    out: Array | None = None,
) -> Array:
    """Convolves NCHW images with OIHW filters. See `Graph.conv2d`."""
    operands = {"x": x, "weights": weights, "bias": bias}
    function, numbers = _read_epilogue(1.0, 1.0, activation)
    settings = (stride, padding, dilation, groups, function, conv_method)
    return _call(_conv2d, operands, numbers, settings, fast_math, precision, threads, target, out)


def _read_epilogue(alpha: object, beta: object, activation: object) -> tuple[str | None, Array]:
    """The activation's name, and the numbers in the order of `Epilogue.numbers`."""
    is_plain = type(alpha) is type(beta) is float and (
        activation is None or type(activation) is str
    )
    return (_remembered_epilogue if is_plain else _epilogue)(alpha, beta, activation)


def _epilogue(alpha: object, beta: object, activation: object) -> tuple[str | None, Array]:
    try:
        numbers = [arguments.number(alpha, "alpha"), arguments.number(beta, "beta")]
        fused = Activation.read_fused(activation)
    except ModelError as error:
        raise InputError(str(error)) from None
    if fused:
        numbers += (fused.a, fused.b)[: len(ACTIVATIONS[fused.function])]
    # Unlike NumPy, it rounds to infinity without a warning.
    return fused.function if fused else None, np.frombuffer(c_array("f", numbers), FLOAT32)


_remembered_epilogue = functools.lru_cache(maxsize=128)(_epilogue)


def _feed_numbers(flow: Dataflow, services: Services) -> Dataflow:
    for step in flow.steps:
        if step.is_matrix:
            step.epilogue.numbers = flow.inputs["numbers"]
    return flow


_Build = Callable[[Graph, list[Any], Any], Tensor]


def _gemm(graph: Graph, operands: list[Any], settings: Any) -> Tensor:
    beta, trans_a, trans_b, activation = settings
    a, b, c = operands
    return graph.gemm(a, b, c, 1.0, beta, trans_a=trans_a, trans_b=trans_b, activation=activation)


def _fully_connected(graph: Graph, operands: list[Any], settings: Any) -> Tensor:
    activation, transposed, layout = settings
    return graph.fully_connected(
        *operands, activation=activation, transposed=transposed, weights_layout=layout
    )


def _conv2d(graph: Graph, operands: list[Any], settings: Any) -> Tensor:
    *geometry, activation, method = settings
    return graph.conv2d(*operands, *geometry, activation=activation, conv_method=method)


_Signature = tuple[str, tuple[int, ...], DType]


def _model_cache(weights: Lazy | None) -> Callable[..., Model]:
    """Compiled one-node graphs by shapes and settings. No array's contents are among them."""

    @functools.lru_cache(maxsize=128)
    def model(
        build: _Build,
        signatures: tuple[_Signature | None, ...],
        settings: Any,
        fast_math: bool,
        precision: DTypeLike | None,
        threads: int | None,
        target: str,
        environment: Hashable,
    ) -> Model:
        graph = Graph()
        operands: list[Any] = [signature and graph.input(*signature) for signature in signatures]
        operands[1] = weights or operands[1]
        graph.output("out", build(graph, operands[:-1], settings))
        backends, hints = _backends(threads, environment), Hints(target, None, fast_math)
        options = Options.read(hints, precision)._replace(last_passes=(_feed_numbers,))
        return compile_on(Host(backends), graph, options)

    return model


_DeviceGemm = Callable[[tuple[Any, ...], Array], Any]


def _device_gemm_cache(weights: Lazy | None) -> Callable[..., _DeviceGemm]:
    """The same for `gemm` on a device's arrays."""

    @functools.lru_cache(maxsize=128, typed=True)
    def device_gemm(default_fast_math: bool, tuning_file: str | None, *options: Any) -> _DeviceGemm:
        from tilework.backends.opencl.arrays import ArrayGemm
        from tilework.backends.opencl.gemm_request import Request
        from tilework.backends.opencl.tensors import TensorGemm

        on_cuda, *settings, numbers, fast_math, target, kernel, config = options
        fast_math = arguments.flag(
            default_fast_math if fast_math is None else fast_math, "fast_math"
        )
        request = Request(Gemm.read(1.0, *settings), numbers, fast_math, kernel, config)
        return (TensorGemm if on_cuda else ArrayGemm)(weights, request, target)

    return device_gemm


@functools.lru_cache(maxsize=8, typed=True)
def _backends(threads: int | None, environment: Hashable) -> Backends:
    return Backends(threads)


def _environment() -> Hashable:
    return tuple(map(os.environ.get, ("TILEWORK_ISA", "TILEWORK_THREADS", "TILEWORK_TUNING_FILE")))


_PLAIN_MODELS, _PLAIN_DEVICE_GEMMS = _model_cache(None), _device_gemm_cache(None)


def _call(
    build: _Build,
    operands: dict[str, Any],
    numbers: Array,
    settings: tuple[object, ...],
    fast_math: bool | None,
    precision: DTypeLike | None,
    threads: int | None,
    target: str,
    out: Any,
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
            arrays.append(_host_array(name, value))
            # The first operand decides the type of the call.
            dtype = FLOAT16 if arrays[0].dtype.type is np.float16 else FLOAT32
            signatures.append((name, arrays[-1].shape, dtype))
    arrays.append(numbers)
    signatures.append(("numbers", numbers.shape, FLOAT32))

    if fast_math is None:
        fast_math = default_fast_math
    try:
        options = _hashable((settings, fast_math, precision, threads, target))
        model = models(build, tuple(signatures), *options, _environment())
    except ModelError as error:
        raise InputError(str(error)) from None
    if out is None:
        return run_in_order(model, tuple(arrays))[0]
    return run_in_order_into(model, tuple(arrays), given_outputs({"out": out}, model.outputs))[0]


def _gemm_on_device(
    a: Any, b: Any, c: Any, out: Any, numbers: Array, on_cuda: bool, options: tuple[object, ...]
) -> Any:
    cache, default_fast_math, is_packed = _PLAIN_DEVICE_GEMMS, False, isinstance(b, Packed)
    if a is None or b is None:
        raise InputError(f"expected an array for {'a' if a is None else 'b'}, got None")
    if is_packed:
        cache, default_fast_math, b = b._device_gemms, b._fast_math, None
    defaults = default_fast_math, os.environ.get("TILEWORK_TUNING_FILE"), on_cuda
    try:
        run = cache(*defaults, *options)
    except TypeError:  # A list, for one.
        run = cache(*defaults, *_hashable(options))
    if on_cuda:
        return run((a, b, c, out), numbers)
    a = _device_operand("a", a, None)
    b = None if is_packed else _device_operand("b", b, a)
    c = None if c is None else _device_operand("c", c, a)
    if out is None or _is_on_device(out):
        return run((a, b, c, out), numbers)
    taken, result = given_outputs({"out": out}, ["out"]), run((a, b, c, None), numbers)
    return filled(taken, ["out"], [result.get() if _is_on_device(result) else result])[0]


def _device_operand(name: str, value: object, first: Array | DeviceArray | None) -> Any:
    """The first operand decides the type of those that are uploaded."""
    if _is_on_device(value):
        return value
    array = _host_array(name, value)
    dtype = FLOAT16 if (array if first is None else first).dtype.type is np.float16 else FLOAT32
    return as_plain_array(array, TensorInfo(name, array.shape, dtype))


def _is_on_device(value: object) -> TypeIs[DeviceArray]:
    module = sys.modules.get("pyopencl.array")
    return module is not None and isinstance(value, module.Array)


def _host_array(name: str, value: object) -> Array:
    with concerning(f"input {name!r}"):
        if _is_on_device(value):
            raise InputError("expected a host array; only gemm takes pyopencl arrays")
        array = real_array(value, InputError)
    return array.astype(FLOAT32) if isinstance(value, (int, list, tuple)) else array


def _hashable(value: object) -> Any:
    if value is None or isinstance(value, (int, float, str)):
        return value
    if isinstance(value, (tuple, list)) or arguments.is_sequence(value):
        items = value if type(value) is tuple else arguments.items(value, "a setting")
        return tuple([_hashable(item) for item in items])
    if not isinstance(value, Hashable):
        raise InputError(f"expected a number, a name or a tuple as a setting, got {shown(value)}")
    return value
