"""The table from ONNX operators to the builder's nodes."""

from __future__ import annotations

from tilework.onnx.call import Converter
from tilework.onnx.converters import (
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

BY_KIND: dict[str, dict[str, Converter]] = {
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
CONVERTERS = {op: converter for table in BY_KIND.values() for op, converter in table.items()}
