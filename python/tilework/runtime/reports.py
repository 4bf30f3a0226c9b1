"""What a model runs, and how long it takes. Reports print as tables and iterate as rows."""

from __future__ import annotations

import itertools
import json
import math
import timeit
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from tilework import _native
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Step
from tilework.graph.dtypes import FLOAT32, FLOATS, DType
from tilework.runtime.pipeline import StageCall
from tilework.runtime.program import Listing, Program
from tilework.runtime.tables import FEW_ROWS, Parts, Report, Table

_Row = TypeVar("_Row")
_Key = TypeVar("_Key")


@dataclass(frozen=True)
class StepRow:
    nodes: tuple[str, ...]  # Empty for a copy that changes the layout or the device.
    op: str
    target: str
    kernel: str
    precision: str  # The narrowest operand type of the arithmetic.
    storage: str  # How the result is held.
    weight_bytes: int
    note: str  # Why a hint was not followed or a pattern not fused, or where the work is done.


@dataclass(frozen=True)
class TimeRow:
    nodes: tuple[str, ...]
    op: str
    kernel: str
    seconds: float
    gflops: float  # By the operation's definition, so Winograd can pass the hardware's peak.
    share: float
    tasks: int  # The pieces that the CPU's threads could share.


class Explanation(Report[StepRow]):
    __slots__ = ()

    @property
    def weight_bytes(self) -> int:
        """Shared weights count once, at the first step that has them."""
        return _weight(self)

    def _parts(self, is_full: bool) -> Parts:
        groups = _grouped(self, lambda row: (_first_op(row.op), row.target, row.precision))
        totals = [
            [*key, str(len(rows)), _mebibytes(rows)]
            for key, rows in sorted(groups.items(), key=lambda x: (-_weight(x[1]), -len(x[1])))
        ]
        is_cut = self._is_cut(is_full)
        listed = sorted(self, key=lambda row: -row.weight_bytes)[:FEW_ROWS] if is_cut else self
        noted = _grouped((row for row in self if row.note), lambda row: row.note)
        notes = [
            [note, _names([name for row in rows for name in row.nodes], is_full), str(len(rows))]
            for note, rows in sorted(noted.items(), key=lambda x: -len(x[1]))
        ]
        steps = [
            [_names(r.nodes, not is_cut), r.op, self._place(r), _types(r), _mebibytes([r])]
            for r in listed
        ]
        return [
            f"{len(self)} steps, {_mebibytes(self)} MiB of weights",
            Table(["op", "target", "precision"], ["steps", "MiB"], totals),
            *[self._cut_note("heaviest")] * is_cut,
            Table(["nodes", "op", "kernel", "precision"], ["MiB"], steps),
            Table(["note", "nodes"], ["steps"], notes[: FEW_ROWS if is_cut else None]),
        ]

    @staticmethod
    def _place(row: StepRow) -> str:
        return row.kernel if row.target == "cpu" else f"{row.target}: {row.kernel}"


class Profile(Report[TimeRow]):
    __slots__ = ()

    @property
    def seconds(self) -> float:
        return sum(row.seconds for row in self)

    def to_chrome_trace(self) -> str:
        """JSON for chrome://tracing and Perfetto, with the steps laid end to end."""
        timed = [row for row in self if row.seconds]
        starts = itertools.accumulate((row.seconds for row in timed), initial=0.0)
        events = [
            {"name": ", ".join(row.nodes) or row.op, "cat": row.op, "ph": "X", "pid": 1, "tid": 1}
            | {"ts": start * 1e6, "dur": row.seconds * 1e6, "args": asdict(row)}
            for row, start in zip(timed, starts, strict=False)
        ]
        return json.dumps({"traceEvents": events})

    def _parts(self, is_full: bool) -> Parts:
        def figures(rows: Sequence[TimeRow]) -> list[str]:
            seconds = sum(row.seconds for row in rows)
            speed = sum(row.gflops * row.seconds for row in rows) / (seconds or 1)
            return [f"{seconds * 1e3:.3f}", f"{speed:.1f}", f"{sum(row.share for row in rows):.1%}"]

        groups = _grouped((row for row in self if row.seconds), lambda row: _first_op(row.op))
        slowest = sorted(groups.items(), key=lambda x: -sum(row.seconds for row in x[1]))
        is_cut, numbers = self._is_cut(is_full), ["ms", "GFLOP/s", "share"]
        listed = sorted(self, key=lambda row: -row.seconds)[:FEW_ROWS] if is_cut else self
        steps = [[_names(r.nodes, not is_cut), r.op, r.kernel, *figures([r])] for r in listed]
        return [
            f"{self.seconds * 1e3:.3f} ms in all",
            Table(
                ["op"], ["steps", *numbers], [[op, str(len(x)), *figures(x)] for op, x in slowest]
            ),
            *[self._cut_note("slowest")] * is_cut,
            Table(["nodes", "op", "kernel"], numbers, steps),
        ]


def explain(listing: Listing) -> Explanation:
    rows = []
    counted: set[object] = set()
    for step, weights in listing:
        storage = step.outputs[0].storage
        choice = step.choice or Choice("view", storage)
        rows.append(
            StepRow(
                nodes=step.origins,
                op=_fused_ops(step),
                target=step.target,
                kernel=choice.kernel,
                precision=_arithmetic(step, choice).name,
                storage=storage.name,
                weight_bytes=sum(size for held, size in weights.items() if held not in counted),
                note="; ".join(step.notes),
            )
        )
        counted.update(weights)
    return Explanation(rows)


def profile(calls: Sequence[StageCall], runs: int) -> Profile:
    """A branch or a loop has the time of all the steps in its bodies."""
    seconds: defaultdict[Step, float] = defaultdict(float)
    tasks: defaultdict[Step, int] = defaultdict(int)
    flops: defaultdict[Step, int] = defaultdict(int)
    for program, runner, arrays, given in calls:
        if not (isinstance(program, Program) and isinstance(runner, _native.Runner)):
            step, _ = next(program.listing())
            whole = partial(runner.run, arrays, None, given, math.inf)
            seconds[step] = float(np.median(timeit.repeat(whole, repeat=runs, number=1)))
            continue
        schedule = program.schedule([array.shape for array in arrays], given)
        each_run = [runner.time(arrays, given) for _ in range(runs)]
        for step, times in zip(schedule.operator_steps, zip(*each_run, strict=True), strict=True):
            seconds[step] += float(np.median([time for time, _ in times]))
            tasks[step] = max(tasks[step], times[0][1])
        for step in program.steps:
            for part in step.parts:
                out, *inputs = (
                    schedule.sizes.shape(x.shape) for x in (part.outputs[0], *part.inputs)
                )
                flops[step] += part.op.flops(inputs, math.prod(out))
    listed = [entry for call in calls for entry in call.program.listing()]
    total = sum(seconds.values())
    rows = []
    for (step, _), row in zip(listed, explain(iter(listed)), strict=True):
        time = seconds[step]
        speed, share = (flops[step] / time / 1e9, time / total) if time else (0.0, 0.0)
        rows.append(TimeRow(row.nodes, row.op, row.kernel, time, speed, share, tasks[step]))
    return Profile(rows)


def _fused_ops(step: Step) -> str:
    if not step.origins and isinstance(step.op, nodes.Cast):
        return "relayout"
    if isinstance(step.op, nodes.Cast) and step.inputs[0].quantization:
        return "requantize" if step.output.quantization else "dequantize"
    epilogue = step.epilogue
    terms = {"scale": epilogue.scale, "bias": epilogue.bias, "residual": epilogue.residual}
    names = [step.op.kind, *(name for name, term in terms.items() if term)]
    names += [epilogue.activation.kind] if epilogue.activation else []
    return " + ".join([*names, "ramp"] if epilogue.ramp else names)


def _arithmetic(step: Step, choice: Choice) -> DType:
    """A choice speaks of floats alone, unless it is a product's."""
    shared = [x for port, x in enumerate(step.inputs) if port not in step.op.own_ports]
    types = [x.dtype for x in (*shared, *step.outputs)]
    is_plain = choice.precision == FLOAT32 and not set(types) & set(FLOATS)
    return types[0] if is_plain else choice.precision


def _grouped(rows: Iterable[_Row], key: Callable[[_Row], _Key]) -> dict[_Key, list[_Row]]:
    groups: dict[_Key, list[_Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def _first_op(fused: str) -> str:
    return fused.partition(" + ")[0]


def _names(names: Sequence[str], is_full: bool) -> str:
    return ", ".join(names) if is_full or len(names) < 2 else f"{names[0]} +{len(names) - 1}"


def _types(row: StepRow) -> str:
    return row.precision if row.storage == row.precision else f"{row.precision} to {row.storage}"


def _weight(rows: Iterable[StepRow]) -> int:
    return sum(row.weight_bytes for row in rows)


def _mebibytes(rows: Iterable[StepRow]) -> str:
    return f"{_weight(rows) / 2**20:.1f}"
