"""Operations: their attributes, validation and shape rules."""

from tilework.graph.nodes.convolution import Conv, ConvTranspose
from tilework.graph.nodes.elementwise import Activation, BatchNorm, Binary, Cast, Map
from tilework.graph.nodes.indexing import Gather, Indexing, NonZero, Range, ReadSizes, Scatter, TopK
from tilework.graph.nodes.matrix import Attention, FullyConnected, Gemm, MatMul
from tilework.graph.nodes.movement import (
    CheckShape,
    Concat,
    Expand,
    Pad,
    Reshape,
    Slice,
    Span,
    Split,
    Transfer,
    Transpose,
)
from tilework.graph.nodes.op import Op, Role
from tilework.graph.nodes.quantization import (
    ChooseQuantization,
    Dequantize,
    IntegerProduct,
    Quantize,
    Reinterpret,
)
from tilework.graph.nodes.recurrent import Recurrent
from tilework.graph.nodes.reduction import Accumulate, Normalize, Pool, Reduce, Softmax
from tilework.graph.nodes.sampling import Interpolation, Resample, ResizeTaps, RoiAlign, Suppression
from tilework.graph.nodes.window import Window

__all__ = [
    "Accumulate",
    "Activation",
    "Attention",
    "BatchNorm",
    "Binary",
    "Cast",
    "CheckShape",
    "ChooseQuantization",
    "Concat",
    "Conv",
    "ConvTranspose",
    "Dequantize",
    "Expand",
    "FullyConnected",
    "Gather",
    "Gemm",
    "Indexing",
    "IntegerProduct",
    "Interpolation",
    "Map",
    "MatMul",
    "NonZero",
    "Normalize",
    "Op",
    "Pad",
    "Pool",
    "Quantize",
    "Range",
    "ReadSizes",
    "Recurrent",
    "Reduce",
    "Reinterpret",
    "Resample",
    "Reshape",
    "ResizeTaps",
    "RoiAlign",
    "Role",
    "Scatter",
    "Slice",
    "Softmax",
    "Span",
    "Split",
    "Suppression",
    "TopK",
    "Transfer",
    "Transpose",
    "Window",
]
