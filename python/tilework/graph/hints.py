"""Hints: where and how a node should run."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypedDict

from tilework.graph import arguments
from tilework.graph.quantization import Quantization

CONV_METHODS = ("auto", "gemm", "direct", "winograd")


class NodeOptions(TypedDict, total=False):
    """The keywords that every builder method takes."""

    name: str | None
    target: str | None
    conv_method: str | None
    fast_math: bool | None
    quantization: Quantization | None  # Of the result, if an operand is quantised.


@dataclass(frozen=True)
class Hints:
    """None is unset."""

    target: str | None = None
    conv_method: str | None = None
    fast_math: bool | None = None

    def __post_init__(self) -> None:
        if self.target is not None:
            arguments.text(self.target, "target")
        if self.conv_method is not None:
            arguments.choice(self.conv_method, "conv_method", CONV_METHODS)
        if self.fast_math is not None:
            object.__setattr__(self, "fast_math", arguments.flag(self.fast_math, "fast_math"))

    def over(self, fallback: Hints) -> Hints:
        """These hints, with the unset ones filled in."""
        return Hints(
            self.target or fallback.target,
            self.conv_method or fallback.conv_method,
            fallback.fast_math if self.fast_math is None else self.fast_math,
        )
