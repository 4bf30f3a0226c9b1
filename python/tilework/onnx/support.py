"""Refuses a model before any work is done on it: for its operators, or for its size."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import onnx

from tilework.errors import ModelError, UnsupportedError
from tilework.graph.arguments import MAX_NODES
from tilework.onnx import definitions
from tilework.onnx.converters import CONVERTERS, FOLDING
from tilework.onnx.order import live_and_dead, subgraphs
from tilework.onnx.scope import checked_depth, require_text

FunctionId: TypeAlias = tuple[str, str, str]  # Its domain, name and overload.
Functions: TypeAlias = Mapping[FunctionId, onnx.FunctionProto]


def callee(node: onnx.NodeProto) -> FunctionId:
    return node.domain, node.op_type, node.overload


def shown(op: str) -> str:
    return op if re.fullmatch(r"[\w.]+", op, re.ASCII) else repr(op)


def with_called(nodes: Sequence[onnx.NodeProto], functions: Functions) -> list[onnx.NodeProto]:
    """And those that matter in each function that they call, and in each loop."""
    found, uncalled = list(nodes), dict(functions)
    for node in found:
        for body in subgraphs(node) if node.op_type != "If" else ():  # A branch may be settled.
            found += live_and_dead(body.node, (y.name for y in body.output))[0]
        if function := uncalled.pop(callee(node), None):
            found += live_and_dead(function.node, function.output)[0]
    return found


def require_supported(nodes: Sequence[onnx.NodeProto], functions: Functions, opset: int) -> None:
    for node in nodes:
        require_text(node.op_type, node.domain, node.name, *node.output)
    missing = Counter(
        str(operator)
        for node in nodes
        if callee(node) not in functions
        and (operator := definitions.operator_of(node)) not in CONVERTERS
        and operator not in FOLDING
        and not definitions.is_function(operator, opset)
    )
    if missing:
        listed = ", ".join(f"{shown(op)} ({count})" for op, count in sorted(missing.items()))
        raise UnsupportedError(f"the model uses unsupported ONNX operators: {listed}")


def require_few_nodes(nodes: Iterable[onnx.NodeProto], functions: Functions) -> None:
    """With local functions expanded, and every subgraph."""
    counts: dict[FunctionId, int] = {}

    def count(nodes: Iterable[onnx.NodeProto], depth: int) -> int:
        checked_depth(depth)
        total = 0
        for node in nodes:
            if (key := callee(node)) in functions and key not in counts:
                counts[key] = count(functions[key].node, depth + 1)
            inner = sum(count(graph.node, depth + 1) for graph in subgraphs(node))
            total += 1 + counts.get(key, 0) + inner
        return total

    if (total := count(nodes, 0)) > MAX_NODES:
        raise ModelError(f"expected at most {MAX_NODES} nodes, got {total} with functions expanded")
