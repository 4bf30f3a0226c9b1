"""Loop and Scan, as one kind of node."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import onnx

from tilework.errors import ModelError, UnsupportedError
from tilework.graph import arguments, nodes
from tilework.graph.builder import Graph
from tilework.graph.dims import Dim, Shape, Sizes, greatest
from tilework.graph.dtypes import BOOL, INT64
from tilework.graph.layers.operands import as_type, read_sizes
from tilework.graph.tensor import Tensor
from tilework.onnx import sequences
from tilework.onnx.bodies import BodyBuilder
from tilework.onnx.call import Call, Table
from tilework.onnx.known import Known, OnnxValue
from tilework.onnx.order import reads
from tilework.onnx.scope import Trips
from tilework.onnx.sequences import AnyValue, Listed, Stacked, TensorSequence

_TRUE = Known.of(True)


class _Trip(NamedTuple):
    """What one trip makes."""

    goes_on: AnyValue
    carried: Sequence[AnyValue]
    rows: Sequence[Tensor]
    items: Sequence[Tensor] = ()  # Rows that may differ in shape from trip to trip.


@dataclass
class _Carried:
    """A value that passes from trip to trip, with what its body has shown to change."""

    initial: Tensor | TensorSequence  # Listed only if it is empty, and so has no rank yet.
    changing: set[tuple[int, int]] = field(default_factory=set)  # A tensor's number, and its axis.
    tensors: Sequence[Tensor] = ()
    ragged: frozenset[int] = frozenset()

    def __post_init__(self) -> None:
        if isinstance(self.initial, Stacked):
            self.ragged = self.initial.ragged

    def enter(self, call: Call, body: BodyBuilder) -> list[Tensor]:
        """The body's inputs for it."""
        self.tensors = self.tensors or _tensors_of(call.graph, self.initial)
        return [
            body.input(
                tuple(
                    call.core.new_size(call.name, False) if (i, axis) in self.changing else size
                    for axis, size in enumerate(x.shape)
                ),
                x.dtype,
            )
            for i, x in enumerate(self.tensors)
        ]

    def assemble(self, tensors: Iterator[Tensor]) -> Tensor | TensorSequence:
        if isinstance(self.initial, Stacked):
            return Stacked(next(tensors), next(tensors), self.ragged)
        return next(tensors) if isinstance(self.initial, Tensor) else self.initial

    def leave(self, call: Call, body: BodyBuilder, value: AnyValue) -> list[Tensor] | None:
        """The body's outputs for it, or None if it changes more than the inputs allowed for."""
        if isinstance(value, (Tensor, Known)) != isinstance(self.initial, Tensor):
            raise ModelError("a carried value changes between a tensor and a sequence")
        if isinstance(value, (Tensor, Known)):
            made = [body.as_tensor(value)]
        elif isinstance(value, Listed) and not value.items and isinstance(self.initial, Listed):
            return []
        else:
            stack = sequences.stacked(body.graph, value)
            if isinstance(self.initial, Listed):
                item = [size if body.is_outer(size) else 0 for size in stack.rows.shape[1:]]
                self.initial = sequences.without_items(call.graph, item, stack.dtype)
                self.changing |= {(0, 0), (1, 0)}
                return None
            if not stack.ragged <= self.ragged:
                self.ragged |= stack.ragged
                return None
            made = _tensors_of(body.graph, stack)
        before = len(self.changing)
        for i, (x, y) in enumerate(zip(self.tensors, made, strict=True)):
            if x.dtype != y.dtype:
                raise ModelError(f"a carried value changes from {x.dtype} to {y.dtype}")
            if x.ndim != y.ndim:
                raise UnsupportedError(f"a carried value changes rank, from {x.shape} to {y.shape}")
            self.changing.update((i, a) for a in range(x.ndim) if x.shape[a] != y.shape[a])
        return made if len(self.changing) == before else None


def _tensors_of(graph: Graph, value: Tensor | TensorSequence) -> list[Tensor]:
    if isinstance(value, Stacked):
        return [value.rows, sequences.shapes_of(graph, value)]
    return [value] if isinstance(value, Tensor) else []


def _repeat(
    call: Call,
    limit: Tensor | None,
    count: Callable[[], Dim | None],
    starts: Tensor | None,
    initial: Sequence[Tensor | TensorSequence],
    trip: Callable[[BodyBuilder, Tensor, Sequence[AnyValue]], _Trip],
) -> tuple[list[AnyValue], list[Tensor], list[Stacked]]:
    """Gives the last carried values, the rows and the items. `count` is the number of trips that
    `limit` and `starts` allow, as a size.

    The body is first built for the initial shapes, and again whenever an axis is seen to change,
    or a size turns out to be the same in every trip. That is then read once, before the loop.
    """
    graph = call.graph
    carried = [
        _Carried(sequences.stacked(graph, x) if isinstance(x, Listed) and x.items else x)
        for x in initial
    ]
    as_sizes: dict[Tensor, OnnxValue] = {}
    while True:
        body = call.new_body()
        body.as_sizes = as_sizes
        counters = [body.input((), BOOL), body.input((), INT64)]
        inputs = [x for each in carried for x in each.enter(call, body)]
        given = iter(inputs)
        made = trip(body, counters[1], [each.assemble(given) for each in carried])
        outputs = [c.leave(call, body, y) for c, y in zip(carried, made.carried, strict=True)]
        steady = [x for x in body.sources_of_sizes() if x not in as_sizes]
        if not steady and all(tensors is not None for tensors in outputs):
            break
        for x in steady:
            sizes = np.array(read_sizes(call.core, x, call.name, signed=True), object)
            as_sizes[x] = Known.of(sizes.reshape(Sizes({}).shape(x.shape)), x.dtype)
        body.core.release()

    inner = body.graph
    with inner.hints(target="cpu"):
        done = counters[1] + 1
        is_counted = _is_true(made.goes_on)
        condition = None if is_counted else body.as_tensor(made.goes_on)
        goes_on = _goes_on(inner, done, None if limit is None else body.capture(limit), condition)
    shapes = [sequences.size_vector(inner, x.shape) for x in made.items]
    rows = [*made.rows, *made.items, *shapes]
    passed = [goes_on, done, *(y for tensors in outputs for y in tensors or ())]

    found: list[Dim] = []

    def outer(size: Dim | None) -> Dim:
        if size is not None and body.is_outer(size):
            return size
        found.append(call.core.new_size(call.name, False))
        return found[-1]

    results: list[Shape] = [tuple(map(outer, x.shape)) for x in (*counters, *inputs)]
    if rows:
        length = count() if is_counted else None
        length = outer(None) if length is None else length
        results += [(length, *map(outer, y.shape)) for y in rows]
    uneven = [
        frozenset(a for a, n in enumerate(x.shape) if not body.is_outer(n)) for x in made.items
    ]
    first_item = len(passed) + len(made.rows)
    captured = dict(body.captured)
    finished = body.finish([*counters, *inputs, *captured.values()], [*passed, *rows])
    op = nodes.Loop(
        tuple(results),
        tuple(y.dtype for y in (*passed, *rows)),
        tuple(found),
        tuple(body.bindings(finished).items()),
        len(passed),
        tuple(range(first_item, first_item + len(made.items))),
    )
    zero = graph.constant(0, dtype=INT64)
    operands = [
        _goes_on(graph, zero, limit, starts),
        zero,
        *(x for c in carried for x in c.tensors),
    ]
    ys = call.core.add_node(op, [*operands, *captured], bodies=[finished]).outputs

    left = iter(ys[2:])
    last: list[AnyValue] = [each.assemble(left) for each in carried]
    stacks, items = [next(left) for _ in made.rows], [next(left) for _ in made.items]
    return last, stacks, list(map(Stacked, items, left, uneven))


def _is_true(value: AnyValue) -> bool:
    return isinstance(value, Known) and not value.is_symbolic and bool(value.values.all())


def _goes_on(graph: Graph, done: Tensor, limit: Tensor | None, condition: Tensor | None) -> Tensor:
    tests = [] if limit is None else [graph.apply("less", done, limit)]
    if condition is not None:
        tests.append(graph.reshape(graph.cast(condition, BOOL), ()))
    if len(tests) == 2:
        return graph.apply("bitwise_and", *tests)
    return tests[0] if tests else graph.constant(True, dtype=BOOL)


def _only_appended_to(body: onnx.GraphProto, carried: int) -> bool:
    """Whether a trip adds one item at the end of that carried sequence, and never reads it."""
    name, result = body.input[2 + carried].name, body.output[1 + carried].name
    uses = Counter(
        [*(x for node in body.node for x in reads(node)), *(y.name for y in body.output)]
    )
    readers = {node.input[0]: node for node in body.node if node.input and node.output}
    inserts = 0
    for _ in body.node:
        if name == result or uses[name] != 1 or (node := readers.get(name)) is None:
            break
        inserts += node.op_type == "SequenceInsert"
        if node.op_type not in ("SequenceInsert", "Identity") or any(node.input[2:]):
            return False
        name = node.output[0]
    return name == result and uses[name] == 1 and inserts == 1


def _loop(call: Call) -> Sequence[AnyValue]:
    """A carried value keeps its rank. As in ONNX Runtime, the body's condition always counts."""
    graph, proto = call.graph, call.attributes.get("body")
    ports = range(2, len(call.inputs))
    if not isinstance(proto, onnx.GraphProto) or len(proto.input) != 2 + len(ports):
        raise ModelError(f"expected a body of {2 + len(ports)} inputs")
    if len(proto.output) < 1 + len(ports):
        raise ModelError(f"expected a body of at least {1 + len(ports)} outputs")
    initial = [call.sequences[p] if p in call.sequences else call.tensor(p) for p in ports]
    # Carrying such a sequence would copy it in every trip. Its new items are rows instead.
    growing = {p - 2: x for p, x in call.sequences.items() if _only_appended_to(proto, p - 2)}
    limit = graph.reshape(as_type(call.core, call.tensor(), INT64), ()) if call.has(0) else None
    starts = call.tensor(1) if call.has(1) and not _is_true(call.operand(1)) else None

    def count() -> Dim | None:
        if limit is None:
            return None
        if starts is None and isinstance(call.operand(), Known):
            [most] = call.sizes("", 0)
            if isinstance(most, int) and most > arguments.LARGEST_SIZE:
                return None
            return (
                most
                if most in call.nonnegative and not isinstance(most, int)
                else greatest(most, 0)
            )
        runs = _goes_on(graph, graph.constant(0, dtype=INT64), limit, starts)
        return read_sizes(call.core, graph.where(runs, limit, 0), "trips")[0]

    slices = any(node.op_type == "Slice" for node in proto.node)
    most = count() if slices else None

    def trip(body: BodyBuilder, number: Tensor, values: Sequence[AnyValue]) -> _Trip:
        others = iter(values)
        inputs = [
            Listed((), x.dtype) if i in growing else next(others) for i, x in enumerate(initial)
        ]
        goes_on, *made = body.add(proto, [number, _TRUE, *inputs], Trips(number, most))
        carried = [y for i, y in enumerate(made[: len(initial)]) if i not in growing]
        rows = list(map(body.as_tensor, made[len(initial) :]))
        lists = (made[i] for i in growing)
        return _Trip(goes_on, carried, rows, [y.items[0] for y in lists if isinstance(y, Listed)])

    others = [x for i, x in enumerate(initial) if i not in growing]
    last, rows, items = _repeat(
        call, limit, (lambda: most) if slices else count, starts, others, trip
    )
    for (position, start), added in zip(growing.items(), items, strict=True):
        last.insert(position, sequences.joined(graph, [start, added]))
    return [*last, *rows]


def _scan(call: Call) -> Sequence[AnyValue]:
    """From opset 9."""
    if call.version < 9:
        raise UnsupportedError("its form of opset 8, with a batch axis, is not supported")
    graph, given, tensors = call.graph, call.attributes, call.tensors()
    scanned = arguments.integer(given.get("num_scan_inputs"), "num_scan_inputs", 1)
    if scanned > len(tensors):
        raise ModelError(f"expected at least {scanned} inputs, got {len(tensors)}")
    states = len(tensors) - scanned

    def setting(name: str, position: int) -> int:
        return int(given[name][position]) if name in given else 0

    def reversed_if(flag: int, x: Tensor) -> Tensor:
        return graph.slice(x, [None], [None], steps=[-1]) if flag else x

    inputs: list[Tensor] = []
    for i, x in enumerate(tensors[states:]):
        axis = arguments.axis(setting("scan_input_axes", i), x.ndim)
        x = graph.transpose(x, (axis, *range(axis), *range(axis + 1, x.ndim)))
        x = call.core.add_op(nodes.CheckShape(((inputs or [x])[0].shape[0], *x.shape[1:])), [x])
        inputs.append(reversed_if(setting("scan_input_directions", i), x))
    length = inputs[0].shape[0]

    def trip(body: BodyBuilder, number: Tensor, values: Sequence[AnyValue]) -> _Trip:
        slices = [body.graph.gather(body.capture(x), number) for x in inputs]
        made = body.add(given.get("body"), [*values, *slices], Trips(number, length))
        return _Trip(_TRUE, made[:states], list(map(body.as_tensor, made[states:])))

    limit = graph.reshape(sequences.size_vector(graph, [length]), ())
    last, rows, _ = _repeat(call, limit, lambda: length, None, tensors[:states], trip)
    for i, y in enumerate(rows):
        axis = arguments.axis(setting("scan_output_axes", i), y.ndim)
        y = reversed_if(setting("scan_output_directions", i), y)
        last.append(graph.transpose(y, (*range(1, axis + 1), 0, *range(axis + 1, y.ndim))))
    return last


CONVERTERS: Table = {"Loop": _loop, "Scan": _scan}
