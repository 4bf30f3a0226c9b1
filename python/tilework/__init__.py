"""Tilework runs trained neural networks fast, from Python."""

import importlib
from typing import TYPE_CHECKING

from tilework.errors import (
    DeviceError,
    InputError,
    ModelError,
    RunTimeoutError,
    TileworkError,
    UnsupportedError,
)
from tilework.version import VERSION

# The rest loads on first use, so that a model from the cache does not wait for the compiler.
_MODULES = {
    "Context": "runtime.context",
    "Graph": "graph.builder",
    "Lazy": "graph.weights",
    "Model": "runtime.model",
    "Node": "graph.node",
    "Quantization": "graph.quantization",
    "Tensor": "graph.tensor",
    "check": "runtime.accuracy",
    "compile": "runtime.compile",
    "from_onnx": "onnx",
    "from_torch": "torch",
    "to_onnx": "onnx",
}

if TYPE_CHECKING:
    from tilework import ops, text
    from tilework.graph.builder import Graph
    from tilework.graph.node import Node
    from tilework.graph.quantization import Quantization
    from tilework.graph.tensor import Tensor
    from tilework.graph.weights import Lazy
    from tilework.onnx import from_onnx, to_onnx
    from tilework.runtime.accuracy import check
    from tilework.runtime.compile import compile
    from tilework.runtime.context import Context
    from tilework.runtime.model import Model
    from tilework.torch import from_torch
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'tilework' has no attribute {name!r}")
        module = importlib.import_module(f"tilework.{_MODULES.get(name, name)}")
        return globals().setdefault(name, getattr(module, name) if name in _MODULES else module)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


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
    "from_torch",
    "ops",
    "text",
    "to_onnx",
]
