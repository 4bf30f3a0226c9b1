"""A compiled graph: its weights are packed once, and it makes a plan for each set of shapes."""

from __future__ import annotations

import copy
import math
import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence, Set
from functools import partial
from itertools import groupby
from typing import NamedTuple, NoReturn, TypeAlias, cast

from tilework import _native
from tilework.backends import Backends
from tilework.backends.interface import DeviceMemory, Locate, Primitive
from tilework.backends.region import NATIVE_TYPES, Slot
from tilework.errors import InputError, TileworkError, concerning
from tilework.graph.dataflow import Dataflow, Step, Value, memory_owners
from tilework.graph.dims import Sizes, never_negative
from tilework.graph.dtypes import INT64, Array
from tilework.graph.nodes import Control
from tilework.graph.tensor import TensorInfo
from tilework.notices import LOG
from tilework.runtime.budget import check_need
from tilework.runtime.chains import Chain, find_chains
from tilework.runtime.inputs import as_plain_array, checked_sizes, sizes_in
from tilework.runtime.memory import HOST_ARENA, MemoryTable, Placement
from tilework.runtime.unpackers import Unpackers
from tilework.runtime.weights import Weights

# Steps in their order, with those of bodies, and the bytes of each one's weights.
Listing: TypeAlias = Iterator[tuple[Step, Mapping[Hashable, int]]]
_Launched: TypeAlias = tuple[Step, Sequence[_native.Operator]]
_NONE: Set[int] = frozenset()


class Host(NamedTuple):
    """What a model runs on. None of it changes what is compiled."""

    backends: Backends
    memory_limit: int | None = None


class Schedule(NamedTuple):
    """A plan, with what reports need to know of it."""

    plan: _native.Plan
    sizes: Sizes
    operator_steps: list[Step]  # The step that each of the plan's operators serves.
    on_devices: dict[Hashable, int]  # The bytes of its arenas there.

    def need(self, plan: _native.Plan | None = None) -> dict[Hashable, int]:
        """The bytes that a run takes in each memory, as it is or within another `plan`."""
        plan = plan or self.plan
        return {None: plan.arena_bytes + plan.output_bytes, **self.on_devices}


class Program:
    def __init__(self, flow: Dataflow, host: Host, unpackers: Unpackers | None = None) -> None:
        """It tells `unpackers` how to get back each constant that it takes."""
        self.memory_limit, backend = host.memory_limit, host.backends
        self.inputs = [TensorInfo(name, x.shape, x.dtype) for name, x in flow.inputs.items()]
        self.outputs = [TensorInfo(name, y.shape, y.dtype) for name, y in flow.outputs.items()]
        self.steps, self.given, self._reads = flow.steps, flow.given, flow.reads
        self.primitives = [backend(s.target).build(s) for s in flow.steps if not s.is_view]
        memories = (step.outputs[0].memory for step in flow.steps)
        self.devices = {memory for memory in memories if isinstance(memory, DeviceMemory)}
        self._conditions = flow.conditions
        unpackers = unpackers or Unpackers()
        self._bodies = {
            step: [Program(only, host, unpackers) for [only] in step.bodies]
            for step in flow.steps
            if step.bodies
        }
        owners = memory_owners(flow.steps)
        owner = partial(_owner, owners)
        written = {step.inputs[port] for step in flow.steps for port in step.op.written_ports}
        self._written = {port for port, x in enumerate(flow.inputs.values()) if x in written}

        # The host's slots are in the native plan's order: arena, inputs, outputs, constants.
        ports = [*flow.inputs.values(), *map(owner, flow.outputs.values())]
        self.weights = Weights(self.primitives, owner, HOST_ARENA + 1 + len(ports), unpackers)
        slots: dict[Value, Slot] = {v: i for i, v in enumerate(ports, HOST_ARENA + 1)}
        slots |= self.weights.slots
        chains = find_chains(
            self.primitives, owners, slots, flow.nominal_sizes(), self._weight_bytes
        )
        self._table = MemoryTable(self.primitives, owners, slots, list(chains))
        self._addressable = _addressable(self.primitives, ports, owner) if self.devices else {}
        flow.drop_constants()

    @property
    def addressable(self) -> Set[int]:
        """The inputs and outputs, numbered together, that may lie on the device."""
        return self._addressable.keys()

    def _weight_bytes(self, primitive: Primitive) -> int:
        return sum(sum(self.weights.sizes.get(part, {}).values()) for part in primitive.step.parts)

    def listing(self) -> Listing:
        for step in (part for whole in self.steps for part in whole.parts):
            yield step, self.weights.sizes.get(step, {})
            for body in self._bodies.get(step, ()):
                yield from body.listing()

    def sizes_found(self, results: Mapping[str, Array]) -> Iterator[tuple[str, int]]:
        for key, dims in self._reads.items():
            for dim, value in zip(dims, results[key].reshape(-1).view(INT64).tolist(), strict=True):
                if value < 0 and never_negative(dim):
                    raise InputError(f"expected a size for {dim}, got {value}")
                yield str(dim), value

    def runner(self) -> _native.Runner:
        return _native.Runner(
            [NATIVE_TYPES[info.dtype] for info in self.inputs],
            lambda position, value: as_plain_array(value, self.inputs[position]),
            lambda shapes, given: self.checked_schedule(shapes, given).plan,
        )

    def checked_schedule(
        self, shapes: Sequence[tuple[int, ...]], given: Sequence[int], addressed: Set[int] = _NONE
    ) -> Schedule:
        """One that is about to run."""
        start = time.perf_counter()
        schedule = self.schedule(shapes, given, addressed)
        check_need(need := schedule.need(), self.memory_limit)
        milliseconds, size = (time.perf_counter() - start) * 1e3, sum(need.values())
        LOG.debug("built a plan for %s in %.1f ms; it needs %d bytes", shapes, milliseconds, size)
        return schedule

    def named_sizes(
        self, shapes: Sequence[tuple[int, ...]], given: Sequence[int]
    ) -> dict[str, int]:
        return dict(zip(self.given, given, strict=True)) or sizes_in(self.inputs, shapes)

    def bind(self, shapes: Sequence[tuple[int, ...]], given: Sequence[int] = ()) -> Sizes:
        return checked_sizes(self.named_sizes(shapes, given), self._conditions)

    def schedule(
        self,
        shapes: Sequence[tuple[int, ...]],
        given: Sequence[int] = (),
        addressed: Set[int] = _NONE,
    ) -> Schedule:
        """The `addressed` ports take the address of a tensor on the device."""
        sizes = self.bind(shapes, given)
        twins = {p: twin for port in addressed for p, twin in self._addressable[port].items()}
        at_once = {  # A copy within the device is not worth hiding.
            chain: sizes[chain.batch]
            if chain.primitives[0] in twins
            else chain.images_at_once(sizes)
            for chain in self._table.chains
        }
        locate = Placement(self._table, sizes, at_once)
        launched = self._launch(locate, sizes, at_once, twins)
        operators = [operator for _, each in launched for operator in each]
        operator_steps = [step for step, each in launched for _ in each]

        buffers = locate.buffer_sizes()
        host_bytes = sum(buffers.pop(None))
        for device, lengths in buffers.items() if operators else ():
            assert isinstance(device, DeviceMemory)
            opening, closing = (
                [device.arena.reservation(lengths), *device.opening()],
                device.closing(),
            )
            operators = [*opening, *operators, *closing]
            # The first and last steps are charged with these.
            operator_steps[:0] = operator_steps[:1] * len(opening)
            operator_steps += operator_steps[-1:] * len(closing)
        ports = [
            _native.Port(_native.DType.uint64, ())
            if port in addressed
            else _native.Port(NATIVE_TYPES[x.dtype], sizes.shape(x.shape), port in self._written)
            for port, x in enumerate([*self.inputs, *self.outputs])
        ]
        inputs, outputs = ports[: len(self.inputs)], ports[len(self.inputs) :]
        plan = _native.Plan(operators, host_bytes, inputs, outputs, self.weights.buffers)
        return Schedule(plan, sizes, operator_steps, {x: sum(n) for x, n in buffers.items()})

    def _launch(
        self,
        locate: Placement,
        sizes: Sizes,
        at_once: Mapping[Chain, int],
        twins: Mapping[Primitive, Primitive],
    ) -> list[_Launched]:
        launched: list[_Launched] = []
        for chain, primitives in groupby(self.primitives, self._table.chain_of.get):
            groups = chain.groups(locate, sizes, at_once[chain]) if chain else [locate]
            rounds: list[tuple[Locate, list[_Launched]]] = [(group, []) for group in groups]
            for primitive in primitives:
                step = primitive.step
                try:
                    if not locate.next_step():
                        continue
                except OverflowError:
                    raise _too_large(primitive, sizes) from None
                if step.bodies:
                    bound = {name: sizes[size] for name, size in cast(Control, step.op).bindings}
                    locate.subplans = [body._subplan(bound) for body in self._bodies[step]]
                try:
                    for group, own in rounds:
                        own.append((step, twins.get(primitive, primitive).launch(group, sizes)))
                except (TileworkError, MemoryError):
                    with concerning(step.label):  # Entering it for every step would be slow.
                        raise
            launched += (each for _, own in rounds for each in own)
        return launched

    def _subplan(self, bound: Mapping[str, int]) -> _native.Plan:
        """A body need not suit the sizes unless it is reached."""
        shapes = [Sizes(bound).shape(info.shape) for info in self.inputs]
        try:
            return self.schedule(shapes, [bound[name] for name in self.given]).plan
        except InputError as error:
            refusal = _native.Callback(partial(_raise, copy.copy(error)), _native.RunLock())
            return _native.Plan([refusal], 0, [], [], [])


def _addressable(
    primitives: Sequence[Primitive], ports: Sequence[Value], owner: Callable[[Value], Value]
) -> dict[int, dict[Primitive, Primitive]]:
    """The ports that only transfers touch, each with the twins of those."""
    found: dict[Value, dict[Primitive, Primitive]] = {x: {} for x in ports}
    for primitive in primitives:
        for x in found.keys() & map(owner, primitive.touches()):
            if twin := primitive.by_address():
                found[x][primitive] = twin
            else:
                del found[x]
    return {port: found[x] for port, x in enumerate(ports) if x in found}


def _too_large(primitive: Primitive, sizes: Sizes) -> InputError:
    shape = max((sizes.shape(y.shape) for y in primitive.step.outputs), key=math.prod)
    return InputError(f"{primitive.step.label}: a result of shape {shape} is too large")


def _raise(error: InputError, *_: object) -> NoReturn:
    raise copy.copy(error)  # Whoever catches it may change it.


def _owner(owners: dict[Value, Value], value: Value) -> Value:
    return owners.get(value, value)
