"""Walks an ONNX graph and hands each node to its converter."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx

from tilework.errors import ModelError, UnsupportedError, concerning
from tilework.graph.builder import Graph
from tilework.graph.dtypes import FLOAT16, FLOAT32, is_float
from tilework.graph.tensor import Tensor
from tilework.graph.weights import holding
from tilework.onnx.call import Call, Operand
from tilework.onnx.converters import CONVERTERS
from tilework.onnx.known_values import FOLDERS
from tilework.onnx.reader import element_type, read_tensor

_OLDEST_OPSET = 7
_STANDARD_DOMAINS = ("", "ai.onnx")


def import_model(model: onnx.ModelProto) -> Graph:
    _require_supported(model.graph)
    importer = _Importer(_standard_opset(model))
    graph = importer.graph
    graph.metadata.update((entry.key, entry.value) for entry in model.metadata_props)
    for initializer in model.graph.initializer:
        importer.values[initializer.name] = read_tensor(initializer)
    for info in model.graph.input:
        if info.name not in importer.values:
            importer.add_input(info)
    for node in model.graph.node:
        name = graph._free_name(
            node.name or next(iter(node.output), "") or node.op_type, graph.nodes
        )
        with concerning(f"ONNX node {name!r} ({node.op_type})"):
            importer.add_node(node, name)
    for info in model.graph.output:
        with concerning(f"output {info.name!r}"):
            tensor = importer.tensor(info.name)
        graph.output(info.name, tensor)
    return graph


def _require_supported(graph: onnx.GraphProto) -> None:
    missing = Counter(
        node.op_type if node.domain in _STANDARD_DOMAINS else f"{node.domain}.{node.op_type}"
        for node in graph.node
    )
    listed = [f"{op} ({n})" for op, n in sorted(missing.items()) if op not in CONVERTERS | FOLDERS]
    if listed:
        raise UnsupportedError(f"the model uses unsupported ONNX operators: {', '.join(listed)}")


def _standard_opset(model: onnx.ModelProto) -> int:
    opset = max((o.version for o in model.opset_import if o.domain in _STANDARD_DOMAINS), default=0)
    newest = onnx.defs.onnx_opset_version()
    if not _OLDEST_OPSET <= opset <= newest:
        raise UnsupportedError(f"expected an opset from {_OLDEST_OPSET} to {newest}, got {opset}")
    return int(opset)


class _Importer:
    def __init__(self, opset: int) -> None:
        self.graph = Graph()
        self.values: dict[str, Operand] = {}
        self._opset = opset
        self._constants: dict[str, Tensor] = {}
        self._omitted: dict[str, str] = {}  # Optional outputs that converters lack, by operator.

    def add_input(self, info: onnx.ValueInfoProto) -> None:
        declared = info.type.tensor_type
        with concerning(f"input {info.name!r}"):
            if not declared.HasField("shape"):
                raise UnsupportedError("expected a tensor of known rank")
            dtype = element_type(declared.elem_type)
        # Some exporters write a dynamic size as -1, or name every one "?".
        shape = [
            dim.dim_value
            if dim.HasField("dim_value") and dim.dim_value >= 0
            else (dim.dim_param if dim.dim_param not in ("", "?") else None)
            for dim in declared.shape.dim
        ]
        self.values[info.name] = self.graph.input(info.name, shape, dtype)

    def add_node(self, node: onnx.NodeProto, name: str) -> None:
        version, attributes = self._definition(node)
        inputs = [self._value(source) if source else None for source in node.input]
        call = Call(
            self.graph,
            name,
            version,
            inputs,
            len(node.output),
            attributes,
            lambda port: self.tensor(node.input[port]),
        )
        convert = CONVERTERS.get(node.op_type)
        fold = FOLDERS.get(node.op_type)
        try:
            results: Operand | Sequence[Operand] | None = fold(call) if fold else None
            if results is None and convert:
                results = convert(call)
        except (ValueError, IndexError, KeyError, TypeError, OverflowError) as error:
            raise ModelError(f"its inputs or attributes are faulty: {error}") from error
        if results is None:
            raise UnsupportedError("it is supported only on constants and shapes")

        produced = [results] if isinstance(results, (Tensor, np.ndarray)) else list(results)
        self._omitted.update(dict.fromkeys(node.output[len(produced) :], node.op_type))
        for output, value in zip(node.output, produced, strict=False):
            if output in self.values:
                raise ModelError(f"the tensor {output!r} is made twice")
            if output:
                self.values[output] = value
                if isinstance(value, Tensor):
                    self.graph._rename(value, output)

    def tensor(self, name: str) -> Tensor:
        value = self._value(name)
        if isinstance(value, Tensor):
            return value
        if name not in self._constants:
            if not is_float(value.dtype):
                raise UnsupportedError(f"expected a float tensor, but {name!r} holds integers")
            # The array is the importer's own, so it needs no copy.
            constant = self.graph.constant(
                holding(value) if value.dtype in (FLOAT32, FLOAT16) else value
            )
            self.graph._rename(constant, name)
            self._constants[name] = constant
        return self._constants[name]

    def _value(self, name: str) -> Operand:
        if name in self._omitted:
            raise UnsupportedError(f"{name!r} is an unsupported output of {self._omitted[name]}")
        if name not in self.values:
            raise ModelError(f"nothing earlier makes {name!r}: it is missing, or there is a cycle")
        return self.values[name]

    def _definition(self, node: onnx.NodeProto) -> tuple[int, dict[str, Any]]:
        """Checks the node against its operator's schema, and fills in the default attributes."""
        context = onnx.checker.C.CheckerContext()
        context.ir_version = onnx.IR_VERSION
        context.opset_imports = {"": self._opset, "ai.onnx": self._opset}
        try:
            onnx.checker.check_node(node, context)
        except onnx.checker.ValidationError as error:
            raise ModelError(str(error).splitlines()[0]) from error
        schema = onnx.defs.get_schema(node.op_type, self._opset)
        defaults = (spec.default_value for spec in schema.attributes.values())
        attributes = {a.name: _attribute(a) for a in (*defaults, *node.attribute) if a.type}
        return schema.since_version, attributes


def _attribute(attribute: onnx.AttributeProto) -> Any:
    value = onnx.helper.get_attribute_value(attribute)
    if isinstance(value, onnx.TensorProto):
        return read_tensor(value)
    return value.decode(errors="replace") if isinstance(value, bytes) else value
