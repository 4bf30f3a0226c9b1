"""The edges of a graph."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from numpy.typing import ArrayLike

from tilework.graph.dims import Shape
from tilework.graph.dtypes import DType
from tilework.graph.quantization import Quantization
from tilework.graph.weights import Lazy

if TYPE_CHECKING:
    from tilework.graph.builder import Graph


@dataclass(frozen=True)
class TensorInfo:
    """An input or output of a compiled model."""

    name: str
    shape: Shape
    dtype: DType
    quantization: Quantization | None = None


class Tensor:
    """An input, a constant or the result of a node. Supports `+ - * / @`."""

    __array_ufunc__ = None  # Makes `array * tensor` come here.

    def __init__(
        self, graph: Graph, name: str, shape: Shape, dtype: DType, data: Lazy | None = None
    ) -> None:
        self._graph = graph
        self._name = name
        self._shape = shape
        self._dtype = dtype
        self._data = data
        self._quantization: Quantization | None = None

    @property
    def name(self) -> str:
        return self._name

    @property
    def shape(self) -> Shape:
        return self._shape

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def quantization(self) -> Quantization | None:
        """If it has one, layers work on the real numbers that its integers stand for."""
        return self._quantization

    @property
    def ndim(self) -> int:
        return len(self._shape)

    def _placed(self) -> Tensor:
        """The tensor that stands for this one in the graph."""
        return self

    def _info(self, name: str) -> TensorInfo:
        return TensorInfo(name, self.shape, self.dtype, self.quantization)

    def __repr__(self) -> str:
        return f"Tensor({self.name!r}, {self.shape}, {self.dtype.name!r})"

    def __add__(self, other: Operand) -> Tensor:
        return self._graph.add(self, other)

    def __radd__(self, other: Operand) -> Tensor:
        return self._graph.add(other, self)

    def __sub__(self, other: Operand) -> Tensor:
        return self._graph.sub(self, other)

    def __rsub__(self, other: Operand) -> Tensor:
        return self._graph.sub(other, self)

    def __mul__(self, other: Operand) -> Tensor:
        return self._graph.mul(self, other)

    def __rmul__(self, other: Operand) -> Tensor:
        return self._graph.mul(other, self)

    def __truediv__(self, other: Operand) -> Tensor:
        return self._graph.div(self, other)

    def __rtruediv__(self, other: Operand) -> Tensor:
        return self._graph.div(other, self)

    def __matmul__(self, other: Operand) -> Tensor:
        return self._graph.matmul(self, other)

    def __rmatmul__(self, other: Operand) -> Tensor:
        return self._graph.matmul(other, self)

    def __neg__(self) -> Tensor:
        return self._graph.mul(self, -1.0)


Operand: TypeAlias = Tensor | Lazy | ArrayLike
