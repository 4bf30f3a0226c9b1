"""The graph builder: the public face of a `Core`, with a method for each layer."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import MappingProxyType
from typing import Concatenate, ParamSpec, TypeVar

from numpy.typing import ArrayLike, DTypeLike

from tilework.errors import ModelError, concerning
from tilework.graph import drawing, inclusion
from tilework.graph.core import Core, new_name
from tilework.graph.dims import Dim
from tilework.graph.dtypes import real_array, tensor_dtype
from tilework.graph.hints import Hints
from tilework.graph.layers import (
    elementwise,
    indexing,
    matrix,
    movement,
    normalization,
    quantization,
    recurrent,
    reduction,
    rotary,
    sampling,
    subscripts,
)
from tilework.graph.layers.calls import Layer
from tilework.graph.node import Node
from tilework.graph.quantization import Quantization
from tilework.graph.tensor import Tensor, set_quantization
from tilework.graph.weights import Lazy

_P = ParamSpec("_P")
_R = TypeVar("_R")


def core_of(graph: Graph) -> Core:
    """The way from a user's graph to the inner interface."""
    return graph._core


def _method(layer: Layer[_P, _R]) -> Callable[Concatenate[Graph, _P], _R]:
    @functools.wraps(layer)
    def method(self: Graph, /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        return layer(self._core, *args, **kwargs)

    # `help` shows `self` where the layer has its core.
    shown = inspect.signature(layer)
    core, *others = shown.parameters.values()
    self = inspect.Parameter("self", core.kind)
    vars(method)["__signature__"] = shown.replace(parameters=[self, *others])
    return method


class Graph:
    """A network, built a layer at a time. A faulty call raises at once and adds nothing.

    An operand is a tensor, an array (which is copied), a number or a `Lazy`. Every method also
    takes `name`, and the hints `target`, `conv_method`, `fast_math` and `precision`.
    """

    def __init__(self) -> None:
        self._core: Core = Core(self)

    @property
    def inputs(self) -> Mapping[str, Tensor]:
        return MappingProxyType(self._core.inputs)

    @property
    def outputs(self) -> Mapping[str, Tensor]:
        return MappingProxyType(self._core.outputs)

    @property
    def nodes(self) -> Mapping[str, Node]:
        return MappingProxyType(self._core.public_nodes)

    @property
    def tensors(self) -> Mapping[str, Tensor]:
        return MappingProxyType(self._core.tensors)

    @property
    def metadata(self) -> dict[str, str]:
        return self._core.metadata

    @metadata.setter
    def metadata(self, value: dict[str, str]) -> None:
        self._core.metadata = value

    def __repr__(self) -> str:
        return f"Graph({list(self.inputs)} -> {list(self.outputs)}, {len(self.nodes)} nodes)"

    def to_dot(self) -> str:
        """The graph in Graphviz's language."""
        return drawing.to_dot(self._core)

    def input(
        self,
        name: str,
        shape: Sequence[Dim | str | None],
        dtype: DTypeLike = "float32",
        *,
        quantization: Quantization | None = None,
    ) -> Tensor:
        """Declares an input. A string names a dynamic size; None is one without a name."""
        return self._core.add_input(name, shape, dtype, quantization)

    def constant(
        self,
        value: ArrayLike | Lazy,
        name: str | None = None,
        dtype: DTypeLike | None = None,
        *,
        quantization: Quantization | None = None,
    ) -> Tensor:
        """Adds weights that several nodes can share. An array is copied, by default as floats
        unless it is quantised."""
        with concerning("constant" if name is None else f"constant {name!r}"):
            stem = "constant" if name is None else new_name(name, self.tensors)
            if dtype is None and quantization is not None and not isinstance(value, Lazy):
                dtype = real_array(value, ModelError).dtype
            tensor = self._core.operand(value, None if dtype is None else tensor_dtype(dtype))
            return self._core.register(set_quantization(tensor, quantization), stem)

    def output(self, name: str, tensor: Tensor) -> Tensor:
        """Declares an output, and returns the tensor."""
        with concerning(f"output {name!r}"):
            new_name(name, self.outputs)
            if not isinstance(tensor, Tensor):
                raise ModelError(f"expected a tensor, got {type(tensor).__name__}")
            self._core.outputs[name] = self._core.operand(tensor)
        return tensor

    @contextmanager
    def hints(
        self,
        *,
        target: str | None = None,
        conv_method: str | None = None,
        fast_math: bool | None = None,
        precision: DTypeLike | None = None,
    ) -> Iterator[None]:
        """Nodes added inside the `with` block inherit these hints. Blocks nest."""
        outer = self._core.scope
        given = dict(
            target=target, conv_method=conv_method, fast_math=fast_math, precision=precision
        )
        self._core.scope = Hints.read(given).over(outer)
        try:
            yield
        finally:
            self._core.scope = outer

    def include(self, other: Graph, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Adds a copy of `other`, fed by tensors of this graph, and returns its outputs by name.

        Nodes keep their hints and their names; a name that is taken gets a number.
        """
        with concerning("include"):
            if not isinstance(other, Graph) or not isinstance(inputs, Mapping):
                raise ModelError("expected a Graph, and a mapping from its input names to tensors")
            return inclusion.include(self._core, other._core, inputs)

    conv2d = _method(matrix.conv2d)
    conv3d = _method(matrix.conv3d)
    conv_transpose2d = _method(matrix.conv_transpose2d)
    conv_transpose3d = _method(matrix.conv_transpose3d)
    fully_connected = _method(matrix.fully_connected)
    gemm = _method(matrix.gemm)
    matmul = _method(matrix.matmul)
    attention = _method(matrix.attention)
    rotary = _method(rotary.rotary)

    lstm = _method(recurrent.lstm)
    gru = _method(recurrent.gru)
    rnn = _method(recurrent.rnn)

    activation = _method(elementwise.activation)
    relu = _method(elementwise.relu)
    prelu = _method(elementwise.prelu)
    add = _method(elementwise.add)
    sub = _method(elementwise.sub)
    mul = _method(elementwise.mul)
    div = _method(elementwise.div)
    floor_div = _method(elementwise.floor_div)
    maximum = _method(elementwise.maximum)
    minimum = _method(elementwise.minimum)
    apply = _method(elementwise.apply)
    where = _method(elementwise.where)
    cast = _method(elementwise.cast)

    batch_norm = _method(normalization.batch_norm)
    layer_norm = _method(normalization.layer_norm)
    rms_norm = _method(normalization.rms_norm)
    group_norm = _method(normalization.group_norm)
    instance_norm = _method(normalization.instance_norm)
    l2_normalize = _method(normalization.l2_normalize)
    local_response_norm = _method(normalization.local_response_norm)

    max_pool2d = _method(reduction.max_pool2d)
    avg_pool2d = _method(reduction.avg_pool2d)
    max_pool3d = _method(reduction.max_pool3d)
    avg_pool3d = _method(reduction.avg_pool3d)
    global_avg_pool = _method(reduction.global_avg_pool)
    global_max_pool = _method(reduction.global_max_pool)
    softmax = _method(reduction.softmax)
    log_softmax = _method(reduction.log_softmax)
    mean = _method(reduction.mean)
    reduce = _method(reduction.reduce)
    cumsum = _method(reduction.cumsum)

    gather = _method(indexing.gather)
    argmax = _method(indexing.argmax)
    argmin = _method(indexing.argmin)
    top_k = _method(indexing.top_k)
    nonzero = _method(indexing.nonzero)

    concat = concatenate = _method(movement.concat)
    stack = _method(movement.stack)
    split = _method(movement.split)
    slice = _method(movement.slice)
    index = _method(subscripts.index)
    pad = _method(movement.pad)
    expand = _method(movement.expand)
    reshape = _method(movement.reshape)
    squeeze = _method(movement.squeeze)
    flatten = _method(movement.flatten)
    transpose = _method(movement.transpose)
    channel_shuffle = _method(movement.channel_shuffle)
    depth_to_space = _method(movement.depth_to_space)

    resize = _method(sampling.resize)
    grid_sample = _method(sampling.grid_sample)
    deform_conv = _method(sampling.deform_conv)
    roi_align = _method(sampling.roi_align)
    non_max_suppression = _method(sampling.non_max_suppression)

    quantize = _method(quantization.quantize)
    dequantize = _method(quantization.dequantize)
