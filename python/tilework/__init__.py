"""Tilework runs trained neural networks fast, from Python."""

from tilework import ops, text
from tilework.errors import (
    DeviceError,
    InputError,
    ModelError,
    RunTimeoutError,
    TileworkError,
    UnsupportedError,
)
from tilework.graph.builder import Graph
from tilework.graph.node import Node
from tilework.graph.quantization import Quantization
from tilework.graph.tensor import Tensor
from tilework.graph.weights import Lazy
from tilework.onnx import from_onnx
from tilework.runtime.accuracy import check
from tilework.runtime.compiler import compile
from tilework.runtime.context import Context
from tilework.runtime.model import Model
from tilework.version import VERSION

__version__ = VERSION

__all__ = [
    "Context",
    "DeviceError",
    "Graph",
    "InputError",
    "Lazy",
    "Model",
    "ModelError",
    "Node",
    "Quantization",
    "RunTimeoutError",
    "Tensor",
    "TileworkError",
    "UnsupportedError",
    "check",
    "compile",
    "from_onnx",
    "ops",
    "text",
]
