"""What a variant of an imported graph is made for. See `recipe.py`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from tilework.graph.dims import Shape


@dataclass(frozen=True)
class Facts:
    """What is known of a call."""

    shapes: Mapping[str, Shape] = field(default_factory=dict)  # By input, optional ones included.
    sizes: Mapping[str, int] = field(default_factory=dict)  # Those that depend on values.
    bound: frozenset[str] = frozenset()  # Names that stand for one size, whatever the shapes.
