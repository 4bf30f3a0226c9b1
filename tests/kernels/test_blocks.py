"""The kernels on block-quantised weights, through the extension itself and against float64. Rows
are rounded as the integer kernels round them, so that only the FP32 sums are left to bound."""

import functools
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.support.harness import assert_sum, at_page_end, dtypes, normal, seeds, sizes
from tilework import _native
from tilework.backends.cpu.machine import ISAS
from tilework.backends.region import NATIVE_TYPES, NUMPY_TYPES, Region
from tilework.errors import InputError

Offset = _native.BlockOffset


class Parts(NamedTuple):
    codes: np.ndarray
    scales: np.ndarray
    offsets: np.ndarray | None
    scale_factors: np.ndarray | None
    offset_factors: np.ndarray | None

    def rows(self, start, stop):
        return [None if part is None else part[start:stop] for part in self]


def random_parts(rng, scheme, depth, cols):
    per_block = (cols, -(-depth // scheme.block))
    per_scale = (cols, -(-depth // (scheme.super_block or scheme.block)))

    def floats():
        values = rng.uniform(0.001, 0.1, per_scale) * rng.choice([-1, 1], per_scale)
        return values.astype(NUMPY_TYPES[scheme.scale_type])

    def factors(wanted):
        return rng.integers(-128, 128, per_block, np.int8) if wanted else None

    codes = functools.partial(rng.integers, 0, 2**scheme.bits, dtype=np.uint8)
    return Parts(
        codes((cols, depth)),
        floats(),
        {Offset.zero_point: codes(per_block), Offset.minimum: floats()}.get(scheme.offset),
        factors(scheme.super_block),
        factors(scheme.super_block and scheme.offset == Offset.minimum),
    )


def meaning(scheme, parts):
    """The (K, N) weights in float64, and a bound on the terms that make each."""
    k = np.arange(parts.codes.shape[1])

    def spread(terms, factors):
        terms = terms[:, k // (scheme.super_block or scheme.block)].astype(np.float64)
        return terms if factors is None else terms * factors[:, k // scheme.block]

    scales, zeros, minimums = spread(parts.scales, parts.scale_factors), 2 ** (scheme.bits - 1), 0
    if scheme.offset == Offset.zero_point:
        zeros = spread(parts.offsets, None)
    elif scheme.offset == Offset.minimum:
        zeros, minimums = 0, spread(parts.offsets, parts.offset_factors)
    weights = scales * (parts.codes.astype(np.float64) - zeros) - minimums
    return weights.T, (np.abs(scales) * 2**scheme.bits + np.abs(minimums)).T


def as_multiplied(kernel, a):
    a = a.astype(np.float32)
    if not kernel.rounds_a:
        return a.astype(np.float64)
    group = min(kernel.format.scheme.block, 32)
    groups = np.pad(a, [(0, 0), (0, -a.shape[1] % group)]).reshape(len(a), -1, group)
    largest = np.abs(groups).max(-1, keepdims=True)
    inverse = np.float32(127) / np.where(largest == 0, np.float32(1), largest)
    codes = np.rint(groups.astype(np.float64) * inverse)
    return (codes * (largest / np.float32(127))).reshape(len(a), -1)[:, : a.shape[1]]


def packed(isa, format, parts):
    weights = _native.Weights.allocate(_native.Cpu(isa, 3), format, *parts.codes.shape[::-1])
    cut = len(parts.codes) // 3
    weights.write_blocks(cut, *parts.rows(cut, None))
    weights.write_blocks(0, *parts.rows(0, cut))
    return weights


def run_operator(make, inputs, shape, dtype=np.float32):
    """`make` takes a view of each input and one of the output."""
    arrays = [*inputs, np.empty(shape, dtype)]
    ports = [_native.Port(NATIVE_TYPES[x.dtype], x.shape) for x in arrays]
    views = [
        Region(slot, 0, x.dtype, x.shape, tuple(s // x.itemsize for s in x.strides))
        for slot, x in enumerate(arrays, 1)
    ]
    plan = _native.Plan([make(*views)], 0, ports[:-1], ports[-1:], [])
    types = [NATIVE_TYPES[x.dtype] for x in inputs]
    runner = _native.Runner(types, lambda _, x: x, lambda *_: plan)
    return runner.run(tuple(map(at_page_end, inputs)))[0]


def multiply(isa, kernel, weights, a, cols, *terms, threads=3, least=-np.inf):
    """`terms` are a bias and a residual."""

    def make(a, *views):
        bias, residual = views[:-1] or (None, None)
        clamp = _native.Activation(_native.ActivationKind.clamp, np.inf, least)
        output = _native.Output(views[-1], 1, None, bias, 1, residual, clamp)
        return _native.matmul(_native.Cpu(isa, threads), kernel, a, weights, (), output)

    return run_operator(make, [a, *terms], (len(a), cols))


@pytest.fixture
def table(isa):
    if not ISAS[isa].block_kernels:
        pytest.skip("it borrows the kernels of an earlier ISA")
    return ISAS[isa]


def check_product(isa, kernel, parts, a, rng):
    cols, depth = parts.codes.shape
    weights = packed(isa, kernel.format, parts)
    bias, residual = normal(rng, cols), normal(rng, len(a), cols)
    got = multiply(isa, kernel, weights, a, cols, bias, residual)
    rows, (b, terms) = as_multiplied(kernel, a), meaning(kernel.format.scheme, parts)
    magnitude = np.abs(rows) @ terms + np.abs(bias) + np.abs(residual)
    steps = depth // 8 + 4 if kernel.rounds_a else depth
    assert_sum(got, rows @ b + bias + residual, magnitude, steps)
    # Neither the threads nor the other rows change a bit.
    for last in (slice(-1, None), slice(len(a) // 2, None)):
        alone = multiply(isa, kernel, weights, a[last], cols, bias, residual[last], threads=1)
        np.testing.assert_array_equal(alone, got[last])


def test_every_kernel(table):
    rng = np.random.default_rng(0)
    for number, kernel in enumerate(table.block_kernels):
        depth, cols = kernel.format.kr + 45, kernel.format.nr + 3
        parts = random_parts(rng, kernel.format.scheme, depth, cols)
        check_product(table, kernel, parts, normal(rng, 2 + number % 13, depth), rng)


@given(
    number=st.integers(0, 999),
    m=sizes(70),
    k=sizes(700),
    n=sizes(150),
    dtype=dtypes,
    seed=seeds,
)
@example(number=-1, m=11, k=2600, n=19, dtype=np.float32, seed=0)
@example(number=1, m=1, k=40, n=2315, dtype=np.float32, seed=0)
@example(number=-3, m=1, k=40, n=2315, dtype=np.float32, seed=0)
@example(number=-4, m=1, k=2600, n=1000, dtype=np.float32, seed=0)
@example(number=-4, m=530, k=96, n=40, dtype=np.float32, seed=0)
def test_any_shape(table, number, m, k, n, dtype, seed):
    rng, kernel = (
        np.random.default_rng(seed),
        table.block_kernels[number % len(table.block_kernels)],
    )
    a = normal(rng, m, k) * np.exp(1.5 * normal(rng, m, k)) * (rng.random((m, 1)) < 0.9)
    check_product(
        table, kernel, random_parts(rng, kernel.format.scheme, k, n), a.astype(dtype), rng
    )


def test_nothing_saturates(table):
    """Each pattern of least and greatest codes in a quad, times each pattern of signs."""
    rng, patterns = np.random.default_rng(0), np.arange(16)[:, None] >> np.arange(64) % 4 & 1
    for kernel in table.block_kernels:
        scheme = kernel.format.scheme
        if kernel.rounds_a and scheme.block <= 32:
            parts = random_parts(rng, scheme, 64, 16)
            parts.codes[:] = patterns * (2**scheme.bits - 1)
            for order in (patterns, patterns[::-1]):
                check_product(table, kernel, parts, (2 * order - 1).astype(np.float32), rng)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_row_that_is_not_finite_spoils_itself_alone(table, value):
    rng = np.random.default_rng(0)
    for kernel in table.block_kernels[::7]:
        weights = packed(table, kernel.format, random_parts(rng, kernel.format.scheme, 77, 9))
        a = normal(rng, 3, 77)
        clean = multiply(table, kernel, weights, a, 9)
        a[1, rng.integers(77)] = value
        got = multiply(table, kernel, weights, a, 9)
        np.testing.assert_array_equal(got[::2], clean[::2])
        assert not np.isfinite(got[1]).any()
        if kernel.rounds_a:  # An infinity of the wrong sign would be rectified to 0.
            assert np.isnan(multiply(table, kernel, weights, a[1:2], 9, least=0)).all()


def gather(isa, weights, indices, depth, dtype=np.float32):
    def make(indices, to):
        return _native.gather_columns(_native.Cpu(isa, 3), weights, indices, "lookup", to)

    return run_operator(make, [indices], (len(indices), depth), dtype)


def test_blocks_come_back_exactly(table):
    rng = np.random.default_rng(0)
    for kernel in table.block_kernels:
        format, depth, cols = kernel.format, int(rng.integers(1, 600)), int(rng.integers(3, 80))
        parts = random_parts(rng, format.scheme, depth, cols)
        weights = packed(table, format, parts)
        back = [None if part is None else np.zeros_like(part) for part in parts.rows(2, None)]
        weights.read_blocks(2, *back)
        np.testing.assert_equal(back, parts.rows(2, None))

        floats, terms = meaning(format.scheme, parts)
        [unpacked] = weights.unpack()
        if format.scheme.offset == Offset.minimum and parts.scales.dtype == np.float32:
            assert_sum(unpacked, floats, terms, 0)  # Scalar code rounds the product too.
        else:
            np.testing.assert_array_equal(unpacked, floats.astype(np.float32))
        indices = rng.integers(-cols, cols, 5)
        np.testing.assert_array_equal(gather(table, weights, indices, depth), unpacked.T[indices])


def test_blocks_are_about_as_compact_as_in_a_file(table):
    for kernel in table.block_kernels:
        parts = random_parts(np.random.default_rng(0), kernel.format.scheme, 256, 64)
        terms = sum(part.nbytes for part in parts[1:] if part is not None)
        needed = terms + parts.codes.size * kernel.format.scheme.bits // 8
        slack = 1.15 if kernel.format.lanes == 1 else 1  # A lone lane's scales need aligning.
        assert needed <= packed(table, kernel.format, parts).nbytes <= slack * needed


@given(depth=sizes(200), cols=sizes(200), seed=seeds)
def test_floats_are_packed_in_ranges_and_gathered(isa, depth, cols, seed):
    rng, cpu = np.random.default_rng(seed), _native.Cpu(ISAS[isa], 3)
    formats = [k.format for k in ISAS[isa].gemm_kernels if not k.name.startswith("int")]
    for format in formats[seed % 2 :: 2]:
        rows = rng.integers(-99, 99, (cols, depth)).astype(NUMPY_TYPES[format.type])
        weights = _native.Weights.allocate(cpu, format, depth, cols)
        for first in range(0, cols, 192):
            weights.write_columns(first, rows[first : first + 192], format.type)
        floats, first = rows.astype(np.float32), cols // 3
        np.testing.assert_array_equal(weights.read_columns(first, cols - first), floats[first:])
        indices = rng.integers(-cols, cols, 7, np.int32)
        got = gather(ISAS[isa], weights, indices, depth, np.float16)
        np.testing.assert_array_equal(got, floats[indices])


@pytest.mark.parametrize("index", [5, -6, 2**40])
def test_a_gathered_index_is_checked(index):
    isa = ISAS["scalar"]
    format = isa.block_kernels[0].format
    weights = packed(isa, format, random_parts(np.random.default_rng(0), format.scheme, 8, 5))
    with pytest.raises(InputError, match="lookup: an index is out of range"):
        gather(isa, weights, np.array([0, index]), 8)


def test_arrays_must_fit_the_weights():
    isa = ISAS["scalar"]
    format = isa.block_kernels[0].format
    codes, scales, *_ = parts = random_parts(np.random.default_rng(0), format.scheme, 40, 5)
    weights = packed(isa, format, parts)
    for arguments in (
        (1, codes, scales),
        (-1, codes, scales),
        (0, codes, scales[1:]),
        (0, codes, scales.astype(np.float32)),
        (0, codes[:, 1:].copy(), scales),
        (0, codes[::-1], scales),
        (0, codes, scales, codes),
    ):
        for move in (weights.write_blocks, weights.read_blocks):
            with pytest.raises(ValueError, match=r"the weights'|contiguous"):
                move(*arguments)
    with pytest.raises(ValueError, match="plain elements"):
        weights.write_columns(0, np.zeros((5, 40), np.float32), _native.DType.float32)
