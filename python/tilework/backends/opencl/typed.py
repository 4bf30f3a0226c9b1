"""Functions on any type of element but float64. See `common/typed.cl`."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence

import numpy as np

from tilework.backends import layouts
from tilework.backends.interface import Locate
from tilework.backends.opencl.loops import Loops
from tilework.backends.opencl.primitive import OpenClPrimitive
from tilework.backends.opencl.programs import Defines
from tilework.backends.opencl.stream import Recording
from tilework.backends.opencl.structs import TYPE_NAMES, ints
from tilework.backends.region import Region
from tilework.backends.typed import computing_type, range_terms, scanned_regions
from tilework.graph import nodes
from tilework.graph.dataflow import Layout
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import BOOL, FLOAT32, INT64, DType, is_float
from tilework.graph.nodes.elementwise import FUNCTIONS

WHOLE_NAMES = {1: "char", 2: "short", 4: "int", 8: "long"}
_BUILT_IN = {name for name, signature in FUNCTIONS.items() if signature == (1, "f")}


def map_elements(
    recording: Recording, function: str, computing: DType, operands: Sequence[Region], out: Region
) -> None:
    """The operands have the output's shape."""
    x, y, z = (*operands, operands[0], operands[0])[:3]
    loops = Loops(out, x, y, z)
    defines = {**loops.defines, **arithmetic(function, computing, OUT=out, X=x, Y=y, Z=z)}
    recording.launch("map", defines, [*loops.regions, loops.struct()], [loops.items()])


class Map(OpenClPrimitive[nodes.Map]):
    kernel = "map"

    def layout(self) -> Layout:
        return Layout(layouts.binary(self.step).output)

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        out = locate(self.step.output)
        operands = [locate(x).broadcast(out.shape) for x in self.step.inputs]
        map_elements(recording, self.op.function, computing_type(self.step), operands, out)


class Range(OpenClPrimitive[nodes.Range]):
    kernel = "range"

    def layout(self) -> Layout:
        return Layout((0,))

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        out = locate(self.step.output)
        numbers = (struct.pack("q", term) for term in range_terms(self.op, sizes))
        recording.launch("range", {}, [out, ints(*out.shape), *numbers], out.shape)


class Accumulate(OpenClPrimitive[nodes.Accumulate]):
    kernel = "scan"

    def layout(self) -> Layout:
        return Layout(self.step.inputs[0].order)

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        x, out = scanned_regions(self.op, self.step, locate)
        loops = Loops(out.sliced(-1, 0, 1), x.sliced(-1, 0, 1))
        defines = {
            **loops.defines,
            **arithmetic(self.op.function, x.dtype, OUT=out, X=x),
            "RESULTS": self.op.results,
        }
        neutral = np.array(_neutral(self.op.function, x.dtype), _number_type(x.dtype)).tobytes()
        lengths = map(ints, (x.shape[-1], out.strides[-1], x.strides[-1]))
        recording.launch(
            "scan", defines, [out, x, loops.struct(), *lengths, neutral], [loops.items()]
        )


def _number_type(dtype: DType) -> DType:
    return FLOAT32 if is_float(dtype) else dtype if dtype == np.uint64 else INT64


def arithmetic(function: str, computing: DType, **tensors: Region) -> Defines:
    defines: dict[str, int | str] = {
        "RESULT": f"{function}(x)" if function in _BUILT_IN else f"MAP_{function}(x, y, z)",
        "REAL_NUMBERS": is_float(computing),
        "UNSIGNED_NUMBERS": _number_type(computing).kind == "u",
    }
    for name, (_, _, dtype, *_) in tensors.items():
        if is_float(dtype):
            kind, element = "REAL", TYPE_NAMES[dtype]
        else:
            kind = "TRUTH" if dtype == BOOL else "WHOLE"
            element = ("" if dtype.kind == "i" else "u") + WHOLE_NAMES[dtype.itemsize]
        defines |= {f"{name}_KIND": kind, f"{name}_TYPE": element}
    return defines


def _neutral(function: str, dtype: DType) -> float:
    if is_float(dtype):
        low, high = -math.inf, math.inf
    else:
        low, high = (0, 1) if dtype == BOOL else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return {"add": 0, "multiply": 1, "maximum": low, "minimum": high}[function]
