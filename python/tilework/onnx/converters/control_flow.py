"""Converters of the operators that have subgraphs."""

from __future__ import annotations

from collections.abc import Sequence

import onnx

from tilework.errors import ModelError
from tilework.onnx.call import Call, Table
from tilework.onnx.known import OnnxValue


def _if(call: Call) -> Sequence[OnnxValue]:
    condition = call.constant(0, "the condition")
    branch = call.attributes.get("then_branch" if condition.all() else "else_branch")
    if condition.size != 1 or not isinstance(branch, onnx.GraphProto):
        raise ModelError("expected one condition and two branches")
    return call.inline(branch)


CONVERTERS: Table = {
    "If": _if,
}
