"""Operations: their attributes, validation and shape rules."""

from tilework.graph.nodes.convolution import Conv, ConvTranspose
from tilework.graph.nodes.elementwise import Activation, BatchNorm, Binary, Cast
from tilework.graph.nodes.matrix import FullyConnected, Gemm, MatMul
from tilework.graph.nodes.movement import (
    CheckShape,
    Concat,
    Pad,
    Reshape,
    Slice,
    Span,
    Split,
    Transfer,
    Transpose,
)
from tilework.graph.nodes.op import Op
from tilework.graph.nodes.reduction import Pool, Reduce, Softmax
from tilework.graph.nodes.window import Window

__all__ = [
    "Activation",
    "BatchNorm",
    "Binary",
    "Cast",
    "CheckShape",
    "Concat",
    "Conv",
    "ConvTranspose",
    "FullyConnected",
    "Gemm",
    "MatMul",
    "Op",
    "Pad",
    "Pool",
    "Reduce",
    "Reshape",
    "Slice",
    "Softmax",
    "Span",
    "Split",
    "Transfer",
    "Transpose",
    "Window",
]
