"""Transposed convolution as an ordinary one, which so gets every method and precision.

With stride s, output q*s + r is the sum over t of x[q - t] * w[t*s + r]. Each phase r is therefore
a stride-1 convolution with every s-th tap, reversed. One convolution computes all phases as
extra output channels, and a copy interleaves them. No product with an inserted zero is made.
"""

from __future__ import annotations

from tilework.graph import nodes
from tilework.graph.dataflow import Value
from tilework.passes.emitter import Emitter


def lower_conv_transpose(
    emit: Emitter, op: nodes.ConvTranspose, x: Value, w: Value, bias: Value | None = None
) -> list[Value]:
    window, groups = op.window, op.groups
    sy, sx = window.stride
    depth, outputs = w.shape[0] // groups, w.shape[1]

    # Phases of dilated taps are not evenly spaced, so under a stride the gaps are written out.
    gy, gx = (d if s > 1 else 1 for s, d in zip(window.stride, window.dilation, strict=True))
    dy, dx = window.dilation[0] // gy, window.dilation[1] // gx
    rows, columns = window.kernel
    if (gy, gx) != (1, 1):
        w = emit.reshape(w, (*w.shape[:2], rows, 1, columns, 1))
        w = emit.extend(w, {3: gy - 1, 5: gx - 1})
        w = emit.reshape(w, (*w.shape[:2], rows * gy, columns * gx))
        rows, columns = (rows - 1) * gy + 1, (columns - 1) * gx + 1
        w = emit.slice(w, {2: nodes.Span(0, rows), 3: nodes.Span(0, columns)})

    ty, tx = -(-rows // sy), -(-columns // sx)
    w = emit.extend(w, {2: ty * sy - rows, 3: tx * sx - columns})
    w = emit.reshape(w, (groups, depth, outputs, ty, sy, tx, sx))
    w = emit.slice(w, {3: nodes.Span(ty - 1, ty, -1), 5: nodes.Span(tx - 1, tx, -1)})
    w = emit.transpose(w, (0, 4, 6, 2, 1, 3, 5))
    w = emit.reshape(w, (groups * sy * sx * outputs, depth, ty, tx))
    if bias is not None:
        bias = emit.reshape(bias, (groups, 1, outputs))
        bias = emit.reshape(emit.slice(bias, {1: nodes.Span(0, sy * sx, 0)}), w.shape[:1])

    (top, down), (left, across) = _padding(op, 0, (ty - 1) * dy), _padding(op, 1, (tx - 1) * dx)
    conv = nodes.Conv(nodes.Window((ty, tx), (1, 1), (dy, dx), (down, across)), groups)
    y = emit(conv, x, w, epilogue=emit.bias(bias))
    if (sy, sx) != (1, 1):
        batch, _, height, width = y.shape
        y = emit.reshape(y, (batch, groups, sy, sx, outputs, height, width))
        y = emit.transpose(y, (0, 1, 4, 5, 2, 6, 3))
        y = emit.reshape(y, (batch, groups * outputs, height * sy, width * sx))
    height, width = emit.source.output.shape[2:]
    return [emit.slice(y, {2: nodes.Span(top, height), 3: nodes.Span(left, width)})]


def _padding(op: nodes.ConvTranspose, axis: int, reach: int) -> tuple[int, tuple[int, int]]:
    """Where the result starts in the interleaved phases, and the convolution's margins.

    `reach` is the margin of a full convolution. Whole periods of the crop are never computed.
    """
    stride = op.window.stride[axis]
    before, after = op.window.margins[axis]
    skipped = min(before // stride, reach)
    overhang = op.window.span(axis) + op.output_padding[axis] - after - 1
    return before - skipped * stride, (reach - skipped, max(overhang // stride, 0))
