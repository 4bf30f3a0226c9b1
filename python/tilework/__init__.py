"""Tilework runs trained neural networks fast, from Python."""

from tilework import ops
from tilework.errors import DeviceError, InputError, ModelError, TileworkError, UnsupportedError
from tilework.graph.builder import Graph
from tilework.graph.node import Node
from tilework.graph.quantization import Quantization
from tilework.graph.tensor import Tensor
from tilework.graph.weights import Lazy
from tilework.onnx import from_onnx
from tilework.runtime.compiler import compile
from tilework.runtime.model import Model

__version__ = "0.1.0"

__all__ = [
    "DeviceError",
    "Graph",
    "InputError",
    "Lazy",
    "Model",
    "ModelError",
    "Node",
    "Quantization",
    "Tensor",
    "TileworkError",
    "UnsupportedError",
    "compile",
    "from_onnx",
    "ops",
]
