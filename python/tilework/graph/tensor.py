"""The edges of a graph."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NoReturn, Protocol, TypeAlias

from numpy.typing import ArrayLike

from tilework.errors import ModelError
from tilework.graph.dims import Expression, Shape
from tilework.graph.dtypes import BOOL, DType, looks_numeric
from tilework.graph.hints import Hints
from tilework.graph.quantization import Quantization, checked_quantization
from tilework.graph.weights import Lazy


class Operators(Protocol):
    """The layers that Python's operators stand for."""

    def add(self, a: Operand, b: Operand, /) -> Tensor: ...
    def sub(self, a: Operand, b: Operand, /) -> Tensor: ...
    def mul(self, a: Operand, b: Operand, /) -> Tensor: ...
    def div(self, a: Operand, b: Operand, /) -> Tensor: ...
    def floor_div(self, a: Operand, b: Operand, /) -> Tensor: ...
    def index(self, x: Tensor, key: object, /) -> Tensor: ...
    def matmul(self, a: Operand, b: Operand, /) -> Tensor: ...
    def apply(self, function: str, /, *operands: Operand) -> Tensor: ...


class Owner(Protocol):
    """What a tensor needs of the core that holds it."""

    graph: Operators
    tensors: dict[str, Tensor]
    scope: Hints


@dataclass(frozen=True)
class TensorInfo:
    """An input or output of a compiled model."""

    name: str
    shape: Shape
    dtype: DType
    quantization: Quantization | None = None

    @classmethod
    def of(cls, tensor: Tensor, name: str) -> TensorInfo:
        return cls(name, tensor.shape, tensor.dtype, tensor.quantization)


class Tensor:
    """An input, a constant or the result of a node. It has no values until a model runs.

    It supports `+ - * / // % ** @ & | ^ ~`, comparisons and basic indexing, and hashes by identity.
    """

    __array_ufunc__ = None  # Makes `array * tensor` come here.
    __iter__ = None  # Python would index it without end.

    def __init__(self, owner: Owner, shape: Shape, dtype: DType, data: Lazy | None = None) -> None:
        self._owner, self._graph = owner, owner.graph
        self._name = ""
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
        return self._graph.div(self._with_fractions(), other)

    def __rtruediv__(self, other: Operand) -> Tensor:
        return self._graph.div(other, self._with_fractions())

    def __floordiv__(self, other: Operand) -> Tensor:
        return self._graph.floor_div(self, other)

    def __rfloordiv__(self, other: Operand) -> Tensor:
        return self._graph.floor_div(other, self)

    def __mod__(self, other: Operand) -> Tensor:
        return self._graph.apply("remainder", self, other)

    def __rmod__(self, other: Operand) -> Tensor:
        return self._graph.apply("remainder", other, self)

    def __pow__(self, other: Operand) -> Tensor:
        return self._graph.apply("power", self, other)

    def __rpow__(self, other: Operand) -> Tensor:
        return self._graph.apply("power", other, self)

    def __getitem__(self, key: object) -> Tensor:
        return self._graph.index(self, key)

    def __matmul__(self, other: Operand) -> Tensor:
        return self._graph.matmul(self, other)

    def __rmatmul__(self, other: Operand) -> Tensor:
        return self._graph.matmul(other, self)

    def __neg__(self) -> Tensor:
        return self._graph.mul(self, -1)

    def __and__(self, other: Operand) -> Tensor:
        return self._graph.apply("bitwise_and", self, other)

    def __or__(self, other: Operand) -> Tensor:
        return self._graph.apply("bitwise_or", self, other)

    def __xor__(self, other: Operand) -> Tensor:
        return self._graph.apply("bitwise_xor", self, other)

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def __invert__(self) -> Tensor:
        return self ^ True if self.dtype == BOOL else self._graph.apply("invert", self)

    def __lt__(self, other: Operand) -> Tensor:
        return self._graph.apply("less", self, other)

    def __le__(self, other: Operand) -> Tensor:
        return self._graph.apply("less_equal", self, other)

    def __gt__(self, other: Operand) -> Tensor:
        return self._graph.apply("greater", self, other)

    def __ge__(self, other: Operand) -> Tensor:
        return self._graph.apply("greater_equal", self, other)

    def __eq__(self, other: object) -> Any:
        return self._compared("equal", other)

    def __ne__(self, other: object) -> Any:
        return self._compared("not_equal", other)

    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        raise ModelError(
            f"the tensor {self.name!r} is neither true nor false until the model runs; use "
            "`Graph.where` for `if`, and `& | ~` for `and`, `or` and `not`"
        )

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise ModelError(
            f"the tensor {self.name!r} has no values for NumPy until the model runs; use the "
            "graph's methods"
        )

    __array_function__ = __array__

    def _compared(self, function: str, other: Any) -> Any:
        if isinstance(other, Tensor):
            return _Equality(function, self, other)
        if isinstance(other, (Lazy, Expression)) or looks_numeric(other):
            return self._graph.apply(function, self, other)
        return NotImplemented

    def _with_fractions(self) -> Tensor:
        """Python's `/` keeps the fraction, which a tensor of integers cannot."""
        if self.dtype.kind in "iu" and not self.quantization:
            raise ModelError(
                f"`/` is not defined for the {self.dtype} tensor {self.name!r}; `cast` it to a "
                "float type first, or use `g.div`, which rounds towards zero"
            )
        return self


class _Equality(Tensor):
    """`==` or `!=` between two tensors. Python's containers search by these too, so its truth is
    that of identity, and its node is added only when it is first used as a tensor."""

    def __init__(self, function: str, a: Tensor, b: Tensor) -> None:
        self._function, self._operands = function, (a, b)
        self._owner, self._graph, self._hints = a._owner, a._graph, a._owner.scope
        self._result: Tensor | None = None

    def __bool__(self) -> bool:
        a, b = self._operands
        return (a._placed() is b._placed()) == (self._function == "equal")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # Python probes for protocols, also before `__init__` has run.
            raise AttributeError(name)
        return getattr(self._placed(), name)

    def _placed(self) -> Tensor:
        owner, result = self._owner, self._result
        # A faulty call takes back the nodes that it added.
        if result is None or owner.tensors.get(result.name) is not result:
            now, owner.scope = owner.scope, self._hints
            try:
                result = self._result = self._graph.apply(self._function, *self._operands)
            finally:
                owner.scope = now
        return result


Operand: TypeAlias = Tensor | Lazy | ArrayLike


# The inner interface. These are no methods, since all of those are public.


def data_of(tensor: Tensor) -> Lazy | None:
    """Its weights, unless it is an input or a result."""
    return tensor._data


def tensor_in(owner: Owner, tensor: Tensor) -> Tensor:
    """What stands for it in that graph, which must be its own."""
    if tensor._owner is not owner:
        raise ModelError(f"the tensor {tensor.name!r} belongs to another graph")
    return tensor._placed()


def set_name(tensor: Tensor, name: str) -> None:
    tensor._name = name


def set_quantization(tensor: Tensor, quantization: object) -> Tensor:
    """None changes nothing."""
    if quantization is not None:
        tensor._quantization = checked_quantization(quantization, tensor.shape, tensor.dtype)
    return tensor
