"""Writes a graph as an ONNX file."""

from __future__ import annotations

from pathlib import Path

import onnx

from tilework.errors import ModelError, UnsupportedError, concerning
from tilework.files import replacing
from tilework.graph.core import Core
from tilework.graph.node import NodeDef
from tilework.graph.tensor import Tensor
from tilework.onnx.export import elementwise, matrix, movement, reduction, sampling
from tilework.onnx.export.writer import Table, Writer
from tilework.version import VERSION

OPSET, _IR_VERSION = 21, 10
_LARGEST_MESSAGE = 2**31 - 2**26  # Protobuf's limit, less room for the nodes.
_FAMILIES = elementwise, matrix, movement, reduction, sampling
_EXPORTERS: Table = {op: export for family in _FAMILIES for op, export in family.EXPORTERS.items()}


def save(core: Core, path: Path) -> None:
    """A file is replaced whole or not at all. Weights past 2 GB lie beside it."""
    model = _model_of(core)
    is_large = sum(x.ByteSize() for x in model.graph.initializer) > _LARGEST_MESSAGE
    try:
        with replacing(path) as draft:
            data = f"{draft.name}.data"
            onnx.save(model, draft, "protobuf", save_as_external_data=is_large, location=data)
    except OSError as error:
        raise ModelError(f"cannot write {str(path)!r}: {error.strerror}") from error


def _model_of(core: Core) -> onnx.ModelProto:
    if not core.outputs:
        raise ModelError("expected at least one output; declare one with `Graph.output`")
    if core.assumptions or (core.origin and core.origin.awaits):
        raise UnsupportedError("the imported graph holds only for some inputs; keep its own file")
    writer = Writer(core)
    for node in _needed(core):
        with concerning(f"{node.op.kind} {node.name!r}"):
            if type(node.op) not in _EXPORTERS:
                raise UnsupportedError("only the builder's layers can be written")
            writer.add_node(node, _EXPORTERS[type(node.op)])
    opsets = [onnx.helper.make_opsetid("", OPSET)]
    model = onnx.ModelProto(ir_version=_IR_VERSION, opset_import=opsets)
    model.producer_name, model.producer_version = "tilework", VERSION
    writer.finish(model.graph)
    onnx.helper.set_model_props(model, {str(k): str(v) for k, v in core.metadata.items()})
    return model


def _needed(core: Core) -> list[NodeDef]:
    wanted: set[Tensor] = set(core.outputs.values())
    found = []
    for node in reversed(core.nodes.values()):
        if node.op.new_sizes or not wanted.isdisjoint(node.outputs):
            wanted.update(node.inputs)
            found.append(node)
    return found[::-1]
