"""What a `Graph` holds, and the inner interface by which layers, importers and compiler use it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from numpy.typing import DTypeLike

from tilework.errors import ModelError, UnsupportedError, concerning, expected_one_of
from tilework.graph import arguments
from tilework.graph.checks import Checks, Condition
from tilework.graph.dims import Dim, Expression, Shape, names_in, never_negative, symbol
from tilework.graph.dtypes import FLOATS, INT64, DType, tensor_dtype
from tilework.graph.facts import Facts
from tilework.graph.hints import Hints, NodeOptions
from tilework.graph.node import Body, Node, NodeDef
from tilework.graph.nodes import Op, Role
from tilework.graph.tensor import (
    Operand,
    Operators,
    Tensor,
    data_of,
    set_name,
    set_quantization,
    tensor_in,
)
from tilework.graph.weights import Lazy, frozen_copy, holding


class Origin(NamedTuple):
    """Where the first nodes and tensors of an imported graph came from. See `recipe.py`."""

    import_for: Callable[[Facts], Core]
    nodes: int
    tensors: int
    optional: frozenset[str]  # The inputs that have a default.
    unranked: frozenset[str]  # The inputs whose rank only a call tells.
    # Why the import stopped short, if it did. Then its outputs are stand-ins.
    awaits: str | None


class Core:
    """Nodes and tensors by name, in the order that they were added. It knows no layer."""

    def __init__(self, graph: Operators) -> None:
        self.graph = graph  # It serves Python's operators on the tensors.
        self.metadata: dict[str, str] = {}
        self.inputs: dict[str, Tensor] = {}
        self.outputs: dict[str, Tensor] = {}
        self.tensors: dict[str, Tensor] = {}
        self.nodes: dict[str, NodeDef] = {}
        self.public_nodes: dict[str, Node] = {}  # The same, as users see them.
        self.scope = Hints()  # What new nodes inherit.
        # What an importer leaves.
        self.origin: Origin | None = None
        self.assumptions: dict[Condition, None] = {}
        self.declared_shapes: dict[str, Shape] = {}  # Of the inputs, by the file's own names.

        self._size_names: dict[str, bool] = {}  # Whether each may be negative.
        self._from_constants: set[Tensor] = set()  # Results that depend on no input.
        self._numbers: Counter[str] = Counter()
        self._group: tuple[str, Hints] | None = None  # The name and hints of the nodes being added.

    @property
    def optional_inputs(self) -> frozenset[str]:
        return self.origin.optional if self.origin else frozenset()

    def body(self, outputs: dict[str, Tensor]) -> Body:
        nodes, assumptions = list(self.nodes.values()), list(self.assumptions)
        return Body(dict(self.inputs), outputs, nodes, assumptions, self._from_constants)

    def release(self) -> None:
        """Empties a graph that has served its purpose. It forms cycles with its tensors, which
        would keep their weights until Python's collector runs."""
        vars(self).clear()

    # Tensors and sizes.

    def add_input(
        self, name: str, shape: object, dtype: DTypeLike, quantization: object = None
    ) -> Tensor:
        def dim(axis: int, size: object) -> Dim:
            if isinstance(size, Expression) and size.name:
                return size
            if size is None or isinstance(size, str):
                return symbol(size or f"{name}[{axis}]")
            return arguments.integer(size, "a size (or a string for a dynamic one)", 0)

        with concerning(f"input {name!r}"):
            new_name(name, self.tensors)
            dims = tuple(dim(*entry) for entry in enumerate(arguments.items(shape, "shape")))
            tensor = set_quantization(self._new_tensor(dims, tensor_dtype(dtype)), quantization)
        self._size_names.update((size, False) for dim in dims for size in names_in(dim))
        self.inputs[name] = self.register(tensor, name)
        return tensor

    def add_port(self, stem: str, shape: Shape, dtype: DType) -> Tensor:
        """An input of a body, whose sizes are any that the graph around it has."""
        tensor = self.register(self._new_tensor(shape, dtype), stem)
        self.inputs[tensor.name] = tensor
        return tensor

    def share_sizes(self, outer: Core) -> dict[str, bool]:
        """From now on a name means one size in both. Gives those so far, and if each has a sign."""
        self._size_names = outer._size_names
        return dict(outer._size_names)

    def operand(self, value: Operand, dtype: DType | None = None) -> Tensor:
        """Data becomes a constant that has no name, and no place in the graph, until it is used."""
        if isinstance(value, Tensor):
            return tensor_in(self, value)
        data = value if isinstance(value, Lazy) else holding(frozen_copy(value, dtype=dtype))
        return self._new_tensor(data.shape, data.dtype, data)

    def is_constant(self, tensor: Tensor) -> bool:
        return data_of(tensor) is not None or tensor in self._from_constants

    def dim(self, size: object) -> Dim:
        """A size that is an integer, or follows from the named sizes of the inputs."""
        if not isinstance(size, (str, Expression)):
            return arguments.integer(size, "a size")
        dim = symbol(size) if isinstance(size, str) else size
        for name in names_in(dim) - self._size_names.keys():
            raise ModelError(expected_one_of("dynamic size", name, sorted(self._size_names)))
        return dim

    def shape(self, sizes: object) -> Shape:
        return tuple(self.dim(size) for size in arguments.items(sizes, "the sizes"))

    def new_size(self, stem: str, signed: bool) -> Expression:
        size = symbol(self.free_name(stem, self._size_names), signed)
        self.declare_size(size)
        return size

    def declare_size(self, size: Dim) -> None:
        self._size_names[new_name(str(size), self._size_names)] = not never_negative(size)

    # Nodes.

    def add_op(
        self, op: Op, inputs: Sequence[Operand], options: NodeOptions | None = None
    ) -> Tensor:
        """As `add_node`, for an operation with one result."""
        return self.add_node(op, inputs, options).outputs[0]

    def add_node(
        self,
        op: Op,
        inputs: Sequence[Operand],
        options: NodeOptions | None = None,
        bodies: Sequence[Body] = (),
    ) -> NodeDef:
        """Within a group, the group's name and hints count, and not the `options`."""
        if self._group is None:
            name, hints = self._read_options(op.kind, options or {})
        else:
            stem, hints = self._group
            name = self.free_name(f"{stem}/{op.kind}", self.nodes)
        # Arrays and numbers take the type of the tensors that they meet.
        shared = (x for port, x in enumerate(inputs) if port not in op.own_ports)
        like = next((x.dtype for x in shared if isinstance(x, (Tensor, Lazy))), None)
        dtype = None if like is None or like in FLOATS else like
        tensors = [
            self.operand(x, None if port in op.own_ports else dtype)
            for port, x in enumerate(inputs)
        ]
        return self.append(name, op, tensors, hints, self.scope, bodies=bodies)

    def append(
        self,
        name: str,
        op: Op,
        inputs: Sequence[Tensor],
        explicit: Hints,
        inherited: Hints,
        output_names: Sequence[str] = (),
        bodies: Sequence[Body] = (),
    ) -> NodeDef:
        """Adds a node exactly as given, under a free name. Changes nothing unless it is valid."""
        check = Checks()
        check.require(
            len(self.nodes) < arguments.MAX_NODES,
            f"a graph has at most {arguments.MAX_NODES} nodes",
        )
        shapes = op.shapes([x.shape for x in inputs], check)
        dtype = self._shared_dtype(op, inputs)
        results = zip(shapes, op.result_types(dtype), strict=True)
        outputs = tuple(self._new_tensor(*result) for result in results)

        for port, tensor in enumerate(inputs):
            self.register(tensor, f"{name}.{port}")
        names = [name] if len(outputs) == 1 else [f"{name}:{i}" for i in range(len(outputs))]
        for tensor, tensor_name in zip(outputs, output_names or names, strict=True):
            self.register(tensor, tensor_name)
        if op.is_pure and all(map(self.is_constant, inputs)):
            self._from_constants.update(outputs)
        conditions = tuple(check.deferred)
        node = NodeDef(
            name, op, tuple(inputs), outputs, conditions, explicit, inherited, tuple(bodies)
        )
        self._push(node)
        return node

    def append_copy(self, node: NodeDef, op: Op, inputs: Sequence[Tensor]) -> dict[Tensor, Tensor]:
        """Of another graph's node, with an operation in this one's sizes. Maps its outputs."""
        name, names = self.free_name(node.name, self.nodes), [y.name for y in node.outputs]
        inherited = node.inherited.over(self.scope)
        copy = self.append(name, op, inputs, node.explicit, inherited, names, node.bodies)
        return dict(zip(node.outputs, copy.outputs, strict=True))

    def ancestors(self, tensor: Tensor) -> list[NodeDef]:
        """The nodes that it is computed by, in their order."""
        needed, found = {tensor}, []
        for node in reversed(self.nodes.values()):
            if not needed.isdisjoint(node.outputs):
                needed.update(node.inputs)
                found.append(node)
        return found[::-1]

    @property
    def in_group(self) -> bool:
        return self._group is not None

    @contextmanager
    def group(self, stem: str, options: NodeOptions) -> Iterator[str]:
        """The nodes added inside make up one layer, and share its hints. Its name goes to the first
        matrix node, branch or loop, or else to the last, and the others are named under it."""
        if self._group is not None:
            yield self._group[0]
            return
        name, _ = self._group = self._read_options(stem, options)
        before = len(self.nodes)
        try:
            with self.all_or_nothing():
                yield name
        finally:
            self._group = None
        if added := self._pop_from(before):
            products = (node for node in added if node.op.role is Role.PRODUCT or node.bodies)
            next(products, added[-1]).name = name
        for node in added:
            self._push(node)

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """An error inside takes back the nodes and tensors that were added."""
        nodes, tensors = len(self.nodes), len(self.tensors)
        try:
            yield
        except Exception:
            self._pop_from(nodes)
            while len(self.tensors) > tensors:
                self.tensors.popitem()
            raise

    # Names.

    def free_name(self, stem: str, taken: Container[str]) -> str:
        name = stem
        while name in taken:
            self._numbers[stem] += 1
            name = f"{stem}#{self._numbers[stem] + 1}"
        return name

    def register(self, tensor: Tensor, stem: str) -> Tensor:
        """Gives it a name and a place in the graph, unless it has those."""
        if not tensor.name:
            set_name(tensor, self.free_name(stem, self.tensors))
            self.tensors[tensor.name] = tensor
        return tensor

    def rename(self, tensor: Tensor, name: str) -> None:
        """Gives the name to the tensor. Another that holds it gets a numbered one."""
        del self.tensors[tensor.name]
        holder = self.tensors.get(name)
        self.tensors[name] = tensor
        set_name(tensor, name)
        if holder is not None:
            set_name(holder, "")
            self.register(holder, name)

    def _push(self, node: NodeDef) -> None:
        self.nodes[node.name], self.public_nodes[node.name] = node, Node(node)

    def _pop_from(self, position: int) -> list[NodeDef]:
        popped = [self.nodes.popitem()[1] for _ in range(position, len(self.nodes))]
        for node in popped:
            del self.public_nodes[node.name]
        return popped[::-1]

    def _read_options(self, stem: str, options: NodeOptions) -> tuple[str, Hints]:
        for keyword in options:
            arguments.choice(keyword, "keyword", NodeOptions.__annotations__)
        name = options.get("name")
        name = self.free_name(stem, self.nodes) if name is None else new_name(name, self.nodes)
        return name, Hints.read(options)

    def _shared_dtype(self, op: Op, inputs: Sequence[Tensor]) -> DType:
        """Constant floats adapt to the type of what flows through the graph."""
        shared = [x for port, x in enumerate(inputs) if port not in op.own_ports]
        flowing = [x for x in shared if not self.is_constant(x)]
        dtype = max((x.dtype for x in flowing or shared), key=lambda d: d.itemsize, default=INT64)
        for x in shared:
            if x.dtype != dtype and (
                not self.is_constant(x) or x.dtype not in FLOATS or dtype not in FLOATS
            ):
                got = " and ".join(sorted([dtype.name, x.dtype.name], reverse=True))
                raise ModelError(f"expected inputs of one dtype, got {got}; use `cast`")
        if dtype not in op.dtypes:
            raise UnsupportedError(
                f"expected {' or '.join(d.name for d in op.dtypes)}, got {dtype}"
            )
        return dtype

    def _new_tensor(self, shape: Shape, dtype: DType, data: Lazy | None = None) -> Tensor:
        if len(shape) > arguments.MAX_RANK:
            raise ModelError(f"expected at most {arguments.MAX_RANK} axes, got {len(shape)}")
        elements = 1
        for size in shape:
            elements *= max(size, 1) if isinstance(size, int) else 1
        if elements > arguments.LARGEST_SIZE:
            raise ModelError(f"shape {shape} has more than {arguments.LARGEST_SIZE} elements")
        return Tensor(self, shape, dtype, data)


def new_name(name: str, taken: Container[str]) -> str:
    if arguments.text(name, "the name") in taken:
        raise ModelError(f"the name {name!r} is taken")
    return name
