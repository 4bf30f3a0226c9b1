"""Hints: where and how a node should run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypedDict

from numpy.typing import DTypeLike

from tilework.errors import UnsupportedError
from tilework.graph import arguments
from tilework.graph.dtypes import FLOATS, DType, tensor_dtype
from tilework.graph.quantization import Quantization

CONV_METHODS = ("auto", "gemm", "direct", "winograd")


class NodeOptions(TypedDict, total=False):
    """The keywords that every builder method takes."""

    name: str | None
    target: str | None
    conv_method: str | None
    fast_math: bool | None
    precision: DTypeLike | None
    quantization: Quantization | None  # Of the result, if an operand is quantised.


@dataclass(frozen=True)
class Hints:
    """None is unset."""

    target: str | None = None
    conv_method: str | None = None
    fast_math: bool | None = None
    precision: str | None = None

    def __post_init__(self) -> None:
        if self.target is not None:
            arguments.text(self.target, "target")
        if self.conv_method is not None:
            arguments.choice(self.conv_method, "conv_method", CONV_METHODS)
        if self.fast_math is not None:
            object.__setattr__(self, "fast_math", arguments.flag(self.fast_math, "fast_math"))
        if self.precision is not None:
            object.__setattr__(self, "precision", read_precision(self.precision).name)

    @classmethod
    def read(cls, options: Mapping[str, Any]) -> Hints:
        return cls(*map(options.get, cls.__dataclass_fields__))

    def over(self, fallback: Hints) -> Hints:
        """These hints, with the unset ones filled in."""
        return Hints(
            self.target or fallback.target,
            self.conv_method or fallback.conv_method,
            fallback.fast_math if self.fast_math is None else self.fast_math,
            self.precision or fallback.precision,
        )


def read_precision(precision: DTypeLike) -> DType:
    if (dtype := tensor_dtype(precision)) not in FLOATS:
        raise UnsupportedError(f"expected float32 or float16 for precision, got {dtype}")
    return dtype
