"""The tables from ONNX operators, by domain and name, to the builder's nodes."""

from __future__ import annotations

from tilework.onnx import folding
from tilework.onnx.call import Converter, OperatorId, Table
from tilework.onnx.converters import (
    control_flow,
    elementwise,
    indexing,
    matrix,
    movement,
    normalization,
    quantization,
    recurrent,
    reduction,
    sampling,
    windows,
)


def by_operator(*tables: Table) -> dict[OperatorId, Converter]:
    return {
        OperatorId("", key) if isinstance(key, str) else OperatorId(*key): converter
        for table in tables
        for key, converter in table.items()
    }


BY_KIND: dict[str, Table] = {
    "Matrices": matrix.CONVERTERS,
    "Convolution and pooling": windows.CONVERTERS,
    "Recurrent layers": recurrent.CONVERTERS,
    "Element-wise": elementwise.CONVERTERS,
    "Normalisation": normalization.CONVERTERS,
    "Reduction": reduction.CONVERTERS,
    "Movement": movement.CONVERTERS,
    "Indices": indexing.CONVERTERS,
    "Quantisation": quantization.CONVERTERS,
    "Resizing and detection": sampling.CONVERTERS,
}
CONVERTERS = by_operator(*BY_KIND.values())
CONTROL_FLOW = by_operator(control_flow.CONVERTERS)
FOLDING = by_operator(folding.RULES)  # Tried first.
