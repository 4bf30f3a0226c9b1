"""Prints the relative L2 error of one layer against float64, in every mode that this CPU runs.

The layer has 64 channels in and out and 28x28 pixels; its input and weights are normal.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any
from unittest.mock import patch

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import tilework as tw
from tilework.backends.cpu import conv_methods


def every_way(graph: tw.Graph, **options: Any) -> list[tw.Model]:
    """A model for each way that the factory could run the graph's one convolution."""
    models: list[tw.Model] = []
    offered = [1]

    def next_way(step: object, machine: object, ways: Sequence[object]) -> object:
        offered[0] = len(ways)
        return ways[len(models)]

    with patch.object(conv_methods, "cheapest", next_way):
        while len(models) < offered[0]:
            models.append(tw.compile(graph, fast_math=True, **options))
    return models


def main() -> None:
    rng = np.random.default_rng(0)
    errors: dict[str, float] = {}
    for rows, columns in ((2, 2), (3, 3), (5, 5), (7, 7), (1, 7), (1, 3)):
        x = rng.standard_normal((1, 64, 27 + rows, 27 + columns), np.float32)
        w = rng.standard_normal((64, 64, rows, columns), np.float32) / np.float32(8 * columns)
        windows = sliding_window_view(x.astype(np.float64), (rows, columns), axis=(2, 3))
        expected = np.einsum("nchwij,ocij->nohw", windows, w.astype(np.float64), optimize=True)
        graph = tw.Graph()
        graph.output("y", graph.conv2d(graph.input("x", x.shape), w))
        for model in every_way(graph) + every_way(graph, precision="float16"):
            [kernel] = [row.kernel for row in model.explain() if row.nodes]
            error = np.linalg.norm(model(x) - expected) / np.linalg.norm(expected)
            errors.setdefault(kernel, float(error))
    for kernel in sorted(errors):
        print(f"{kernel:50} {errors[kernel]:.1e}")


if __name__ == "__main__":
    main()
