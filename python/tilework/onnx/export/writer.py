"""Collects the ONNX nodes of a graph's own, with their names, constants and sizes."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tilework.errors import ModelError
from tilework.graph import nodes
from tilework.graph.core import Core
from tilework.graph.dims import Dim, Shape, computed, parts_first, symbol
from tilework.graph.dtypes import FLOAT16, FLOAT32, FLOATS, INT64, Array, DType
from tilework.graph.node import NodeDef
from tilework.graph.tensor import Tensor, data_of
from tilework.graph.weights import read
from tilework.onnx import hints


class Operand(NamedTuple):
    name: str
    shape: Shape
    dtype: DType

    @property
    def rank(self) -> int:
        return len(self.shape)


Exporter: TypeAlias = Callable[..., "str | Sequence[str]"]  # Of a writer, an op and its operands.
Table: TypeAlias = dict[type[nodes.Op], Exporter]
Input: TypeAlias = "Operand | str | Array"


class Writer:
    def __init__(self, core: Core) -> None:
        self._core, self._nodes = core, list[onnx.NodeProto]()
        self._constants: dict[str, Tensor | Array] = {}
        self._taken, self._numbers = {*core.tensors, *core.outputs, *core.nodes}, itertools.count()
        self._current: NodeDef | None = None
        self._names: dict[Tensor, str] = {}
        self._axes: dict[Dim, tuple[str, int]] = {}  # A tensor that has each dynamic size.
        self._sizes: dict[Dim, str] = {}
        for name, x in core.inputs.items():
            if core.outputs.get(name, x) is not x:
                raise ModelError(f"ONNX cannot give an input and an output the same name {name!r}")
            self._define(x, name)

    def __call__(self, op_type: str, *inputs: Input, **attributes: Any) -> str:
        return self.several(1, op_type, *inputs, **attributes)[0]

    def several(self, count: int, op_type: str, *inputs: Input, **attributes: Any) -> list[str]:
        outputs = [self._fresh(op_type) for _ in range(count)]
        node = helper.make_node(op_type, [*map(self._name_of, inputs)], outputs, **attributes)
        node.metadata_props.extend(hints.entries(self._current) if self._current else ())
        self._nodes.append(node)
        return outputs

    def cast(self, x: Input, dtype: DType) -> str:
        if isinstance(x, Operand) and x.dtype == dtype:
            return x.name
        return self("Cast", x, to=helper.np_dtype_to_tensor_dtype(dtype))

    def reshape(self, x: Input, shape: Sequence[Dim]) -> str:
        return self("Reshape", x, self.sizes(shape), allowzero=1)

    def swapped(self, x: Operand) -> str:
        return self("Transpose", x, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])

    def sizes(self, dims: Sequence[Dim]) -> str:
        """As a vector."""
        if all(isinstance(dim, int) for dim in dims):
            return self._name_of(np.array(dims, INT64))
        for dim in parts_first(dims, {*self._sizes, *self._axes}):
            if dim not in self._axes and dim not in self._sizes:
                self._sizes[dim] = computed(dim, self._size, self._on_sizes)
        return self("Concat", *map(self._size, dims), axis=0)

    def scalar(self, dim: Dim) -> str:
        return self.reshape(self.sizes([dim]), ())

    def positions(self, length: Dim) -> str:
        return self("Range", *map(self.scalar, (0, length, 1)))

    def name_size(self, dim: Dim, vector: str) -> None:
        self._sizes[dim] = vector

    def add_node(self, node: NodeDef, export: Exporter) -> None:
        first, self._current = len(self._nodes), node
        made = export(self, node.op, *self._operands(node))
        results = [made] if isinstance(made, str) else made
        added = self._nodes[first:]
        for y, name in zip(node.outputs, results, strict=True):
            self._define(y, self._renamed(name, y, added))
        # The node's name goes to its product, so that a hint set by that name reaches it.
        products = (x for x in added if x.op_type in _PRODUCTS)
        if named := next(products, added[-1] if added else None):
            named.name = node.name
        self._current = None

    def finish(self, graph: onnx.GraphProto) -> None:
        for name, y in self._core.outputs.items():
            if (source := self._tensor(y)) != name:
                self._nodes.append(helper.make_node("Identity", [source], [name]))
        wanted, live = set(self._core.outputs), []
        for node in reversed(self._nodes):
            if not wanted.isdisjoint(node.output):
                wanted.update(node.input)
                live.append(node)
        graph.name = "graph"
        graph.node.extend(reversed(live))
        graph.input.extend(itertools.starmap(_info, self._core.inputs.items()))
        graph.output.extend(itertools.starmap(_info, self._core.outputs.items()))
        for name, x in self._constants.items():
            if name in wanted:
                data = isinstance(x, Tensor) and data_of(x)
                array = read(data) if data else np.asarray(x)
                graph.initializer.append(numpy_helper.from_array(array, name))

    def _operands(self, node: NodeDef) -> list[Operand]:
        """Constant floats take the type of what flows, as in the graph."""
        operands = [Operand(self._tensor(x), x.shape, x.dtype) for x in node.inputs]
        shared = [port for port in range(len(operands)) if port not in node.op.own_ports]
        if {operands[port].dtype for port in shared} == set(FLOATS):
            flowing = (x for x in map(node.inputs.__getitem__, shared))
            narrow = any(x.dtype == FLOAT16 and not self._core.is_constant(x) for x in flowing)
            dtype = FLOAT16 if narrow else FLOAT32
            for port in shared:
                operands[port] = Operand(
                    self.cast(operands[port], dtype), operands[port].shape, dtype
                )
        return operands

    def _renamed(self, name: str, y: Tensor, added: Sequence[onnx.NodeProto]) -> str:
        """A result takes its tensor's name, unless it is an operand as it stands."""
        if not any(name in node.output for node in added) or not self._is_free_for(y):
            return name
        for names in (each for node in added for each in (node.input, node.output)):
            names[:] = [y.name if x == name else x for x in names]
        return y.name

    def _is_free_for(self, x: Tensor) -> bool:
        return self._core.outputs.get(x.name, x) is x

    def _define(self, x: Tensor, name: str) -> None:
        self._names[x] = name
        for axis, size in enumerate(x.shape):
            self._axes.setdefault(size, (name, axis))

    def _tensor(self, x: Tensor) -> str:
        if x not in self._names:
            self._names[x] = x.name if self._is_free_for(x) else self._fresh("constant")
            self._constants[self._names[x]] = x
        return self._names[x]

    def _name_of(self, x: Input) -> str:
        if isinstance(x, (str, Operand)):
            return x if isinstance(x, str) else x.name
        self._constants[name := self._fresh("constant")] = x
        return name

    def _fresh(self, kind: str) -> str:
        stem = f"{self._current.name}/" if self._current else ""
        names = (f"{stem}{kind}_{number}" for number in self._numbers)
        return next(name for name in names if name not in self._taken)

    def _size(self, size: Dim | str) -> str:
        """As a vector of one."""
        if isinstance(size, int):
            return self._name_of(np.array([size], INT64))
        dim = symbol(size) if isinstance(size, str) else size
        if dim not in self._sizes and dim in self._axes:
            name, axis = self._axes[dim]
            self._sizes[dim] = self("Shape", name, start=axis, end=axis + 1)
        return self._sizes[dim]

    def _on_sizes(self, function: str, a: str, b: str, *otherwise: str) -> str:
        zero, one = np.array([0], INT64), np.array([1], INT64)
        if function == "choose":
            return self("Where", self("Less", a, zero), b, *otherwise)
        if function == "broadcast":
            return self("Where", self("Equal", a, one), b, a)
        if function == "floor_divide":
            divisor = b if b in self._constants else self("Max", b, one)
            return self("Div", self("Sub", a, self("Mod", a, divisor)), divisor)
        return self({"add": "Add", "multiply": "Mul"}[function], a, b)


_PRODUCTS = {"Conv", "ConvTranspose", "DeformConv", "Gemm", "MatMul", "GRU", "LSTM", "RNN"}


def _info(name: str, x: Tensor) -> onnx.ValueInfoProto:
    shape = [size if isinstance(size, int) else size.name for size in x.shape]
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), shape)
