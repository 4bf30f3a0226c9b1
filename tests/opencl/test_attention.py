"""The fused attention kernels against float64. The shared tests are in `tests/kernels`."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.support.harness import assert_within, model_of, normal, seeds, sizes
from tests.support.reference import wide
from tilework.backends.opencl import attention
from tilework.graph import nodes
from tilework.graph.builder import core_of

pytestmark = pytest.mark.opencl

# The type of the arrays, the options, and a bound on the error. Tensor cores round the weights too.
MODES = {
    "fp32": ("float32", {}, 1e-5),
    "fp16": ("float16", {}, 4e-3),
    "fast math": ("float32", {"fast_math": True}, 4e-2),
}
each_mode = pytest.mark.parametrize("mode", MODES)


@pytest.fixture(autouse=True)
def fused(monkeypatch, device):
    monkeypatch.setattr(attention, "FUSED_ON", [device.kind])


def expected_of(op, q, k, v, *masks):
    """By the definition of `nodes.Attention`."""
    *added, test, fill = masks if op.fills else (*masks, False, 0)
    mask = sum(added)
    with np.errstate(invalid="ignore"):
        scores = op.scale * wide(q) @ wide(k).swapaxes(-1, -2)
        scores = np.where(wide(mask) < -1e30, mask, scores + mask)  # As FP32 rounds it.
        scores = np.where(test, fill, scores)
        offset = scores.shape[-1] if op.causal_offset is None else op.causal_offset
        seen = np.tri(*scores.shape[-2:], offset, bool)
        scores = np.where(seen, scores, -np.inf)
        weights = np.exp(scores - scores.max(-1, keepdims=True))
        weights /= weights.sum(-1, keepdims=True)
        zeroed = {"none": False, "masked": scores == -np.inf, "nan": np.isnan(weights)}[op.guard]
        zeroed = np.broadcast_to(zeroed, scores.shape).all(-1) | ~seen.any(-1)
        weights = np.where(zeroed[..., None] | ~seen, 0, weights)
        return (weights[..., None] * v[..., None, :, :]).sum(-2)  # BLAS may skip zeros.


def check(op, mode, *operands):
    dtype, options, bound = MODES[mode]
    operands = [x if x.dtype == bool else x.astype(dtype) for x in operands]
    model = model_of(lambda g, *x: core_of(g).add_op(op, x), *operands, **options)
    assert any(row.kernel.startswith("attention fused") for row in model.explain())
    got, expected = wide(model(*operands)), expected_of(op, *operands)
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(got[~finite], expected[~finite])
    assert_within(got[finite], expected[finite], bound * np.maximum(abs(expected[finite]), 1))


@each_mode
@given(
    queries=sizes(129),
    keys=sizes(211),
    head=st.sampled_from([(64, 64), (5, 3), (40, 128)]),
    mask_axes=st.sampled_from([None, "k", "q", "qk", "hqk"]),
    offset=st.none() | st.integers(-70, 140),
    seed=seeds,
)
@example(queries=37, keys=130, head=(40, 128), mask_axes="hqk", offset=64, seed=0)
def test_any_size_mask_and_offset(mode, queries, keys, head, mask_axes, offset, seed):
    """Two heads share their keys and values."""
    rng = np.random.default_rng(seed)
    operands = [normal(rng, 2, queries, head[0]), *(normal(rng, 1, keys, size) for size in head)]
    if mask_axes:
        shape = [n if axis in mask_axes else 1 for axis, n in dict(h=2, q=queries, k=keys).items()]
        operands.append(np.where(rng.random(shape) < 0.3, -np.inf, normal(rng, *shape)))
    check(nodes.Attention(head[0] ** -0.5, offset, "masked"), mode, *operands)


@each_mode
def test_a_mask_may_replace_scores(mode, monkeypatch):
    """Even those that are NaN. A row that is all replaced is even."""
    monkeypatch.setattr(nodes.Attention, "own_ports", (4,))  # Only a pass makes such a node.
    rng = np.random.default_rng(0)
    q, (k, v), test = normal(rng, 2, 9, 8), normal(rng, 2, 2, 70, 8), rng.random((9, 70)) < 0.3
    k[0, 5], test[:, 5], test[3] = np.nan, True, True
    op = nodes.Attention(0.3, None, "none", fills=True)
    check(op, mode, q, k, v, normal(rng, 70), test, np.float32([-1e4, 2]).reshape(2, 1, 1))


@each_mode
def test_no_keys_give_zeros(mode):
    dtype, options, _ = MODES[mode]
    q, k = np.ones((2, 3, 8), dtype), np.ones((2, 0, 8), dtype)
    model = model_of(lambda g, q, k: g.attention(q, k, k), q, k, **options)
    np.testing.assert_array_equal(model(q, k), 0 * q)


def test_batch_axes_that_do_not_fold():
    rng = np.random.default_rng(0)
    q, (k, v) = normal(rng, 2, 3, 2, 5, 8), normal(rng, 2, 2, 1, 2, 7, 8)
    check(nodes.Attention(-0.5, None, "none"), "fp32", q, k, v, normal(rng, 3, 1, 5, 7))


@each_mode
@pytest.mark.parametrize("guard", ["none", "masked", "nan"])
def test_values_that_are_not_finite(mode, guard):
    rng = np.random.default_rng(0)
    q, (k, v), mask = normal(rng, 2, 9, 8), normal(rng, 2, 2, 140, 8), np.zeros((2, 9, 140))
    mask[:, 0] = -np.inf  # A row that is all masked.
    mask[:, 1, :128] = -np.inf  # One that starts so.
    mask[:, 2, 3], mask[:, 3, 100], mask[:, 4, 70] = np.nan, np.nan, np.inf
    mask[:, 5, 139] = np.nan  # Hidden, as is the next.
    k[0, 139], q[1, 7, 2] = np.nan, np.nan
    v[1, 139, 0], v[1, 5, 1], v[1, 77, 2] = np.inf, -np.inf, np.nan
    check(nodes.Attention(0.3, 130, guard), mode, q, k, v, mask)


@pytest.mark.parametrize("mode", ["fp32", "fast math"])
def test_the_ends_of_the_range_do_not_overflow(mode):
    """The lowest mask evens out a row's scores, and a mean of huge values is finite."""
    q, k = normal(np.random.default_rng(0), 2, 1, 70, 8)
    mask = np.full((1, 70, 70), np.finfo(np.float32).min)
    check(nodes.Attention(0.3, None, "none"), mode, q, k, np.full(k.shape, 2.0**127), mask)
