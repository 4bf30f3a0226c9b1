"""Finds the layers that a faster mode harms, and those to pin."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike, DTypeLike

from tilework.errors import ModelError, UnsupportedError, memory_for
from tilework.graph import arguments
from tilework.graph.builder import Graph
from tilework.graph.hints import Hints
from tilework.onnx import from_onnx
from tilework.runtime.accuracy.effects import effects, fewest_pins
from tilework.runtime.accuracy.own_errors import own_errors
from tilework.runtime.accuracy.trials import Trials
from tilework.runtime.options import Options
from tilework.runtime.tables import FEW_ROWS, Parts, Report, Table

if TYPE_CHECKING:
    from tilework.onnx import OnnxSource


@dataclass(frozen=True)
class ErrorRow:
    node: str
    op: str
    kernel: str
    precision: str
    error: float  # Relative L2, against FP32 on the same operands.
    effect: float  # On the worst output, if it alone were in the faster mode.


class Accuracy(Report[ErrorRow]):
    """The layers from the most harmful, and in `outputs` the error of each of the model's."""

    outputs: Mapping[str, float]
    pinned: tuple[str, ...] = ()  # With `fast_math` off at these, the outputs meet the tolerance.
    speedup: float | None = None  # Over FP32, with those pins.

    def _parts(self, is_full: bool) -> Parts:
        is_cut = self._is_cut(is_full)
        errors = [[name, f"{error:.1e}"] for name, error in self.outputs.items()]
        layers = [
            [r.node, r.op, r.kernel, f"{r.error:.1e}", f"{r.effect:.1e}"]
            for r in self[: FEW_ROWS if is_cut else None]
        ]
        parts: list[Table | str] = [
            Table(["output"], ["error"], errors),
            *[self._cut_note("worst")] * is_cut,
            Table(["node", "op", "kernel"], ["own error", "effect"], layers),
        ]
        if self.speedup is not None:
            parts.append(
                f"With the first {len(self.pinned)} of {len(self)} layers pinned, the outputs meet "
                f"the tolerance at {self.speedup:.2f}x the speed of FP32."
            )
        return parts


@memory_for("hold a layer's operands; check fewer inputs")
def check(
    graph: Graph | OnnxSource,
    inputs: Mapping[str, ArrayLike],
    *,
    tolerance: float | None = None,
    fast_math: bool | None = None,
    precision: DTypeLike | None = None,
    weights: str | None = None,
    target: str = "cpu",
    threads: int | None = None,
) -> Accuracy:
    """Runs real inputs in a faster mode and in FP32, and ranks the products by their effect.

    The mode is as for `compile`, and is fast math unless `precision` or `weights` is given. With a
    `tolerance` for the outputs' relative error, the report's `pinned` names the nodes whose
    `fast_math` to set to False.
    """
    if tolerance is not None and arguments.number(tolerance, "tolerance") <= 0:
        raise ModelError(f"expected a tolerance above 0, got {tolerance}")
    graph = graph if isinstance(graph, Graph) else from_onnx(graph)
    fast = precision is None and weights is None if fast_math is None else fast_math
    options = Options.read(Hints(target, None, fast), precision, weights)
    trials = Trials(graph, inputs, options, threads)
    outputs, errors = trials.errors((), "the faster mode"), own_errors(trials)
    own, total = {layer.node.name: error for layer, error in errors.items()}, max(outputs.values())
    needs_pins = tolerance is not None and total > tolerance
    if tolerance and needs_pins and (least := trials.worst(own, "every pin")) > tolerance:
        raise UnsupportedError(
            f"no pins meet a tolerance of {tolerance:g}: with all of them, the error is {least:.1e}"
        )

    effect = effects(trials, own, total)
    rows = (
        ErrorRow(node.name, node.op.kind, step.kernel, step.precision, error, effect[node.name])
        for (node, step, _), error in errors.items()
    )
    report = Accuracy(sorted(rows, key=lambda row: (-row.effect, -row.error)))
    report.outputs = outputs
    if tolerance:
        ranked = [row.node for row in report]
        report.pinned = fewest_pins(trials, ranked, tolerance) if needs_pins else ()
        report.speedup = trials.speedup(report.pinned)
    return report
