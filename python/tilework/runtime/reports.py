"""What a model runs, and how long it takes. Reports print as tables and iterate as rows."""

from __future__ import annotations

import io
import itertools
import json
import math
import timeit
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np

from tilework import _native
from tilework.errors import printable
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Step
from tilework.runtime.pipeline import StageCall
from tilework.runtime.program import Listing, Program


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


class Explanation(tuple[StepRow, ...]):
    __slots__ = ()

    @property
    def weight_bytes(self) -> int:
        """Shared weights count once, at the first step that has them."""
        return sum(row.weight_bytes for row in self)

    def __repr__(self) -> str:
        rows = [
            [", ".join(r.nodes), r.op, r.target, r.kernel, r.precision, r.storage, r.note]
            for r in self
        ]
        columns = ["nodes", "op", "target", "kernel", "precision", "stored as", "note"]
        return table(columns, [], rows, f"{self.weight_bytes / 2**20:.1f} MiB of weights")


class Profile(tuple[TimeRow, ...]):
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

    def __repr__(self) -> str:
        rows = [
            [
                ", ".join(r.nodes),
                r.op,
                r.kernel,
                f"{r.seconds * 1e3:.3f}",
                f"{r.gflops:.1f}",
                f"{r.share:.1%}",
            ]
            for r in self
        ]
        footer = f"{self.seconds * 1e3:.3f} ms in all"
        return table(["nodes", "op", "kernel"], ["ms", "GFLOP/s", "share"], rows, footer)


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
                precision=choice.precision.name,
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
    return " + ".join([*names, epilogue.activation.kind] if epilogue.activation else names)


def table(words: list[str], numbers: list[str], rows: list[list[str]], footer: str) -> str:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = [*map(Column, words), *(Column(name, justify="right") for name in numbers)]
    plain = box.Box(str(box.SIMPLE_HEAD).replace("─", "-"))  # Any terminal can encode it.
    grid = Table(*columns, box=plain, show_edge=False, pad_edge=False)
    for row in rows:
        # Names come from model files: neither markup nor control characters may take effect.
        grid.add_row(*(Text(printable(cell)) for cell in row))
    text = io.StringIO()
    Console(file=text, width=10_000, color_system=None, force_jupyter=False).print(grid)
    lines = *map(str.rstrip, text.getvalue().splitlines()), *map(printable, footer.split("\n"))
    return "\n".join(lines)
