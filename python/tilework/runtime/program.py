"""A compiled graph: its weights are packed once, and it makes a plan for each set of shapes."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from tilework import _native
from tilework.backends.interface import DeviceMemory, Function
from tilework.backends.region import NATIVE_TYPES, Slot
from tilework.errors import InputError, concerning
from tilework.graph.arguments import LARGEST_SIZE
from tilework.graph.dataflow import Dataflow, Step, Value, memory_owners
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import FLOAT64, Array
from tilework.graph.tensor import TensorInfo
from tilework.runtime.inputs import as_plain_array, checked_sizes, sizes_in
from tilework.runtime.memory import HOST_ARENA, Placement
from tilework.runtime.portable import Sources


@dataclass(frozen=True)
class Schedule:
    """A plan, with what reports need to know of it."""

    plan: _native.Plan
    sizes: Sizes
    operator_steps: list[Step]  # The step that each of the plan's operators serves.


class Program:
    def __init__(self, flow: Dataflow, sources: Sources | None = None) -> None:
        """It tells `sources` how to get back each constant that it takes."""
        self.inputs = [TensorInfo(name, x.shape, x.dtype) for name, x in flow.inputs.items()]
        self.outputs = [TensorInfo(name, y.shape, y.dtype) for name, y in flow.outputs.items()]
        self.steps = flow.steps
        self.given, self.reads = flow.given, flow.reads
        self.functions = {s: cast(Function, s.function) for s in flow.steps if s.function}
        for step in flow.steps:
            step.function = None  # That refers to the step, and a cycle would keep its weights.
        self.weights: dict[Step, dict[Hashable, int]] = {}  # The bytes of each object.
        self._conditions = flow.conditions
        self._owners = memory_owners(flow.steps)

        # The host's slots are in the native plan's order: arena, inputs, outputs, constants.
        ports = [*flow.inputs.values(), *map(self._owner, flow.outputs.values())]
        self._slots: dict[Value, Slot] = {v: i for i, v in enumerate(ports, HOST_ARENA + 1)}
        self._first_constant = HOST_ARENA + 1 + len(ports)
        self._constants: list[_native.Buffer] = []
        self._load_weights(Sources() if sources is None else sources)
        self.devices = {
            s.output.memory for s in flow.steps if isinstance(s.output.memory, DeviceMemory)
        }

        self.absorbed = self._absorb_steps()  # Each with the step that does its work.
        self._running = {s: f for s, f in self.functions.items() if s not in self.absorbed}
        last_use: dict[Value, Step] = {}
        for step, function in self._running.items():
            last_use.update(dict.fromkeys(map(self._owner, function.reads()), step))
        self._dying: defaultdict[Step, list[Value]] = defaultdict(list)
        for value, step in last_use.items():
            if value not in self._slots:
                self._dying[step].append(value)
        self._overwritable = {step: self._may_overwrite(f) for step, f in self._running.items()}

    def runner(self) -> _native.Runner:
        return _native.Runner(
            [NATIVE_TYPES[info.dtype] for info in self.inputs],
            lambda position, value: as_plain_array(value, self.inputs[position]),
            lambda shapes, given: self.schedule(shapes, given).plan,
        )

    def bind(self, shapes: Sequence[tuple[int, ...]], given: Sequence[int] = ()) -> Sizes:
        values = dict(zip(self.given, given, strict=True)) or sizes_in(self.inputs, shapes)
        return checked_sizes(values, self._conditions)

    def schedule(self, shapes: Sequence[tuple[int, ...]], given: Sequence[int] = ()) -> Schedule:
        sizes = self.bind(shapes, given)
        locate = Placement(self._slots, self._owner, sizes)
        operators: list[_native.Operator] = []
        operator_steps: list[Step] = []
        for step, function in self._running.items():
            shape, _ = geometry = locate.geometry(step.output)
            if math.prod(filter(None, shape)) > LARGEST_SIZE:
                raise InputError(f"{step.label}: a result of shape {shape} is too large")
            dying = self._dying.get(step, [])
            reusable = (
                self._owner(x)
                for x in self._overwritable[step]
                if self._owner(x) in dying and locate.geometry(x) == geometry
            )
            reused = None if step.output in self._slots else next(reusable, None)
            locate.begin_step(step.output, reused)
            if all(shape):
                with concerning(step.label):
                    launched = function.launch(locate, sizes)
                operators += launched
                operator_steps += [step] * len(launched)
            locate.end_step([value for value in dying if value is not reused])

        def ports(infos: list[TensorInfo]) -> list[_native.Port]:
            return [_native.Port(NATIVE_TYPES[i.dtype], sizes.shape(i.shape)) for i in infos]

        if operators:  # The first step is charged with making room on the devices.
            reservations = locate.reservations()
            operators[:0] = reservations
            operator_steps[:0] = operator_steps[:1] * len(reservations)
        plan = _native.Plan(
            operators, locate.host_bytes, ports(self.inputs), ports(self.outputs), self._constants
        )
        return Schedule(plan, sizes, operator_steps)

    def _owner(self, value: Value) -> Value:
        return self._owners.get(value, value)

    def _absorb_steps(self) -> dict[Step, Step]:
        uses = Counter(self._owner(x) for f in self.functions.values() for x in f.reads())
        makers = {step.output: function for step, function in self.functions.items()}
        absorbed = {}
        for step, function in self.functions.items():
            for x in step.inputs[:1]:
                private = uses[x] == 1 and x not in self._slots
                if private and x in makers and function.absorb(makers[x]):
                    absorbed[makers[x].step] = step
                    makers[x].step.notes.append("computed in pieces by the step that reads it")
        return absorbed

    def _may_overwrite(self, function: Function) -> list[Value]:
        """Operands that the function may write over, and does not also read in another role."""
        candidates = function.may_overwrite()
        owners = [self._owner(value) for value in function.reads()] if candidates else []
        storage = function.step.output.storage
        return [x for x in candidates if x.storage == storage and owners.count(self._owner(x)) == 1]

    def _load_weights(self, sources: Sources) -> None:
        """Afterwards nothing refers to the graph's arrays or accessors."""
        for step, function in self.functions.items():
            with concerning(step.label):
                self.weights[step] = function.pack()
                for value in step.inputs:
                    if value.constant:
                        value.constant.release()
                for value, unpack in function.unpackers().items():
                    sources.offer(value, unpack, function.precision)
                for value in map(self._owner, function.reads()):
                    if value.constant is not None:
                        if value not in self._slots:
                            self._slots[value] = self._hold(value, value.constant.load())
                            sources.offer(value, self._reader(value), FLOAT64)
                        elements = math.prod(Sizes({}).shape(value.shape))
                        self.weights[step][value] = elements * value.dtype.itemsize
        for step in self.steps:
            for value in step.operands():
                value.constant = None

    def _reader(self, value: Value) -> Callable[[], Array]:
        slot, order, dtype, memory = self._slots[value], value.order, value.dtype, value.memory
        shape, constants, first = (
            Sizes({}).shape(value.shape[axis] for axis in order),
            self._constants,
            self._first_constant,
        )

        def read() -> Array:
            if isinstance(memory, DeviceMemory):
                flat = memory.read(slot, dtype, math.prod(shape))
            else:
                flat = np.frombuffer(constants[cast(int, slot) - first].tobytes(), dtype)
            return flat.reshape(shape).transpose(np.argsort(order))

        return read

    def _hold(self, value: Value, array: Array) -> Slot:
        array = np.ascontiguousarray(array.transpose(value.order))
        if isinstance(value.memory, DeviceMemory):
            return value.memory.hold(array)
        self._constants.append(_native.Buffer(array))
        return self._first_constant + len(self._constants) - 1
