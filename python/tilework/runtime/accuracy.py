"""Finds the layers that a faster mode harms."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from tilework.backends import Backends
from tilework.errors import memory_for
from tilework.graph.builder import Graph, core_of
from tilework.graph.dtypes import Array
from tilework.graph.node import NodeDef
from tilework.graph.nodes import Attention, Role
from tilework.graph.nodes.recurrent import CELLS
from tilework.onnx import from_onnx
from tilework.passes.widen import widen
from tilework.runtime import reports
from tilework.runtime.compile import compile
from tilework.runtime.compiler import compile_on
from tilework.runtime.options import DEFAULT_HINTS, Options
from tilework.runtime.program import Host

if TYPE_CHECKING:
    from tilework.onnx import OnnxSource

# What products are as steps.
_LOWERED = ("attention", "conv2d", "conv3d", "matmul", *(cell.kind for cell in CELLS.values()))


@dataclass(frozen=True)
class ErrorRow:
    node: str
    op: str
    kernel: str
    precision: str
    error: float  # Relative L2, against FP32 on the same operands.


class Accuracy(tuple[ErrorRow, ...]):
    """The layers from the worst, and in `outputs` the error of each of the model's."""

    outputs: Mapping[str, float]

    def __repr__(self) -> str:
        rows = [[r.node, r.op, r.kernel, r.precision, f"{r.error:.1e}"] for r in self]
        footer = "\n".join(f"output {name!r}: {error:.1e}" for name, error in self.outputs.items())
        return reports.table(["node", "op", "kernel", "precision"], ["own error"], rows, footer)


@memory_for("hold every layer's operands; check fewer inputs")
def check(
    graph: Graph | OnnxSource,
    inputs: Mapping[str, ArrayLike],
    *,
    fast_math: bool | None = None,
    precision: DTypeLike | None = None,
    weights: str | None = None,
    target: str = "cpu",
    threads: int | None = None,
) -> Accuracy:
    """Runs real inputs in a faster mode and in FP32, and ranks the products by their own error.

    The mode is as for `compile`, and is fast math unless `precision` or `weights` is given. A
    layer's own error leaves out what it inherits: FP32 gets the very operands that the mode had.
    """
    graph = graph if isinstance(graph, Graph) else from_onnx(graph)
    fast = precision is None and weights is None if fast_math is None else fast_math
    mode: dict[str, Any] = dict(
        fast_math=fast, precision=precision, weights=weights, target=target, threads=threads
    )
    model = compile(graph, **mode)
    results = model.run(inputs)
    widened = Options(DEFAULT_HINTS, first_passes=(widen,))
    exact = compile_on(Host(Backends(threads)), graph, widened).run(inputs)
    steps = {
        name: row
        for row in model.explain()
        if row.kernel != "view"
        for name in row.nodes
        if row.op.startswith(_LOWERED)
    }
    layers = [
        node
        for node in core_of(graph).nodes.values()
        if node.name in steps and node.op.role is Role.PRODUCT
    ]

    # What a step stores is the result of the last node that is fused into it.
    stored = {steps[name]: node.outputs[0] for name, node in graph.nodes.items() if name in steps}
    tensors = [*stored.values(), *(x for node in layers for x in (*node.inputs, *node.outputs))]
    watched = list({x.name: x for x in tensors}.values())
    seen = compile(graph, outputs=watched, **mode).run(inputs) if layers else {}
    rows = []
    for node in layers:
        step, operands = steps[node.name], [seen[x.name] for x in node.inputs]
        error = _relative_error(seen[node.outputs[0].name], _exactly(node, operands, threads))
        if "float" in step.storage:  # Watched tensors are not narrowed, as the model's are.
            whole = seen[stored[step].name]
            with np.errstate(over="ignore"):
                error = math.hypot(error, _relative_error(whole.astype(step.storage), whole))
        rows.append(ErrorRow(node.name, node.op.kind, step.kernel, step.precision, error))

    report = Accuracy(sorted(rows, key=lambda row: -row.error))
    report.outputs = {name: _relative_error(results[name], exact[name]) for name in results}
    return report


def _exactly(node: NodeDef, operands: list[Array], threads: int | None) -> Array:
    alone, op = Graph(), node.op
    if isinstance(op, Attention) and op.size_names():  # Its keys begin with those of the past.
        op = replace(op, causal_offset=operands[1].shape[-2] - operands[0].shape[-2])
    tensors = [alone.input(str(port), x.shape, x.dtype) for port, x in enumerate(operands)]
    wide = [alone.cast(x, "float32") if x.dtype.kind == "f" else x for x in tensors]
    alone.output("y", core_of(alone).add_op(op, wide))
    result: Array = compile(alone, threads=threads, conv_method="gemm")(*operands)
    return result


def _relative_error(got: Array, exact: Array) -> float:
    """Infinite where only one of them is finite."""
    got, exact = got.astype(np.float64), exact.astype(np.float64)
    finite = np.isfinite(exact)
    if got.shape != exact.shape or not np.array_equal(np.isfinite(got), finite):
        return np.inf
    difference, size = np.linalg.norm(got[finite] - exact[finite]), np.linalg.norm(exact[finite])
    return float(difference / size) if size else float(difference)
