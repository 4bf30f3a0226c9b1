"""The tables from ONNX operators, by domain and name, to the builder's nodes."""

from __future__ import annotations

from tilework.onnx import folding
from tilework.onnx.call import Converter, OperatorId, Table
from tilework.onnx.converters import (
    branches,
    determinant,
    elementwise,
    indexing,
    loops,
    matrix,
    microsoft,
    movement,
    normalization,
    quantization,
    random,
    recurrent,
    reduction,
    rotary,
    sampling,
    sequences,
    sliding,
    spectra,
    unique,
    windows,
)


def by_operator(*tables: Table) -> dict[OperatorId, Converter]:
    return {
        OperatorId("", key) if isinstance(key, str) else OperatorId(*key): converter
        for table in tables
        for key, converter in table.items()
    }


BY_KIND: dict[str, Table] = {
    "Matrices": matrix.CONVERTERS | determinant.CONVERTERS | rotary.CONVERTERS,
    "Convolution and pooling": windows.CONVERTERS,
    "Recurrent layers": recurrent.CONVERTERS,
    "Element-wise": elementwise.CONVERTERS,
    "Normalisation": normalization.CONVERTERS,
    "Reduction": reduction.CONVERTERS,
    "Movement": movement.CONVERTERS,
    "Indices": indexing.CONVERTERS | unique.CONVERTERS,
    "Quantisation": quantization.CONVERTERS,
    "Resizing and detection": sampling.CONVERTERS,
    "Spectra": spectra.CONVERTERS,
    "Random numbers": random.CONVERTERS,
    "Control flow": branches.CONVERTERS | loops.CONVERTERS,
    "Sequences": sequences.CONVERTERS,
    "ONNX Runtime's own": microsoft.CONVERTERS,
}
CONVERTERS = by_operator(*BY_KIND.values())
# These are tried first, in this order. The nodes that an inlined subgraph adds keep their names.
INLINING = by_operator(branches.SETTLED, sequences.SETTLED)
FOLDING = by_operator(folding.RULES)
IN_LOOPS = by_operator(sliding.RULES)
