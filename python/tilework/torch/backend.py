"""`torch.compile(backend="tilework")`.

Dynamo hands over one piece of a program at a time, with its weights and dynamic sizes among its
inputs. A piece is exported once, and compiled for each set of weights that it meets.
"""

from __future__ import annotations

import functools
import inspect
import threading
import weakref
from collections.abc import Callable, Hashable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import onnx
import torch
from torch.multiprocessing.reductions import StorageWeakRef

from tilework.errors import ModelError, UnsupportedError, expected_one_of
from tilework.graph.dtypes import Array
from tilework.notices import LOG
from tilework.runtime.compile import compile
from tilework.runtime.model import Model
from tilework.torch.export import exported
from tilework.torch.unfused import Unfused
from tilework.torch.weights import contents_of

_OPTIONS = [
    x
    for x in inspect.signature(compile).parameters
    if x not in ("graph", "outputs", "state", "sizes")
]
_MOST_EXPORTS = 8  # As often as Dynamo itself recompiles.
_TYPES = {"float16", "float32", "float64", "bool", "uint8", "int8", "int16", "int32", "int64"}


def backend(
    piece: torch.fx.GraphModule,
    example_inputs: Sequence[Any],
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """`options` are those of `tilework.compile`. The modes mean something only to Inductor."""
    for name in (options or {}).keys() - set(_OPTIONS):
        raise ModelError(expected_one_of("option", name, _OPTIONS))
    if reason := _obstacle(piece):
        _tell(reason)
        return piece.forward
    return _Piece(piece, example_inputs, {"threads": torch.get_num_threads(), **(options or {})})


@functools.cache
def _tell(reason: str) -> None:
    LOG.warning("a part of the model stays with PyTorch, since %s", reason)


def _examples(piece: torch.fx.GraphModule) -> tuple[list[Any], list[Any]]:
    """Dynamo's stand-ins for the inputs and for the results."""
    [results] = piece.graph.output_node().args
    inputs = piece.graph.find_nodes(op="placeholder")
    ends: Any = inputs, results
    first, last = ([getattr(x, "meta", {}).get("example_value") for x in each] for each in ends)
    return first, last


def _obstacle(piece: torch.fx.GraphModule) -> str | None:
    inputs, results = _examples(piece)
    tensors = [x for x in inputs if isinstance(x, torch.Tensor)]
    if not results or not all(isinstance(y, torch.Tensor) for y in results):
        return "it gives something other than tensors"
    if any(y.requires_grad for y in results):
        return "it needs gradients; call it under `torch.no_grad()`"
    if torch.is_autocast_enabled("cpu"):
        return "it runs under autocast; use the option `fast_math`"
    for x in (*tensors, *results):
        is_plain = x.device.type == "cpu" and x.layout == torch.strided
        if not is_plain or str(x.dtype).removeprefix("torch.") not in _TYPES:
            return f"it has a tensor of {x.dtype} and {x.layout} on {x.device}"
    given, made = (
        {StorageWeakRef(x.untyped_storage()) for x in each} for each in (tensors, results)
    )
    if len(made) < len(results) or given & made:
        return "a result shares its memory with another tensor"
    return None


def _is_weight(x: object) -> bool:
    return isinstance(x, torch.nn.Parameter) or bool(getattr(x, "_dynamo_static_input_type", None))


def _is_number(node: torch.fx.Node) -> bool:
    """Dynamo passes a float that may change as a tensor."""
    return bool(node.users) and all(user.target == "item" for user in node.users)


def _order_in_memory(example: torch.Tensor) -> list[int]:
    """By the strides of this call, so as to add no guard on dynamic ones."""
    strides: Any = example.stride()
    known = [x if isinstance(x, int) else x.node.hint or 0 for x in strides]
    return sorted(range(example.ndim), key=lambda axis: -known[axis])


def _as_tensor(array: Array, order: list[int]) -> torch.Tensor:
    """With PyTorch's own strides, on which a later `view` may rely."""
    y = torch.from_numpy(array)
    is_in_order = y.permute(order).is_contiguous()
    return y if is_in_order else torch.empty_permuted(y.shape, order, dtype=y.dtype).copy_(y)


class _OnTensors(torch.nn.Module):
    """The piece, with each of its numbers either fixed or read off a tensor's shape."""

    def __init__(
        self, piece: Any, numbers: Mapping[int, Any], axes: Mapping[int, tuple[int, int]]
    ) -> None:
        super().__init__()
        self.piece, self.numbers, self.axes = piece, numbers, axes

    def forward(self, *tensors: torch.Tensor) -> Any:
        others = {
            **self.numbers,
            **{p: tensors[i].size(axis) for p, (i, axis) in self.axes.items()},
        }
        rest, count = iter(tensors), len(tensors) + len(others)
        arguments = (others[p] if p in others else next(rest) for p in range(count))
        return Unfused(self.piece).run(*arguments)


class _Piece:
    def __init__(
        self, piece: torch.fx.GraphModule, inputs: Sequence[Any], options: dict[str, Any]
    ) -> None:
        self._piece, self._options, (examples, results) = piece, options, _examples(piece)
        self._orders = list(map(_order_in_memory, results))
        nodes = piece.graph.find_nodes(op="placeholder")
        self._boxed = {p for p, node in enumerate(nodes) if _is_number(node)}
        tensors = {p for p, x in enumerate(examples) if isinstance(x, torch.Tensor)}
        self._tensors = sorted(tensors - self._boxed)
        self._weights = [p for p in self._tensors if _is_weight(inputs[p])]
        self._dynamic = {
            (i, axis): str(size)
            for i, p in enumerate(self._tensors)
            for axis, size in enumerate(examples[p].shape)
            if not str(size).isdecimal()
        }
        places = {size: place for place, size in self._dynamic.items()}
        others = [p for p in range(len(examples)) if p not in self._tensors]
        self._axes = {p: places[str(examples[p])] for p in others if str(examples[p]) in places}
        self._numbers = [p for p in others if p not in self._axes]
        self._exports: dict[Hashable, onnx.ModelProto] = {}
        self._models: dict[Hashable, tuple[object, Model, dict[str, int]]] = {}
        self._has_failed, self._lock = False, threading.Lock()

    def __call__(self, *arguments: Any) -> Any:
        if not self._has_failed:
            try:
                model, ports = self._model_for(arguments)
            except UnsupportedError as error:
                self._has_failed = True
                _tell(str(error))
            else:
                feed = {name: arguments[p].numpy(force=True) for name, p in ports.items()}
                return list(map(_as_tensor, model.run(feed).values(), self._orders))
        return self._piece(*arguments)

    def _model_for(self, arguments: Sequence[Any]) -> tuple[Model, dict[str, int]]:
        """And the argument for each of its inputs."""
        weights = [arguments[p] for p in self._weights]
        numbers = (arguments[p].item() if p in self._boxed else arguments[p] for p in self._numbers)
        key = tuple(map(id, weights)), repr(list(numbers))
        with self._lock:
            contents = contents_of(weights)
            if not (known := self._models.get(key)) or known[0] != contents:
                for weight in weights if not known else ():
                    weakref.finalize(weight, self._models.pop, key, None)
                known = self._models[key] = contents, *self._compiled(arguments, key[1])
        return known[1:]

    def _compiled(
        self, arguments: Sequence[Any], numbers: Hashable
    ) -> tuple[Model, dict[str, int]]:
        if numbers not in self._exports:
            if len(self._exports) == _MOST_EXPORTS:
                raise UnsupportedError("a number that it takes keeps changing; pass a tensor")
            self._exports[numbers] = self._exported(arguments)
        frozen = onnx.ModelProto()
        frozen.CopyFrom(self._exports[numbers])
        ports = dict(zip((x.name for x in frozen.graph.input), self._tensors, strict=True))
        for position, (name, p) in reversed(list(enumerate(ports.items()))):
            if p in self._weights:
                del frozen.graph.input[position], ports[name]
                array = arguments[p].numpy(force=True)
                frozen.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
        return compile(frozen, **self._options), ports

    def _exported(self, arguments: Sequence[Any]) -> onnx.ModelProto:
        tensors = tuple(arguments[p].detach() for p in self._tensors)
        dynamic: list[dict[int, Any]] = [{} for _ in tensors]
        for i, axis in self._dynamic:
            dynamic[i][axis] = torch.export.Dim.DYNAMIC
        numbers = {p: arguments[p] for p in self._numbers}
        numbers |= {p: SimpleNamespace(item=numbers[p].numpy().item) for p in self._boxed}
        module = _OnTensors(self._piece, numbers, self._axes)
        return exported(module.eval(), tensors, (tuple(dynamic),) if self._dynamic else None)
