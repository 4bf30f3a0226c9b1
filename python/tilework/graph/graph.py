"""The graph as a container: its inputs, outputs, names and hint scopes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING, cast

from numpy.typing import ArrayLike, DTypeLike

from tilework.errors import ModelError, TileworkError, UnsupportedError, concerning, expected_one_of
from tilework.graph import arguments, drawing
from tilework.graph.checks import Checks, Condition
from tilework.graph.dims import (
    Dim,
    Expression,
    Shape,
    Substitution,
    names_in,
    never_negative,
    substitute,
    symbol,
)
from tilework.graph.dtypes import FLOATS, INT64, DType, real_array, tensor_dtype
from tilework.graph.hints import Hints, NodeOptions
from tilework.graph.node import Node
from tilework.graph.nodes import (
    PRODUCTS,
    CheckShape,
    Op,
    ReadSizes,
)
from tilework.graph.quantization import Quantization, checked_quantization
from tilework.graph.recipe import Facts, Origin, Recipe
from tilework.graph.tensor import Operand, Tensor
from tilework.graph.weights import Lazy, frozen_copy, holding

if TYPE_CHECKING:
    from tilework.graph.builder import Graph


class GraphBase:
    """Everything of `Graph` but its layers. Nodes are kept in the order that they were added."""

    def __init__(self) -> None:
        self.metadata: dict[str, str] = {}
        self._inputs: dict[str, Tensor] = {}
        self._outputs: dict[str, Tensor] = {}
        self._nodes: dict[str, Node] = {}
        self._tensors: dict[str, Tensor] = {}
        self._size_names: set[str] = set()
        self._constant: set[Tensor] = set()  # Tensors that depend on no input.
        self._numbers: Counter[str] = Counter()
        self._scope = Hints()
        self._group: tuple[str, Hints] | None = None  # The name and hints of the nodes being added.
        # What an importer leaves: see `recipe.py`.
        self._origin: Origin | None = None
        self._assumptions: dict[Condition, None] = {}
        self._declared_shapes: dict[str, Shape] = {}  # Of the inputs, by the file's own names.

    @property
    def inputs(self) -> Mapping[str, Tensor]:
        return MappingProxyType(self._inputs)

    @property
    def outputs(self) -> Mapping[str, Tensor]:
        return MappingProxyType(self._outputs)

    @property
    def nodes(self) -> Mapping[str, Node]:
        return MappingProxyType(self._nodes)

    @property
    def tensors(self) -> Mapping[str, Tensor]:
        return MappingProxyType(self._tensors)

    @property
    def _optional_inputs(self) -> frozenset[str]:
        return self._origin.optional if self._origin else frozenset()

    def __repr__(self) -> str:
        return f"Graph({list(self._inputs)} -> {list(self._outputs)}, {len(self._nodes)} nodes)"

    def to_dot(self) -> str:
        """The graph in Graphviz's language."""
        return drawing.to_dot(self)

    def input(
        self,
        name: str,
        shape: Sequence[Dim | str | None],
        dtype: DTypeLike = "float32",
        *,
        quantization: Quantization | None = None,
    ) -> Tensor:
        """Declares an input. A string names a dynamic size; None is one without a name."""

        def dim(axis: int, size: object) -> Dim:
            if isinstance(size, Expression) and size.name:
                return size
            if size is None or isinstance(size, str):
                return symbol(size or f"{name}[{axis}]")
            return arguments.integer(size, "a size (or a string for a dynamic one)", 0)

        with concerning(f"input {name!r}"):
            self._require_new(arguments.text(name, "the name"), self._tensors)
            dims = tuple(dim(*entry) for entry in enumerate(arguments.items(shape, "shape")))
            tensor = self._new_tensor(name, dims, tensor_dtype(dtype))
            self._mark(tensor, quantization)
        self._size_names.update(size for dim in dims for size in names_in(dim))
        self._inputs[name] = self._tensors[name] = tensor
        return tensor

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
            if name is not None:
                self._require_new(arguments.text(name, "the name"), self._tensors)
            if dtype is None and quantization is not None and not isinstance(value, Lazy):
                dtype = real_array(value, ModelError).dtype
            tensor = self._operand(value, None if dtype is None else tensor_dtype(dtype))
            return self._register(self._mark(tensor, quantization), name or "constant")

    def output(self, name: str, tensor: Tensor) -> Tensor:
        """Declares an output, and returns the tensor."""
        with concerning(f"output {name!r}"):
            self._require_new(arguments.text(name, "the name"), self._outputs)
            if not isinstance(tensor, Tensor):
                raise ModelError(f"expected a tensor, got {type(tensor).__name__}")
            self._outputs[name] = self._operand(tensor)
        return tensor

    @contextmanager
    def hints(
        self,
        *,
        target: str | None = None,
        conv_method: str | None = None,
        fast_math: bool | None = None,
    ) -> Iterator[None]:
        """Nodes added inside the `with` block inherit these hints. Blocks nest."""
        outer = self._scope
        self._scope = Hints(target, conv_method, fast_math).over(outer)
        try:
            yield
        finally:
            self._scope = outer

    def include(self, other: Graph, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Adds a copy of `other`, fed by tensors of this graph, and returns its outputs by name.

        Nodes keep their hints and their names; a name that is taken gets a number.
        """
        with concerning("include"):
            if not isinstance(other, GraphBase) or not isinstance(inputs, Mapping):
                raise ModelError("expected a Graph, and a mapping from its input names to tensors")
            with self._all_or_nothing():
                if other._origin is None:
                    return self._copy_in(other, inputs)
                shapes = {name: self._operand(x).shape for name, x in inputs.items()}
                variant = Recipe(other, other._origin).graph(Facts(shapes))
                outputs = self._copy_in(variant, inputs)
                variant._release()
                return outputs

    def _release(self) -> None:
        """Empties a graph that has served its purpose. It forms cycles with its tensors, which
        would keep their weights until Python's collector runs."""
        vars(self).clear()

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        nodes, tensors = len(self._nodes), len(self._tensors)
        try:
            yield
        except TileworkError:
            while len(self._nodes) > nodes:
                self._nodes.popitem()
            while len(self._tensors) > tensors:
                self._tensors.popitem()
            raise

    @contextmanager
    def _as_one(self, stem: str, options: NodeOptions) -> Iterator[str]:
        """The nodes added inside make up one layer, and share its hints. Its name goes to the first
        matrix node, or else to the last, and the others are named under it."""
        if self._group is not None:
            yield self._group[0]
            return
        name, _ = self._group = self._read_options(stem, options)
        before = len(self._nodes)
        try:
            with self._all_or_nothing():
                yield name
        finally:
            self._group = None
        added = [self._nodes.popitem()[1] for _ in range(len(self._nodes) - before)][::-1]
        matrix = (node for node in added if isinstance(node._op, PRODUCTS))
        if added:
            next(matrix, added[-1])._name = name
        self._nodes.update((node.name, node) for node in added)

    def _copy_in(self, other: GraphBase, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        nodes, tensors = list(other._nodes.values()), list(other._tensors.values())
        copies, sizes = self._connect(other, inputs)
        for tensor in tensors:
            if tensor._data is not None and tensor not in copies:
                copies[tensor] = self._register(self._operand(tensor._data), tensor.name)
        for node in nodes:
            with concerning(f"{node.op} {node.name!r}"):
                if isinstance(node._op, ReadSizes):
                    for size in node._op.sizes:
                        sizes[str(size)] = self._new_size(str(size), not never_negative(size))
                added = self._append(
                    self._free_name(node.name, self._nodes),
                    node._op.with_sizes(sizes),
                    [copies[tensor] for tensor in node.inputs],
                    node._explicit,
                    node._inherited.over(self._scope),
                    [tensor.name for tensor in node.outputs],
                )
            copies.update(zip(node.outputs, added.outputs, strict=True))
        for tensor, copy in copies.items():
            self._mark(copy, tensor.quantization)
        for condition in other._assumptions:
            if not isinstance(size := substitute(condition.left, sizes), int):
                self._assumptions[replace(condition, left=size)] = None
            elif not condition.holds(size, cast(int, condition.right)):
                raise ModelError(condition.message.format(size, condition.right))
        return {name: copies[tensor] for name, tensor in other._outputs.items()}

    def _connect(
        self, other: GraphBase, inputs: Mapping[str, Tensor]
    ) -> tuple[dict[Tensor, Tensor], Substitution]:
        """What stands for the other graph's inputs, and for its named sizes."""
        for name in inputs:
            if name not in other._inputs:
                raise ModelError(expected_one_of("input", name, other._inputs))
        copies: dict[Tensor, Tensor] = {}
        sizes = Substitution({})
        for name, declared in other._inputs.items():
            with concerning(f"input {name!r}"):
                if name not in inputs:
                    raise ModelError("expected a tensor for it, got none")
                given = self._operand(inputs[name])
                if given.dtype != declared.dtype:
                    raise ModelError(f"expected dtype {declared.dtype}, got {given.dtype}")
                if given.quantization != declared.quantization and declared.quantization:
                    raise ModelError(f"expected {declared.quantization}, got {given.quantization}")
                Checks().rank(given.shape, declared.ndim, "a tensor")
                shape = tuple(
                    wanted if isinstance(wanted, int) else sizes.setdefault(str(wanted), size)
                    for size, wanted in zip(given.shape, declared.shape, strict=True)
                )
                if shape != given.shape:
                    label = self._free_name(name, self._nodes)
                    given = self._add(CheckShape(shape), [given], {"name": label})
            copies[declared] = given
        return copies, sizes

    def _add(self, op: Op, inputs: Sequence[Operand], options: NodeOptions) -> Tensor:
        return self._add_node(op, inputs, options).outputs[0]

    def _add_node(self, op: Op, inputs: Sequence[Operand], options: NodeOptions) -> Node:
        if self._group is None:
            name, hints = self._read_options(op.kind, options)
        else:
            name, hints = (
                self._free_name(f"{self._group[0]}/{op.kind}", self._nodes),
                self._group[1],
            )
        # Arrays and numbers take the type of the tensors that they meet.
        shared = (x for port, x in enumerate(inputs) if port not in op.own_ports)
        like = next((x.dtype for x in shared if isinstance(x, (Tensor, Lazy))), None)
        tensors = [
            self._operand(
                x, None if port in op.own_ports or like is None or like in FLOATS else like
            )
            for port, x in enumerate(inputs)
        ]
        return self._append(name, op, tensors, hints, self._scope)

    def _read_options(self, stem: str, options: NodeOptions) -> tuple[str, Hints]:
        for keyword in options:
            arguments.choice(keyword, "keyword", NodeOptions.__annotations__)
        name = options.get("name")
        if name is None:
            name = self._free_name(stem, self._nodes)
        self._require_new(arguments.text(name, "the name"), self._nodes)
        return name, Hints(
            options.get("target"), options.get("conv_method"), options.get("fast_math")
        )

    def _append(
        self,
        name: str,
        op: Op,
        inputs: Sequence[Tensor],
        explicit: Hints,
        inherited: Hints,
        output_names: Sequence[str] = (),
    ) -> Node:
        """Changes nothing unless the node is valid."""
        check = Checks()
        check.require(
            len(self._nodes) < arguments.MAX_NODES,
            f"a graph has at most {arguments.MAX_NODES} nodes",
        )
        shapes = op.shapes([x.shape for x in inputs], check)
        dtype = self._shared_dtype(op, inputs)
        outputs = tuple(self._new_tensor("", shape, op.dtype(dtype)) for shape in shapes)

        for port, tensor in enumerate(inputs):
            if not tensor.name:
                self._register(tensor, f"{name}.{port}")
        names = [name] if len(outputs) == 1 else [f"{name}:{i}" for i in range(len(outputs))]
        for tensor, tensor_name in zip(outputs, output_names or names, strict=True):
            self._register(tensor, tensor_name)
        if all(map(self._is_constant, inputs)):
            self._constant.update(outputs)
        node = Node(name, op, tuple(inputs), outputs, tuple(check.deferred), explicit, inherited)
        self._nodes[name] = node
        return node

    def _is_constant(self, tensor: Tensor) -> bool:
        return tensor._data is not None or tensor in self._constant

    def _shared_dtype(self, op: Op, inputs: Sequence[Tensor]) -> DType:
        """Constant floats adapt to the type of what flows through the graph."""
        shared = [x for port, x in enumerate(inputs) if port not in op.own_ports]
        flowing = [x for x in shared if not self._is_constant(x)]
        dtype = max((x.dtype for x in flowing or shared), key=lambda d: d.itemsize, default=INT64)
        for x in shared:
            if x.dtype != dtype and (
                not self._is_constant(x) or x.dtype not in FLOATS or dtype not in FLOATS
            ):
                got = " and ".join(sorted([dtype.name, x.dtype.name], reverse=True))
                raise ModelError(f"expected inputs of one dtype, got {got}; use `cast`")
        if dtype not in op.dtypes:
            raise UnsupportedError(
                f"expected {' or '.join(d.name for d in op.dtypes)}, got {dtype}"
            )
        return dtype

    def _operand(self, value: Operand, dtype: DType | None = None) -> Tensor:
        """Data becomes a constant that has no name, and no place in the graph, until it is used."""
        if isinstance(value, Tensor):
            if value._graph is not self:
                raise ModelError(f"the tensor {value.name!r} belongs to another graph")
            return value._placed()
        data = value if isinstance(value, Lazy) else holding(frozen_copy(value, dtype=dtype))
        return self._new_tensor("", data.shape, data.dtype, data)

    def _dim(self, size: object) -> Dim:
        """A size that is an integer, or follows from the named sizes of the inputs."""
        if not isinstance(size, (str, Expression)):
            return arguments.integer(size, "a size")
        dim = symbol(size) if isinstance(size, str) else size
        for name in names_in(dim) - self._size_names:
            raise ModelError(expected_one_of("dynamic size", name, sorted(self._size_names)))
        return dim

    @staticmethod
    def _mark(tensor: Tensor, quantization: object) -> Tensor:
        if quantization is not None:
            tensor._quantization = checked_quantization(quantization, tensor.shape, tensor.dtype)
        return tensor

    def _new_size(self, stem: str, signed: bool) -> Expression:
        name = self._free_name(stem, self._size_names)
        self._size_names.add(name)
        return symbol(name, signed)

    def _new_tensor(
        self, name: str, shape: Shape, dtype: DType, data: Lazy | None = None
    ) -> Tensor:
        if len(shape) > arguments.MAX_RANK:
            raise ModelError(f"expected at most {arguments.MAX_RANK} axes, got {len(shape)}")
        elements = 1
        for size in shape:
            elements *= max(size, 1) if isinstance(size, int) else 1
        if elements > arguments.LARGEST_SIZE:
            raise ModelError(f"shape {shape} has more than {arguments.LARGEST_SIZE} elements")
        return Tensor(cast("Graph", self), name, shape, dtype, data)

    def _register(self, tensor: Tensor, name: str) -> Tensor:
        if not tensor.name:
            tensor._name = self._free_name(name, self._tensors)
            self._tensors[tensor.name] = tensor
        return tensor

    def _rename(self, tensor: Tensor, name: str) -> None:
        """Gives the name to the tensor. Another that holds it gets a numbered one."""
        del self._tensors[tensor.name]
        holder = self._tensors.get(name)
        self._tensors[name] = tensor
        tensor._name = name
        if holder is not None:
            holder._name = ""
            self._register(holder, name)

    def _free_name(self, stem: str, taken: Container[str]) -> str:
        name = stem
        while name in taken:
            self._numbers[stem] += 1
            name = f"{stem}#{self._numbers[stem] + 1}"
        return name

    @staticmethod
    def _require_new(name: str, taken: Container[str]) -> None:
        if name in taken:
            raise ModelError(f"the name {name!r} is taken")
