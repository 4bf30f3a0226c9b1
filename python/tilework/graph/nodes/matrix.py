"""Matrix products."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tilework.graph import arguments
from tilework.graph.checks import Checks
from tilework.graph.dims import Dim, Shape, product
from tilework.graph.dtypes import DType
from tilework.graph.nodes.elementwise import Activation
from tilework.graph.nodes.op import Op, Role

__all__ = ["Attention", "CachedAttention", "FullyConnected", "Gemm", "MatMul"]


@dataclass(eq=False, repr=False)
class MatMul(Op):
    """NumPy's matmul. With `transpose_b`, the last two axes of b are (N, K)."""

    transpose_b: bool = False
    kind = "matmul"
    role = Role.PRODUCT
    factor_ports = (0, 1)
    takes_epilogue = True

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        a, b = inputs
        check.require(bool(a and b), f"expected operands with axes, got shapes {a} and {b}")
        depth, *columns = b[-2:][::-1] if self.transpose_b else b[-2:]
        check.equal(a[-1], depth, "columns in the left operand, to match the right one")
        return [(*check.broadcast(a[:-2], b[:-2]), *a[-2:-1], *columns)]

    def flops(self, inputs: Sequence[tuple[int, ...]], outputs: int) -> int:
        return 2 * outputs * inputs[0][-1]


@dataclass(eq=False, repr=False)
class Attention(Op):
    """softmax(scale * q @ k^T + mask) @ v over the last two axes. The mask is optional.

    With a `causal_offset`, query i sees the keys up to i plus that. The `guard` zeroes a row of
    weights that softmax leaves NaN: never ("none"), if all of it is "masked", or always ("nan").
    If it `fills`, the last two ports say where scores are replaced before the softmax, and by what.
    """

    scale: float
    causal_offset: Dim | None
    guard: str
    fills: bool = False
    kind = "attention"
    role = Role.PRODUCT
    factor_ports = (0, 1, 2)

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        q, k, v, *mask = inputs
        check.require(
            min(len(q), len(k), len(v)) >= 2, f"expected matrices, got shapes {q}, {k} and {v}"
        )
        check.equal(k[-1], q[-1], "features in each key")
        check.equal(v[-2], k[-2], "values, one for each key")
        rows = check.broadcast(q[:-1], (*check.broadcast(k[:-2], v[:-2]), 1))
        for shape in mask:
            rows = check.broadcast(rows, shape[:-1])
            check.stretches(shape[-1:], k[-2:-1], "a row of the mask")
        return [(*rows, v[-1])]

    def flops(self, inputs: Sequence[tuple[int, ...]], outputs: int) -> int:
        (*_, keys, depth), columns = inputs[1], inputs[2][-1]
        return 2 * outputs // max(columns, 1) * keys * (depth + columns)


@dataclass(eq=False, repr=False)
class CachedAttention(Op):
    """Appends keys and values to a cache, then attends to all that it holds.

    Ports are q (batch, heads, queries, features), the new k and v (batch, KV heads, keys,
    features), the cache, the past's length (one, or one for each row of the batch), and then those
    of `Attention`. A row of a mask may be longer than the past and the new keys together.

    If it is `causal`, the last query sees the last key, and each sees at most a `window` of keys.
    """

    scale: float
    causal: bool
    guard: str
    storage: DType
    fills: bool = False
    window: int | None = None
    mask_overrides: bool = False  # Those two then hold only in a plan whose mask has no columns.
    even_if_hidden: bool = False  # A query that the mask blinds then gets the mean of all values.
    kind = "cached_attention"
    role = Role.PRODUCT
    own_ports = (3, 4)
    written_ports = (3,)
    folds = False
    is_pure = False
    PAGE = 256  # A cache's capacity is a multiple of this.

    def cache_shape(self, capacity: Dim, k: Shape, v: Shape) -> Shape:
        """In bytes, with room for any ISA's padding. It grows by rows at its end."""
        padded = sum((x[-1] + 15) // 16 * 16 for x in (k, v))
        return (capacity, *k[:2], padded * self.storage.itemsize)

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        q, k, v, cache, past, *masks = inputs
        for shape, what in ((q, "queries"), (k, "keys"), (v, "values"), (cache, "a cache")):
            check.rank(shape, 4, what)
        check.equal(k[0], q[0], "sequences of keys")
        check.equal(q[1] // k[1] * k[1], q[1], "queries' heads, shared among those of the keys")
        check.equal(k[3], q[3], "features in each key")
        for got, expected in zip(v[:3], k[:3], strict=True):
            check.equal(got, expected, "values, one for each key")
        for got, expected in zip(cache, self.cache_shape(cache[0], k, v), strict=True):
            check.equal(got, expected, "along an axis of the cache")
        check.stretches(past, q[:1], "the past's length")
        for shape in masks:
            check.stretches(shape[:-1], q[:3], "a mask's rows")
        return [(*q[:3], v[3])]

    def flops(self, inputs: Sequence[tuple[int, ...]], outputs: int) -> int:
        """On the new keys, since only a run knows the past."""
        return Attention(self.scale, None, self.guard).flops(inputs, outputs)


@dataclass(eq=False, repr=False)
class Gemm(Op):
    """activation(alpha * a @ b + beta * c), where c is optional and broadcasts."""

    alpha: float
    beta: float
    transpose_a: bool
    transpose_b: bool
    activation: Activation | None
    kind = "gemm"
    role = Role.PRODUCT
    factor_ports = (0, 1)

    @classmethod
    def read(
        cls, alpha: object, beta: object, trans_a: object, trans_b: object, activation: object
    ) -> Gemm:
        return cls(
            arguments.number(alpha, "alpha"),
            arguments.number(beta, "beta"),
            arguments.flag(trans_a, "trans_a"),
            arguments.flag(trans_b, "trans_b"),
            Activation.read_fused(activation),
        )

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        a, b, *c = inputs
        check.require(len(b) >= 2, f"expected a matrix for b, got shape {b}")
        if self.transpose_a and len(a) > 1:
            a = (*a[:-2], a[-1], a[-2])
        [result] = MatMul(self.transpose_b).shapes([a, b], check)
        check.require(len(a) > 1 or len(b) == 2, f"expected one matrix for b, got shape {b}")
        for shape in c:
            check.stretches(shape, result, "c")
        return [result]


@dataclass(eq=False, repr=False)
class FullyConnected(Op):
    """Ports are the input, the weights (out, in) or `transposed` (in, out), and perhaps a bias.

    The features are the input's last axis. If that is too short, or a `layout` is named, they are
    all axes but the first, in the order that the weights were trained for.
    """

    transposed: bool
    layout: str | None
    activation: Activation | None
    kind = "fully_connected"
    role = Role.PRODUCT
    factor_ports = (0, 1)

    def flattens(self, x: Shape, weights: Shape) -> bool:
        features = weights[0 if self.transposed else 1]
        # A dynamic last axis is taken for the features, unless it is the width of an image.
        comparable = isinstance(features, int) and (isinstance(x[-1], int) or len(x) == 4)
        differs = comparable and x[-1] != features
        return len(x) > 2 and (self.layout is not None or differs)

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        x, weights, *bias = inputs
        check.require(bool(x), "expected an input with at least one axis, got a scalar")
        check.rank(weights, 2, "weights")
        if self.layout == "NHWC":
            check.rank(x, 4, "an image (batch, channels, height, width)")
        outputs, features = weights[::-1] if self.transposed else weights
        for shape in bias:
            check.vector(shape, outputs, "the bias")
        if self.flattens(x, weights):
            what = "input features (in the last axis, or in all axes but the first)"
            check.equal(product(x[1:]), features, what)
            return [(x[0], outputs)]
        order = "(in, out)" if self.transposed else "(out, in)"
        check.equal(x[-1], features, f"input features for {order} weights")
        return [(*x[:-1], outputs)]
