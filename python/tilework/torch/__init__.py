"""PyTorch's modules as graphs. PyTorch loads only when one is read."""

from __future__ import annotations

from typing import Any

from tilework.graph.builder import Graph
from tilework.onnx import from_onnx


def from_torch(module: Any, example_inputs: Any, dynamic_shapes: Any = None) -> Graph:
    """Traces a module on a tensor, a tuple of arguments or a mapping of keywords.

    `dynamic_shapes` is as for `torch.export`. The graph has a copy of the weights, and its inputs
    have the names of the module's parameters.
    """
    from tilework.torch.export import exported

    return from_onnx(exported(module, example_inputs, dynamic_shapes))
