"""Makes a constant of others without loading them, so that the model holds only the new one."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from tilework.graph import nodes
from tilework.graph.dataflow import Constant, Step, Value
from tilework.graph.derivations import Derivation, Joined, Transposed, can_join, derived
from tilework.graph.dims import Sizes
from tilework.graph.weights import Lazy, packed_forms, read


def derive(how: Derivation, *sources: Value) -> Value:
    """All who ask for the same get one constant, and so share its packing."""
    first, data = sources[0].constant, derived(how, *map(accessor_of, sources))
    assert first is not None
    constant = Constant(partial(read, data), packed_forms(data), data=data)
    return Value(data.shape, data.dtype, first.derived.setdefault(data, constant))


def accessor_of(value: Value) -> Lazy:
    constant = value.constant
    assert constant is not None
    if constant.data is None:
        constant.data = Lazy(Sizes({}).shape(value.shape), value.dtype, constant.load)
    return constant.data


def rows_of(product: Step) -> Value | None:
    """The weights of a product as (N, K), if they are one constant matrix."""
    if not isinstance(product.op, nodes.MatMul):
        return None
    weights = product.inputs[1]
    if weights.constant is None or len(weights.shape) != 2:
        return None
    return weights if product.op.transpose_b else derive(Transposed(), weights)


def joined(parts: Sequence[Value], runs: Sequence[range] = ()) -> Value | None:
    """Constant matrices, one below the other, unless their types, widths or schemes differ.
    `runs` lists all the stacked rows in another order."""
    accessors = list(map(accessor_of, parts))
    if not can_join(accessors):
        return None
    return derive(Joined(tuple(x.shape[0] for x in accessors), tuple(runs)), *parts)
