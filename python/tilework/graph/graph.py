"""The graph as a container: its inputs, outputs, names and hint scopes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import MappingProxyType
from typing import TYPE_CHECKING, cast

from numpy.typing import ArrayLike, DTypeLike

from tilework.errors import ModelError, TileworkError, concerning, expected_one_of
from tilework.graph import arguments
from tilework.graph.checks import Checks
from tilework.graph.dims import Dim, Expression, Shape, names_in, symbol
from tilework.graph.dtypes import DType, tensor_dtype
from tilework.graph.hints import Hints, NodeOptions
from tilework.graph.node import Node
from tilework.graph.nodes import CheckShape, Op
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

    def __repr__(self) -> str:
        return f"Graph({list(self._inputs)} -> {list(self._outputs)}, {len(self._nodes)} nodes)"

    def input(
        self, name: str, shape: Sequence[Dim | str | None], dtype: DTypeLike = "float32"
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
        self._size_names.update(size for dim in dims for size in names_in(dim))
        self._inputs[name] = self._tensors[name] = tensor
        return tensor

    def constant(self, value: ArrayLike | Lazy, name: str | None = None) -> Tensor:
        """Adds weights that several nodes can share. An array is copied."""
        with concerning("constant" if name is None else f"constant {name!r}"):
            if name is not None:
                self._require_new(arguments.text(name, "the name"), self._tensors)
            return self._register(self._operand(value), name or "constant")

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
            nodes, tensors = len(self._nodes), len(self._tensors)
            try:
                return self._copy_in(other, inputs)
            except TileworkError:
                while len(self._nodes) > nodes:
                    self._nodes.popitem()
                while len(self._tensors) > tensors:
                    self._tensors.popitem()
                raise

    def _copy_in(self, other: GraphBase, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        nodes, tensors = list(other._nodes.values()), list(other._tensors.values())
        copies, sizes = self._connect(other, inputs)
        for tensor in tensors:
            if tensor._data is not None and tensor not in copies:
                copies[tensor] = self._register(self._operand(tensor._data), tensor.name)
        for node in nodes:
            with concerning(f"{node.op} {node.name!r}"):
                added = self._append(
                    self._free_name(node.name, self._nodes),
                    node._op.with_sizes(sizes),
                    [copies[tensor] for tensor in node.inputs],
                    node._explicit,
                    node._inherited.over(self._scope),
                    [tensor.name for tensor in node.outputs],
                )
            copies.update(zip(node.outputs, added.outputs, strict=True))
        return {name: copies[tensor] for name, tensor in other._outputs.items()}

    def _connect(
        self, other: GraphBase, inputs: Mapping[str, Tensor]
    ) -> tuple[dict[Tensor, Tensor], dict[str, Dim]]:
        """What stands for the other graph's inputs, and for its named sizes."""
        for name in inputs:
            if name not in other._inputs:
                raise ModelError(expected_one_of("input", name, other._inputs))
        copies: dict[Tensor, Tensor] = {}
        sizes: dict[str, Dim] = {}
        for name, declared in other._inputs.items():
            with concerning(f"input {name!r}"):
                if name not in inputs:
                    raise ModelError("expected a tensor for it, got none")
                given = self._operand(inputs[name])
                if given.dtype != declared.dtype:
                    raise ModelError(f"expected dtype {declared.dtype}, got {given.dtype}")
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
        for keyword in options:
            arguments.choice(keyword, "keyword", NodeOptions.__annotations__)
        name = options.get("name")
        if name is None:
            name = self._free_name(op.kind, self._nodes)
        self._require_new(arguments.text(name, "the name"), self._nodes)
        hints = Hints(options.get("target"), options.get("conv_method"), options.get("fast_math"))
        return self._append(name, op, [self._operand(x) for x in inputs], hints, self._scope)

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
        shapes = op.shapes([x.shape for x in inputs], check)
        # Constants adapt to the type of what flows through the graph.
        flowing = [x for x in inputs if x._data is None and x not in self._constant]
        dtype = max((x.dtype for x in flowing or inputs), key=lambda dtype: dtype.itemsize)
        if any(x.dtype != dtype for x in flowing):
            raise ModelError("expected inputs of one dtype, got float32 and float16; use `cast`")
        outputs = tuple(self._new_tensor("", shape, op.dtype(dtype)) for shape in shapes)

        for port, tensor in enumerate(inputs):
            if not tensor.name:
                self._register(tensor, f"{name}.{port}")
        names = [name] if len(outputs) == 1 else [f"{name}:{i}" for i in range(len(outputs))]
        for tensor, tensor_name in zip(outputs, output_names or names, strict=True):
            self._register(tensor, tensor_name)
        if not flowing:
            self._constant.update(outputs)
        node = Node(name, op, tuple(inputs), outputs, tuple(check.deferred), explicit, inherited)
        self._nodes[name] = node
        return node

    def _operand(self, value: Operand) -> Tensor:
        """Data becomes a constant that has no name, and no place in the graph, until it is used."""
        if isinstance(value, Tensor):
            if value._graph is not self:
                raise ModelError(f"the tensor {value.name!r} belongs to another graph")
            return value
        data = value if isinstance(value, Lazy) else holding(frozen_copy(value))
        return self._new_tensor("", data.shape, data.dtype, data)

    def _dim(self, size: object) -> Dim:
        """A size that is an integer, or follows from the named sizes of the inputs."""
        if not isinstance(size, (str, Expression)):
            return arguments.integer(size, "a size")
        dim = symbol(size) if isinstance(size, str) else size
        for name in names_in(dim):
            if name not in self._size_names:
                raise ModelError(expected_one_of("dynamic size", name, sorted(self._size_names)))
        return dim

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
