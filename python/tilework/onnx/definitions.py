"""What ONNX says of a node: its schema, its attributes, and the function that may define it."""

from __future__ import annotations

import copy
import functools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import onnx

from tilework.errors import ModelError, UnsupportedError
from tilework.graph.weights import read
from tilework.onnx.call import OperatorId
from tilework.onnx.order import subgraphs
from tilework.onnx.scope import Attributes, Opsets
from tilework.onnx.sequences import AnyValue, Listed, Stacked
from tilework.onnx.tensors import read_sparse, read_tensor

OLDEST_OPSET = 7
STANDARD_DOMAINS = ("", "ai.onnx")


def operator_of(node: onnx.NodeProto) -> OperatorId:
    return OperatorId("" if node.domain in STANDARD_DOMAINS else node.domain, node.op_type)


def opsets_of(imports: Sequence[onnx.OperatorSetIdProto], outer: Opsets) -> Opsets:
    standard = (o.version for o in imports if o.domain in STANDARD_DOMAINS)
    opset = max(standard, default=outer.get("", 0))
    newest = onnx.defs.onnx_opset_version()
    if not OLDEST_OPSET <= opset <= newest:
        raise UnsupportedError(f"expected an opset from {OLDEST_OPSET} to {newest}, got {opset}")
    return {**outer, **{o.domain: o.version for o in imports}, "": opset}


def bound(node: onnx.NodeProto, outer: Attributes) -> onnx.NodeProto:
    """A node of a function, with the attributes that it takes from the call filled in."""
    if not any(attribute.ref_attr_name for attribute in node.attribute):
        return node
    filled = onnx.NodeProto(
        op_type=node.op_type,
        domain=node.domain,
        overload=node.overload,
        input=node.input,
        output=node.output,
    )
    for attribute in node.attribute:
        source = outer.get(attribute.ref_attr_name) if attribute.ref_attr_name else attribute
        if source is not None:
            filled.attribute.append(source)
            filled.attribute[-1].name = attribute.name
    return filled


@functools.lru_cache(maxsize=1024)
def defining_opset(op_type: str, opset: int) -> int:
    """Optimisers write some operators into models that are older than their first definition."""
    later = range(opset, onnx.defs.onnx_opset_version() + 1)
    return next((version for version in later if onnx.defs.has(op_type, version)), opset)


def version_and_attributes(node: onnx.NodeProto, opsets: Opsets) -> tuple[int, Attributes]:
    """Only ONNX's own operators have a schema, which checks the node and supplies defaults."""
    if node.domain not in STANDARD_DOMAINS:
        if node.domain not in opsets:
            raise ModelError(f"the model imports no opset of the domain {node.domain!r}")
        return opsets[node.domain], with_defaults(node, ())
    if _schema(node.op_type, defining_opset(node.op_type, opsets[""])) is None:
        return opsets[""], with_defaults(node, ())  # ONNX Runtime has put one into this domain.
    schema = _checked_schema(node, opsets[""])
    return schema.version, {
        name: attribute
        for name, attribute in with_defaults(node, schema.defaults).items()
        if name not in schema.optional_lists or attribute.ints or attribute.type != attribute.INTS
    }


class _Schema(NamedTuple):
    version: int
    is_deprecated: bool
    defaults: Sequence[onnx.AttributeProto]
    optional_lists: frozenset[str]  # For these, an empty list means what no list does.


@functools.lru_cache(maxsize=1024)
def _schema(op_type: str, opset: int) -> _Schema | None:
    if not onnx.defs.has(op_type, opset):
        return None
    schema = onnx.defs.get_schema(op_type, opset)
    specs = schema.attributes
    defaults = {name: spec.default_value for name, spec in specs.items() if spec.default_value.type}
    optional = {name for name, spec in specs.items() if not spec.required} - defaults.keys()
    lists = frozenset(() if op_type == "Constant" else optional)
    return _Schema(schema.since_version, schema.deprecated, list(defaults.values()), lists)


def _checked_schema(node: onnx.NodeProto, opset: int) -> _Schema:
    opset = defining_opset(node.op_type, opset)
    if (schema := _schema(node.op_type, opset)) and schema.is_deprecated:
        return schema  # The checker refuses those, but exporters wrote them.
    if schema and any(True for _ in subgraphs(node)):
        return schema  # The checker would miss the names of the outer scope.
    if node.domain:  # The checker knows the standard domain only by its empty name.
        node = copy.copy(node)
        node.domain = ""
    context = onnx.checker.C.CheckerContext()
    context.ir_version = onnx.IR_VERSION
    context.opset_imports = dict.fromkeys(STANDARD_DOMAINS, opset)
    try:
        onnx.checker.check_node(node, context)
    except onnx.checker.ValidationError as error:
        raise ModelError(str(error).splitlines()[0]) from error
    except UnicodeDecodeError as error:  # Of the checker's own message.
        raise ModelError("it is faulty, and has a name that is not UTF-8") from error
    assert schema is not None
    return schema


def with_defaults(node: onnx.NodeProto, defaults: Iterable[onnx.AttributeProto]) -> Attributes:
    return {a.name: a for a in (*defaults, *node.attribute) if a.type}


def attribute_value(attribute: onnx.AttributeProto) -> Any:
    value = onnx.helper.get_attribute_value(attribute)
    if isinstance(value, onnx.TensorProto):
        return read_tensor(value)
    if isinstance(value, onnx.SparseTensorProto):
        return read(read_sparse(value))
    if attribute.type == attribute.STRINGS:
        return [text.decode(errors="replace") for text in value]
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def is_function(operator: OperatorId, opset: int) -> bool:
    if operator.domain:
        return False
    opset = defining_opset(operator.name, opset)
    if not onnx.defs.has(operator.name, opset):
        return False
    schema: Any = onnx.defs.get_schema(operator.name, opset)
    return bool(schema.has_function or schema.has_context_dependent_function)


def function_body(
    node: onnx.NodeProto, opset: int, inputs: Sequence[AnyValue | None]
) -> onnx.FunctionProto:
    """Some bodies are written in a later opset than their operator, and some for each call."""
    schema: Any = onnx.defs.get_schema(node.op_type, defining_opset(node.op_type, opset))

    def nearest(versions: Sequence[int]) -> int:
        return max((version for version in versions if version <= opset), default=min(versions))

    if schema.has_function:
        body = schema.get_function_with_opset_version(nearest(schema.function_opset_versions))
    else:
        version = nearest(schema.context_dependent_function_opset_versions)
        types = [_type_of(value).SerializeToString() for value in inputs]
        try:
            body = schema.get_context_dependent_function_with_opset_version(
                version, node.SerializeToString(), types
            )
        except (RuntimeError, ValueError, IndexError) as error:
            raise ModelError(f"ONNX cannot expand it: {error}") from error
    if not body:
        raise UnsupportedError("ONNX does not define it for these inputs and attributes")
    return onnx.FunctionProto.FromString(body)


def _type_of(value: AnyValue | None) -> onnx.TypeProto:
    if value is None:
        return onnx.TypeProto()
    element = onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
    if isinstance(value, (Listed, Stacked)):
        item = onnx.helper.make_tensor_type_proto(element, None)
        return onnx.helper.make_sequence_type_proto(item)
    shape = [size if isinstance(size, int) else None for size in value.shape]
    return onnx.helper.make_tensor_type_proto(element, shape)


def without(nodes: Sequence[onnx.NodeProto], absent: set[str]) -> Sequence[onnx.NodeProto]:
    """The nodes of a function whose call leaves those optional inputs out."""
    copies = onnx.GraphProto(node=nodes).node
    for node in copies:
        node.input[:] = ["" if name in absent else name for name in node.input]
    return copies
