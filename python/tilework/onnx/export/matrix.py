"""Products as ONNX's operators."""

from __future__ import annotations

import math
from typing import Any, cast

import numpy as np

from tilework.errors import UnsupportedError
from tilework.graph import nodes
from tilework.graph.dims import greatest, product
from tilework.graph.dtypes import INT32, INT64
from tilework.graph.nodes.recurrent import CELLS, DIRECTIONS
from tilework.onnx.export.elementwise import activated
from tilework.onnx.export.writer import Operand, Table, Writer

# ONNX's name for a cell's activation, and how many of the parameters it takes.
_IN_CELLS = {
    "identity": ("Affine", 2),
    "linear": ("Affine", 2),
    "relu": ("Relu", 0),
    "logistic": ("Sigmoid", 0),
    "tanh": ("ScaledTanh", 2),
    "leaky_relu": ("LeakyRelu", 1),
    "thresholded_relu": ("ThresholdedRelu", 1),
    "hard_sigmoid": ("HardSigmoid", 2),
    "elu": ("Elu", 1),
    "softsign": ("Softsign", 0),
    "soft_relu": ("Softplus", 0),
}
_OPTIONAL_PORTS = ("bias", "lengths", "initial_h", "initial_c", "peepholes")


def sliding(window: nodes.Window, x: Operand) -> dict[str, Any]:
    """Its attributes. Runtimes disagree on "same" padding, so margins are given where known."""
    image, attributes = x.shape[2:], {"strides": window.stride, "kernel_shape": window.kernel}
    if max(window.dilation) > 1:  # ONNX Runtime's quantised pooling refuses even ones.
        attributes["dilations"] = window.dilation
    varies = [not isinstance(n, int) and s > 1 for n, s in zip(image, window.stride, strict=True)]
    if window.same and any(varies):
        return attributes | {"auto_pad": f"SAME_{window.same.upper()}"}
    known = tuple(size if isinstance(size, int) else 1 for size in image)
    before, after = zip(
        *(window.margins_for(known) if window.same else window.margins), strict=True
    )
    return attributes | {"pads": before + after}


def padded(w: Writer, window: nodes.Window, x: Operand, fill: float) -> tuple[str, dict[str, Any]]:
    """And the window's attributes. ONNX Runtime misplaces a dilated one under `auto_pad`."""
    attributes = sliding(window, x)
    if "dilations" not in attributes or not attributes.pop("auto_pad", None):
        return x.name, attributes
    totals = [
        greatest((size - 1) // stride * stride + window.span(axis) - size, 0)
        for axis, (size, stride) in enumerate(zip(x.shape[2:], window.stride, strict=True))
    ]
    halves, rests = [n // 2 for n in totals], [n - n // 2 for n in totals]
    before, after = (halves, rests) if window.same == "upper" else (rests, halves)
    return w("Pad", x, w.sizes([0, 0, *before, 0, 0, *after]), np.array(fill, x.dtype)), attributes


def _conv(w: Writer, op: nodes.Conv, x: Operand, *weights: Operand) -> str:
    image, attributes = padded(w, op.window, x, 0)
    return w("Conv", image, *weights, group=op.groups, **attributes)


def _conv_transpose(w: Writer, op: nodes.ConvTranspose, x: Operand, *weights: Operand) -> str:
    attributes = sliding(op.window, x) | {"output_padding": op.output_padding}
    return w("ConvTranspose", x, *weights, group=op.groups, **attributes)


def _matmul(w: Writer, op: nodes.MatMul, a: Operand, b: Operand) -> str:
    return w("MatMul", a, w.swapped(b) if op.transpose_b else b)


def _gemm(w: Writer, op: nodes.Gemm, a: Operand, b: Operand, c: Operand | None = None) -> str:
    addends = [c] if c and op.beta else []
    if a.rank == b.rank == 2:
        turns = {"transA": int(op.transpose_a), "transB": int(op.transpose_b)}
        y = w("Gemm", a, b, *addends, alpha=op.alpha, beta=op.beta, **turns)
        return activated(w, op.activation, y, a.dtype)
    left = w.swapped(a) if op.transpose_a and a.rank > 1 else a
    y = w("MatMul", left, w.swapped(b) if op.transpose_b else b)
    y = y if op.alpha == 1 else w("Mul", y, np.array(op.alpha, a.dtype))
    for addend in addends:
        y = w("Add", y, addend if op.beta == 1 else w("Mul", addend, np.array(op.beta, a.dtype)))
    return activated(w, op.activation, y, a.dtype)


def _fully_connected(w: Writer, op: nodes.FullyConnected, x: Operand, *weights: Operand) -> str:
    if op.flattens(x.shape, weights[0].shape):
        shape = x.shape[0], product(x.shape[1:])
        ordered = w("Transpose", x, perm=[0, 2, 3, 1]) if op.layout == "NHWC" else x
        x = Operand(w.reshape(ordered, shape), shape, x.dtype)
    return _gemm(w, nodes.Gemm(1.0, 1.0, False, not op.transposed, op.activation), x, *weights)


def _attention(w: Writer, op: nodes.Attention, *operands: Operand) -> str:
    """In a form that `recognize` makes one step again."""
    q, k, v, *masks = operands
    zero, hidden, last = np.array(0, q.dtype), np.array(-math.inf, q.dtype), np.array([-1], INT64)
    scores = w("Mul", w("MatMul", q, w.swapped(k)), np.array(op.scale, q.dtype))
    mask = masks[0].name if masks else None
    if op.causal_offset is not None:
        newest = w("Add", w.positions(q.shape[-2]), w.scalar(op.causal_offset))
        sees = w("LessOrEqual", w.positions(k.shape[-2]), w("Unsqueeze", newest, last))
        mask = w("Where", sees, mask or zero, hidden)
    weights = w("Softmax", w("Add", scores, mask) if mask else scores, axis=-1)
    if op.guard == "nan":
        weights = w("Where", w("IsNaN", weights), zero, weights)
    elif op.guard == "masked" and mask and (masks or op.causal_offset != 0):
        top = mask if masks and not masks[0].shape else w("ReduceMax", mask, last)
        weights = w("Where", w("Equal", top, hidden), zero, weights)
    return w("MatMul", weights, v)


def _rotary(w: Writer, op: nodes.Rotary, x: Operand, cos: Operand, sin: Operand) -> str:
    turning = cast(int, cos.shape[-1])

    def stretch(of: str, start: int, stop: int) -> str:
        return w("Slice", of, *(np.array([n], INT64) for n in (start, stop, -1)))

    head = x.name if x.shape[-1] == turning else stretch(x.name, 0, turning)
    if op.interleaved:
        partners = w("Gather", head, np.arange(turning, dtype=INT64) ^ 1, axis=-1)
        turned = w("Mul", partners, np.array([-1, 1] * (turning // 2), x.dtype))
    else:
        first, second = stretch(head, 0, turning // 2), stretch(head, turning // 2, turning)
        turned = w("Concat", w("Neg", second), first, axis=-1)
    y = w("Add", w("Mul", head, w.cast(cos, x.dtype)), w("Mul", turned, w.cast(sin, x.dtype)))
    return y if head == x.name else w("Concat", y, stretch(x.name, turning, 2**62), axis=-1)


def _recurrent(w: Writer, op: nodes.Recurrent, x: Operand, *others: Operand) -> list[str]:
    given = dict(zip(op.given, others[2:], strict=True))
    optional = [
        w.cast(given[name], INT32 if name == "lengths" else x.dtype) if name in given else ""
        for name in _OPTIONAL_PORTS[: 5 if op.kind == "lstm" else 3]
    ]
    [direction] = [name for name, reversals in DIRECTIONS.items() if reversals == op.reversals]
    attributes: dict[str, Any] = {"direction": direction, "hidden_size": others[1].shape[2]}
    attributes |= _cell_activations(op)
    attributes |= {"clip": op.clip} if op.clip < math.inf else {}
    attributes |= {"input_forget": 1} if op.couples_gates else {}
    attributes |= {"linear_before_reset": 1} if op.cell == "gru_linear_before_reset" else {}
    results = 1 + CELLS[op.cell].states
    return w.several(results, op.kind.upper(), x, *others[:2], *optional, **attributes)


def _cell_activations(op: nodes.Recurrent) -> dict[str, Any]:
    names, alphas, betas = [], [], []
    for activation in (each for direction in op.activations for each in direction):
        if activation.function not in _IN_CELLS:
            raise UnsupportedError(f"ONNX's cells have no activation {activation.function!r}")
        is_plain = activation == nodes.Activation.read("tanh")
        name, count = ("Tanh", 0) if is_plain else _IN_CELLS[activation.function]
        names.append(name)
        alphas += [1.0 if activation.function == "identity" else activation.a] * (count > 0)
        betas += [activation.b] * (count > 1)
    lists = {"activations": names, "activation_alpha": alphas, "activation_beta": betas}
    return {name: values for name, values in lists.items() if values}


EXPORTERS: Table = {
    nodes.Attention: _attention,
    nodes.Conv: _conv,
    nodes.ConvTranspose: _conv_transpose,
    nodes.FullyConnected: _fully_connected,
    nodes.Gemm: _gemm,
    nodes.MatMul: _matmul,
    nodes.Recurrent: _recurrent,
    nodes.Rotary: _rotary,
}
