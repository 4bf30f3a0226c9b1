"""Launches copies, conversions, activations and broadcasting arithmetic. See `elementwise.cl`."""

from __future__ import annotations

from collections.abc import Sequence

from tilework.backends.opencl.loops import Loops
from tilework.backends.opencl.stream import Recording
from tilework.backends.opencl.structs import TYPE_NAMES, floats, is_aligned, widest_vector
from tilework.backends.opencl.typed import map_elements
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dtypes import is_float


def copy(recording: Recording, source: Region, to: Region) -> None:
    if not all(to.shape):
        return
    if is_float(source.dtype) and is_float(to.dtype):
        evaluate(recording, [], [source], to)
    else:
        map_elements(recording, "copy", source.dtype, [source], to)


def evaluate(
    recording: Recording, terms: Sequence[nodes.Term], operands: Sequence[Region], out: Region
) -> None:
    """The operands have the output's shape."""
    layouts = {_steps(x): x for x in (out, *operands)}  # Those that lie alike share their offsets.
    loops = Loops(*layouts.values())
    places = [list(layouts).index(_steps(x)) for x in (out, *operands)]
    out, *operands = (
        x.with_axes(loops.shape, loops.regions[place].strides)
        for x, place in zip((out, *operands), places, strict=True)
    )
    step = widest_vector(out, recording.device.vector_bytes // out.dtype.itemsize)
    defines = {
        **loops.defines,
        "STEP": step,
        "OUT_TYPE": TYPE_NAMES[out.dtype],
        "OPERANDS(X)": " ".join(
            f"X({n}, {TYPE_NAMES[x.dtype]}, {place}, {int(is_aligned(x, step))})"
            for n, (x, place) in enumerate(zip(operands, places[1:], strict=True))
        ),
        "TERMS": " ".join(_statement(n, term) for n, term in enumerate(terms, len(operands))),
        "LAST": len(operands) + len(terms) - 1,
    }
    values = floats(0, 0) * len(operands) + b"".join(_parameters(term.op) for term in terms)
    arguments: list[Region | bytes] = [out, *operands, loops.struct(step), values]
    recording.launch("elementwise", defines, arguments, [loops.items(step)])


def _steps(x: Region) -> tuple[int, ...]:
    return tuple(stride for size, stride in zip(x.shape, x.strides, strict=True) if size != 1)


def _statement(number: int, term: nodes.Term) -> str:
    form = "BINARY" if isinstance(term.op, nodes.Binary) else "UNARY"
    return f"{form}({number}, {term.op.kind}, {', '.join(map(str, term.operands))})"


def _parameters(op: nodes.Op) -> bytes:
    return floats(op.a, op.b) if isinstance(op, nodes.Activation) else floats(0, 0)
