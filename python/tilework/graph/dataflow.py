"""The lowered graph: a private copy that passes rewrite and factories read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from tilework.graph.block_weights import BlockWeights
from tilework.graph.checks import Checks, Condition
from tilework.graph.dims import Dim, Shape, Sizes
from tilework.graph.dtypes import FLOAT16, FLOAT32, Array, DType
from tilework.graph.hints import Hints
from tilework.graph.nodes import Activation, Op, Role
from tilework.graph.quantization import Quantization
from tilework.graph.weights import Lazy, lasting

Order: TypeAlias = tuple[int, ...]  # A dense tensor's axes in memory, from the outermost in.


@dataclass(eq=False)
class Constant:
    """Data that is read on demand, so that weights pass through memory one at a time."""

    load: Callable[[], Array]
    # What back ends have made of it, by keys of their own: nodes that share weights share these.
    packed: dict[Hashable, object] = field(default_factory=dict)
    stored: Sequence[
        object
    ] = ()  # From the cache: the bytes of those, in the order of their making.
    pending: int = 0  # How many folded steps a load has to evaluate.
    data: Lazy | None = None  # The accessor behind `load`, which may offer more than all at once.
    derived: dict[Lazy, Constant] = field(default_factory=dict)  # See `passes/derive.py`.
    _reload: Callable[[], Array] | None = None  # The loader, while the data is held.

    def hold(self) -> None:
        """Loads the data once for all loads until `release`."""
        if self._reload is None:
            self._reload, self.load = self.load, lasting(self.load()).view

    def release(self) -> None:
        self._reload, self.load = None, self._reload or self.load


@dataclass(eq=False)
class Value:
    """A tensor, with how it is held: `storage` may be narrower than its `dtype`."""

    shape: Shape
    dtype: DType
    constant: Constant | None = None
    storage: DType = field(init=False)
    order: Order = field(init=False)
    memory: Hashable = None  # The device's that holds it, or None for the host's.
    quantization: Quantization | None = None  # If floats are held as bytes. It is not per channel.
    within: Value | None = None  # The concatenation that a result is written into.
    # Of one that takes only a part of its owner's memory, in elements. Any other value is dense.
    strides: Shape | None = None
    offset: Dim = 0

    def __post_init__(self) -> None:
        self.storage = self.dtype
        self.order = tuple(range(len(self.shape)))

    @property
    def is_static(self) -> bool:
        return all(isinstance(size, int) for size in self.shape)

    @property
    def blocks(self) -> BlockWeights | None:
        """If it is a constant that is quantised in blocks."""
        data = self.constant and self.constant.data
        return data if isinstance(data, BlockWeights) else None

    def twin(self, memory: Hashable) -> Value:
        """A value that is held the same way, in that memory."""
        twin = Value(self.shape, self.dtype, self.constant, memory, self.quantization)
        twin.storage, twin.order = self.storage, self.order
        return twin

    def lies_in(self, order: Order) -> bool:
        """Axes of one element can be anywhere."""
        long = [axis for axis in order if self.shape[axis] != 1]
        return long == [axis for axis in self.order if self.shape[axis] != 1]


@dataclass
class Epilogue:
    """What follows a step's sums: ramp(activation(alpha * scale * sum + bias + beta * residual)).

    Scale and bias are float32 vectors along the channels; the residual broadcasts.

    A matrix step with a `zero_point` multiplies whole numbers: bytes less that scalar, by weights
    that are int8 or else float32. If its output is int32, that is the bare sums.
    """

    alpha: float = 1.0
    scale: Value | None = None
    bias: Value | None = None
    beta: float = 1.0
    residual: Value | None = None
    activation: Activation | None = None
    zero_point: Value | None = None
    # An input that replaces alpha, beta and the activation's parameters in each run. It is no
    # operand: every back end reads it on the host.
    numbers: Value | None = None
    # The bytes that the value passes through, in effect, before the residual is added.
    rounding: tuple[DType, Quantization] | None = None
    # A line for each channel, after the activation: rows of slopes below 0 and above, and offsets.
    ramp: Value | None = None

    def operands(self) -> dict[str, Value]:
        names = "scale", "bias", "residual", "zero_point", "ramp"
        return {name: value for name in names if (value := getattr(self, name))}


@dataclass(frozen=True)
class Layout:
    """The order that a step needs for each of its inputs and its residual (None for any), and the
    order of its first result. Any other result is in standard order."""

    output: Order
    inputs: Sequence[Order | None] = ()
    residual: Order | None = None
    can_be_standard: bool = False  # It writes that order as fast, which saves an output its copy.


@dataclass(frozen=True)
class Choice:
    """How a back end will run a step, for all shapes. It is plain data, and holds no weights."""

    kernel: str  # For reports.
    precision: DType = FLOAT32  # The narrowest type among the operands of its arithmetic.
    method: str = ""  # Where the back end has several for the operation.
    settings: tuple[Hashable, ...] = ()  # The method's own, such as a microkernel's name.
    cost: float = 0.0  # An estimate at the nominal sizes, in a unit of the back end's own.
    needs_fast_math: bool = False


@dataclass(eq=False)
class Step:
    op: Op
    inputs: list[Value]
    outputs: list[Value]
    origins: tuple[str, ...]  # The user's nodes that it stands for.
    hints: Hints  # All set.
    explicit: Hints  # Those that the node itself named.
    epilogue: Epilogue = field(default_factory=Epilogue)
    precision: DType | None = None  # What `compile(precision=)` converts it to.
    weights: str | None = None  # What `compile(weights=)` makes of them: "float32" if it is spared.
    notes: list[str] = field(default_factory=list)  # Why a hint or a fusion was passed over.
    choice: Choice | None = None  # A view has none.
    producer: Step | None = None  # It runs within this step, and makes the first input in pieces.
    bodies: list[list[Dataflow]] = field(default_factory=list)  # A flow for each stage of each.

    @property
    def output(self) -> Value:
        """Of an operation that has one result."""
        [output] = self.outputs
        return output

    @property
    def chosen(self) -> Choice:
        assert self.choice is not None
        return self.choice

    @property
    def parts(self) -> list[Step]:
        return [self.producer, self] if self.producer else [self]

    @property
    def target(self) -> str:
        assert self.hints.target is not None
        return self.hints.target

    @property
    def label(self) -> str:
        return f"{self.op.kind} {self.origins[0]!r}" if self.origins else self.op.kind

    @property
    def is_matrix(self) -> bool:
        return self.op.role is Role.PRODUCT and self.op.takes_epilogue

    @property
    def on_integers(self) -> bool:
        return self.epilogue.zero_point is not None

    @property
    def is_view(self) -> bool:
        return self.op.role is Role.VIEW

    @property
    def weight_type(self) -> DType:
        """The type that its weights are held in, unless fast math narrows them."""
        return FLOAT16 if FLOAT16 in (self.precision, self.outputs[0].dtype) else FLOAT32

    def operands(self) -> Iterator[Value]:
        yield from self.inputs
        yield from self.epilogue.operands().values()

    def only_reads(self, x: Value, ports: int) -> bool:
        """Whether it is among so many of the first inputs, and has no other role."""
        return x not in (*list(self.operands())[ports:], *self.outputs)

    def replace_operands(self, replacement: Callable[[Value], Value]) -> None:
        self.inputs = [replacement(value) for value in self.inputs]
        self.epilogue = replace(self.epilogue)
        for name, value in self.epilogue.operands().items():
            setattr(self.epilogue, name, replacement(value))

    def helper(self, op: Op, inputs: Sequence[Value], dtype: DType) -> Step:
        """A new step in the service of this one, with its hints. Its shapes are known to agree."""
        shapes = op.shapes([value.shape for value in inputs], Checks())
        outputs = [Value(shape, dtype) for shape in shapes]
        return Step(
            op,
            list(inputs),
            outputs,
            self.origins,
            self.hints,
            self.explicit,
            precision=self.precision,
            weights=self.weights,
        )


@dataclass
class Dataflow:
    inputs: dict[str, Value]
    outputs: dict[str, Value]
    steps: list[Step]
    # What the inputs' sizes must meet, and the node that asks it.
    conditions: Mapping[Condition, str] = field(default_factory=dict)
    nominal: Mapping[str, int] = field(default_factory=dict)  # Sizes to choose methods by.
    given: tuple[str, ...] = ()  # These three are a `Stage`'s.
    reads: Mapping[str, Shape] = field(default_factory=dict)
    is_driven: bool = False

    def with_bodies(self) -> Iterator[Dataflow]:
        """This flow, and all within it."""
        yield self
        for inner in (flow for step in self.steps for body in step.bodies for flow in body):
            yield from inner.with_bodies()

    def uses(self) -> Counter[Value]:
        """How many operands and outputs each value is."""
        uses = Counter(value for step in self.steps for value in step.operands())
        uses.update(self.outputs.values())
        return uses

    def readers(self) -> dict[Value, list[Step]]:
        """A step is listed once for each operand."""
        readers: dict[Value, list[Step]] = {}
        for step in self.steps:
            for value in step.operands():
                readers.setdefault(value, []).append(step)
        return readers

    def varying(self) -> set[Value]:
        """The values that depend on an input."""
        found = set(self.inputs.values())
        for step in self.steps:
            if not found.isdisjoint(step.operands()):
                found.update(step.outputs)
        return found

    def drop_constants(self) -> None:
        for part in (part for step in self.steps for part in step.parts):
            for value in part.operands():
                value.constant = None

    def nominal_sizes(self) -> Sizes:
        return _Nominal(self.nominal)


class _Nominal(Sizes):
    """Stand-ins may not suit the graph, and leave some size empty or negative."""

    def __getitem__(self, dim: Dim) -> int:
        return dim if isinstance(dim, int) else max(super().__getitem__(dim), 1)


def needed_for(outputs: Iterable[Value], steps: Sequence[Step]) -> list[Step]:
    """The steps that the outputs depend on, in their order."""
    wanted = set(outputs)
    kept: list[Step] = []
    for step in reversed(steps):
        if not wanted.isdisjoint(step.outputs):
            kept.append(step)
            wanted.update(step.operands())
    return kept[::-1]


def memory_owners(steps: Sequence[Step]) -> dict[Value, Value]:
    """For each view or part of a concatenation, the value whose memory it lies in."""
    owners: dict[Value, Value] = {}
    for step in steps:
        if step.is_view:
            owners[step.output] = owners.get(step.inputs[0], step.inputs[0])
        elif whole := step.outputs[0].within:
            owners[step.output] = whole
    return owners
