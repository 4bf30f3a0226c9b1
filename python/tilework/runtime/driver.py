"""Runs a branch or a loop whose sizes show only as it goes, by planning its bodies on the way."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import cast

import numpy as np

from tilework import _native
from tilework.backends.region import NATIVE_TYPES, Region
from tilework.errors import InputError
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Dataflow
from tilework.graph.dims import Sizes, names_in
from tilework.graph.dtypes import Array
from tilework.graph.tensor import TensorInfo
from tilework.runtime.budget import check_need
from tilework.runtime.inputs import as_plain_array, checked_sizes
from tilework.runtime.memory import HOST_ARENA
from tilework.runtime.pipeline import Pipeline
from tilework.runtime.program import Host, Listing, Program
from tilework.runtime.unpackers import Unpackers


def pipeline_of(
    flows: Sequence[Dataflow],
    outputs: Sequence[str],
    host: Host,
    unpackers: Unpackers,
) -> Pipeline:
    stages = [(Driver if f.is_driven else Program)(f, host, unpackers) for f in flows]
    return Pipeline(stages, outputs)


class Driver:
    """A stage of a pipeline, and its own runner."""

    def __init__(self, flow: Dataflow, host: Host, unpackers: Unpackers) -> None:
        [self._step] = flow.steps
        self._step.choice = Choice("planned as it runs")
        self._op, self._conditions = cast(nodes.Control, self._step.op), flow.conditions
        self.inputs = [TensorInfo(name, x.shape, x.dtype) for name, x in flow.inputs.items()]
        self.outputs = [TensorInfo(name, y.shape, y.dtype) for name, y in flow.outputs.items()]
        self.given = flow.given
        ports = {x: port for port, x in enumerate(flow.inputs.values())}
        self._operands = [ports[x] for x in self._step.inputs]
        self._results = [self._step.outputs.index(y) for y in flow.outputs.values()]

        made = len(self._step.outputs)
        names = [nodes.Control.output_name(position) for position in range(made)]
        self._bodies = [pipeline_of(body, names, host, unpackers) for body in self._step.bodies]
        self.devices = {device for body in self._bodies for device in body.devices}
        self._native_trips = None
        if isinstance(self._op, nodes.Loop) and len(self._bodies[0].programs) == 1:
            self._native_trips = _trips_runner(self._bodies[0].first, self._op.carried)

    def listing(self) -> Listing:
        yield self._step, {}
        for body in self._bodies:
            yield from body.listing()

    def runner(self) -> Driver:
        return self

    def sizes_found(self, results: Mapping[str, Array]) -> Iterator[tuple[str, int]]:
        for info in self.outputs:
            for dim, size in zip(info.shape, results[info.name].shape, strict=True):
                if dim in self._op.found:
                    yield str(dim), size

    def run(
        self, inputs: tuple[Array, ...], outputs: None, given: Sequence[int], timeout: float
    ) -> tuple[Array, ...]:
        sizes = checked_sizes(dict(zip(self.given, given, strict=True)), self._conditions)
        bound = {name: sizes[size] for name, size in self._op.bindings}
        operands = [inputs[port] for port in self._operands]
        if isinstance(self._op, nodes.Loop):
            results = self._loop(self._op, operands, bound, sizes, time.monotonic() + timeout)
        else:
            body = self._bodies[0 if operands[0] else 1]
            told = [bound[name] for name in body.first.given]
            results = body.run(tuple(operands[1:]), None, told, timeout)
        # The first of these pass to later stages, which copy what they return.
        returned = self._results[len(results) :]
        return (
            *results,
            *(
                results[i].copy() if i in returned[:n] else results[i]
                for n, i in enumerate(returned)
            ),
        )

    def _loop(
        self,
        op: nodes.Loop,
        operands: Sequence[Array],
        bound: Mapping[str, int],
        outer: Sizes,
        deadline: float,
    ) -> Sequence[Array]:
        """While its shapes stay, a loop runs natively, for twice as many trips each time."""
        [body], count = self._bodies, op.carried
        carried: Sequence[Array] = operands[:count]
        blocks: list[Sequence[Array]] = []  # Of rows.
        capacity = 1
        while carried[0]:
            sizes = {**_sizes_off(body.first.inputs, carried), **bound}
            told, inputs = [sizes[name] for name in body.first.given], (*carried, *operands[count:])
            if self._native_trips and _keeps_shapes(body.first, Sizes(sizes), carried):
                left = deadline - time.monotonic()
                made = self._native_trips.run(inputs, None, [*told, capacity], left)
                blocks.append([rows[: made[1] - carried[1]] for rows in made[count:]])
                capacity *= 2
            else:
                made = body.run(inputs, None, told, deadline - time.monotonic())
                blocks.append([row[None] for row in made[count:]])
            carried = made[:count]
        if not blocks:
            return [*(x.copy() for x in carried), *self._no_rows(op, outer)]
        columns = enumerate(zip(*blocks, strict=True), count)
        return [*carried, *(self._joined(rows, i in op.ragged) for i, rows in columns)]

    def _no_rows(self, op: nodes.Loop, outer: Sizes) -> Iterator[Array]:
        for y in self._step.outputs[op.carried :]:
            yield np.empty([0 if n in op.found else outer[n] for n in y.shape], y.dtype)

    def _joined(self, blocks: Sequence[Array], ragged: bool) -> Array:
        shapes = list(dict.fromkeys(block.shape[1:] for block in blocks))
        if len(shapes) > 1 and not ragged:
            raise InputError(
                f"{self._step.label}: expected one shape for the results of all trips, "
                f"got {shapes[0]} and {shapes[1]}"
            )
        widest = [max(sizes) for sizes in zip(*shapes, strict=True)]
        whole, row = np.zeros((sum(map(len, blocks)), *widest), blocks[0].dtype), 0
        for block in blocks:
            whole[row:][tuple(map(slice, block.shape))] = block
            row += len(block)
        return whole


def _sizes_off(declared: Sequence[TensorInfo], arrays: Sequence[Array]) -> dict[str, int]:
    return {
        str(dim): size
        for info, array in zip(declared, arrays, strict=False)
        for dim, size in zip(info.shape, array.shape, strict=True)
        if names_in(dim)
    }


def _keeps_shapes(body: Program, sizes: Sizes, carried: Sequence[Array]) -> bool:
    pairs = zip(body.outputs, carried, strict=False)
    return all(sizes.shape(info.shape) == array.shape for info, array in pairs)


def _trips_runner(body: Program, carried: int) -> _native.Runner:
    return _native.Runner(
        [NATIVE_TYPES[info.dtype] for info in body.inputs],
        lambda position, value: as_plain_array(value, body.inputs[position]),
        partial(_trips_plan, body, carried),
    )


def _trips_plan(
    body: Program, carried: int, shapes: Sequence[tuple[int, ...]], told: Sequence[int]
) -> _native.Plan:
    """The loop alone. The last size that it is told is the number of rows to make room for."""
    *given, capacity = told
    schedule = body.schedule(shapes, given)
    made = [schedule.sizes.shape(info.shape) for info in body.outputs]
    made[carried:] = [(capacity, *shape) for shape in made[carried:]]
    ports = list(zip([*body.inputs, *body.outputs], [*shapes, *made], strict=True))
    views = [
        Region.standard(slot, 0, info.dtype, shape)
        for slot, (info, shape) in enumerate(ports, HOST_ARENA + 1)
    ]
    declared = [_native.Port(NATIVE_TYPES[info.dtype], shape) for info, shape in ports]
    taken = len(shapes)
    loop = _native.loop(schedule.plan, carried, views[:taken], views[taken:])
    plan = _native.Plan([loop], 0, declared[:taken], declared[taken:], [])
    check_need(schedule.need(plan), body.memory_limit)
    return plan
