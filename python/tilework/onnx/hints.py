"""A node's hints as its metadata: "tilework.fast_math", or "tilework.inherited.target"."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import onnx

from tilework.graph.hints import Hints
from tilework.graph.node import NodeDef

_PREFIXES = "tilework.", "tilework.inherited."
_TRUTHS = {"True": True, "False": False}


def entries(node: NodeDef) -> Iterator[onnx.StringStringEntryProto]:
    for prefix, hints in zip(_PREFIXES, (node.explicit, node.inherited), strict=True):
        for name, value in asdict(hints).items():
            if value is not None:
                yield onnx.StringStringEntryProto(key=prefix + name, value=str(value))


def read(node: onnx.NodeProto) -> list[dict[str, Any]]:
    """Its own, and those that it inherited."""
    found = {entry.key: _TRUTHS.get(entry.value, entry.value) for entry in node.metadata_props}
    names = Hints.__dataclass_fields__ if found else ()
    return [{x: found[prefix + x] for x in names if prefix + x in found} for prefix in _PREFIXES]
