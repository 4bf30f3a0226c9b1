"""Builds small models, makes their operands, and holds results to derived error bounds."""

import ctypes
import mmap
import os

import numpy as np
from hypothesis import strategies as st

import tilework as tw
from tests.support.reference import wide
from tilework.graph.dtypes import BFLOAT16, FLOAT16

EPSILON = 2.0**-23  # Twice FP32's unit roundoff, since BFMMLA rounds to odd.
ROUNDOFF = {"float32": 2.0**-24, "float16": 2.0**-11}
# Matrix products and devices may flush denormals. Added to a magnitude, this allows for that.
FLUSHED = 2.0**-100

COMPILE_OPTIONS = {}  # Set by the fixtures that choose a back end.

seeds = st.integers(0, 2**32 - 1)
# Under the kernels' floating-point mode, qemu's F16C flushes subnormal halves. Real CPUs do not.
FLUSHES_HALVES = os.environ.get("QEMU_CPU") == "Haswell"
dtypes = st.sampled_from(["float32"] if FLUSHES_HALVES else ["float32", "float16"])


def sizes(largest):
    """Ones, primes, and both sides of every tile's and vector's edge."""
    edges = {n + d for n in (4, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256) for d in (-1, 0, 1)}
    return st.sampled_from(sorted(n for n in edges | {1, 2, 19, 37, 101, 211} if n <= largest))


def normal(rng, *shape, dtype="float32"):
    values = rng.standard_normal(shape)
    return np.where(abs(values) < 2.0**-14 * FLUSHES_HALVES, 1, values).astype(dtype)


def at_page_end(array):
    """A copy that ends where unmapped memory begins, so that reading past it faults."""
    array = np.asarray(array)
    length = -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, length + mmap.PAGESIZE), np.uint8)
    guard = ctypes.c_void_p(memory.ctypes.data + length)
    assert ctypes.CDLL(None).mprotect(guard, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    copy = memory[length - array.nbytes : length].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def model_of(build, *arrays, **options):
    """Compiles `build(graph, *tensors)`, with an input like each array."""
    g = tw.Graph()
    result = build(g, *(g.input(f"x{i}", a.shape, a.dtype) for i, a in enumerate(arrays)))
    for i, tensor in enumerate(result if isinstance(result, (list, tuple)) else [result]):
        g.output(f"y{i}", tensor)
    return tw.compile(g, **(COMPILE_OPTIONS | options))


def run(build, *arrays, **options):
    return model_of(build, *arrays, **options)(*map(at_page_end, arrays))


def matrix_rows(model):
    return [row for row in model.explain() if row.op.startswith(("conv2d", "conv3d", "matmul"))]


def options_for(microkernel):
    """What lets a factory choose the kernel."""
    if microkernel.weight_type == FLOAT16:
        return {"precision": "float16"}
    return {"fast_math": microkernel.weight_type == BFLOAT16}


def assert_within(got, expected, bound):
    """NaN and infinities are where the reference has them and nowhere else, but for values that
    overflow the result's type."""
    assert got.shape == expected.shape
    largest = float(np.finfo(got.dtype).max) if got.dtype.kind == "f" else np.inf
    got, expected, finite = wide(got), wide(expected), np.isfinite(expected)
    np.testing.assert_array_equal(got[~finite], expected[~finite])
    got, expected, bound = got[finite], expected[finite], np.broadcast_to(bound, got.shape)[finite]
    overflowed = (got == np.copysign(np.inf, expected)) & (abs(expected) + bound > largest)
    excess = (abs(got - expected) - bound)[~overflowed]
    assert np.all(excess <= 0), f"off by {np.max(excess):.3g} beyond the bound"


def assert_sum(got, expected, magnitude, terms):
    """A sum of `terms` in FP32, whose absolute values add to `magnitude`, rounded to its dtype.

    A finite result of infinite terms was clamped, which is exact.
    """
    rounding = ROUNDOFF[got.dtype.name] * np.abs(expected) + np.finfo(got.dtype).smallest_subnormal
    magnitude = np.where(np.isfinite(magnitude), magnitude, 0)
    assert_within(got, expected, (terms + 4) * EPSILON * magnitude + rounding)
