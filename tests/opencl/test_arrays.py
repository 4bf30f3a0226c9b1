"""`ops.gemm` on pyopencl's arrays."""

import time

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pytest

import tilework as tw
from tilework.backends.opencl import arrays
from tilework.graph.dtypes import BFLOAT16

pytestmark = pytest.mark.opencl


def integers(*shape, dtype="float32"):
    """Products of these are exact."""
    return np.random.default_rng(shape).integers(-2, 3, shape).astype(dtype)


@pytest.mark.parametrize("dtype", ["float32", "float16", BFLOAT16], ids=str)
def test_operands_and_results_stay_on_the_device(queue, monkeypatch, dtype):
    host = integers(9, 24, dtype=dtype), integers(24, 16, dtype=dtype), integers(16, dtype=dtype)
    a, b, c = (cla.to_device(queue, x.view(f"u{x.itemsize}")).view(dtype) for x in host)
    tw.ops.gemm(a, b, c, activation="relu")  # Any self-check is done now.
    with monkeypatch.context() as patch:
        patch.delattr(cl, "enqueue_copy")
        got = tw.ops.gemm(a, b, c, activation="relu")
    assert (got.queue, got.dtype) == (queue, dtype)
    a, b, c = (x.astype(float) for x in host)
    results = got.view(f"u{got.dtype.itemsize}").get().view(dtype)
    np.testing.assert_array_equal(results.astype(float), np.maximum(a @ b + c, 0))


@pytest.mark.parametrize("kernel", [None, "native", "reshaped", "reshaped_only_rhs"])
def test_3d_views(queue, kernel):
    """Rows that lie in planes with a pitch of their own, in both input and output."""
    x, b, y = integers(3, 7, 24), integers(24, 16), np.full((3, 8, 32), 7, np.float32)
    whole = cla.to_device(queue, y)
    out = whole[:, 1:6, 16:]
    assert tw.ops.gemm(cla.to_device(queue, x)[:, 2:], b, out=out, kernel=kernel) is out
    y[:, 1:6, 16:] = x[:, 2:] @ b
    np.testing.assert_array_equal(whole.get(), y)


VIEWS = {
    "transposed": lambda x: x.T,
    "reversed": lambda x: x[::-1, ::-1],
    "strided": lambda x: x[::2, ::2],
    "unaligned": lambda x: x[1:, 1:],
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_any_strides(queue, view):
    x = integers(16, 16)
    a, out = view(cla.to_device(queue, x)), cla.to_device(queue, x)
    tw.ops.gemm(a, a, a, out=view(out))
    view(x)[...] = view(x) @ view(x) + view(x)
    np.testing.assert_array_equal(out.get(), x)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("kernel", ["native", "reshaped", "reshaped_only_rhs", "tiled"])
def test_padding_spreads_nothing_that_is_not_finite(queue, kernel):
    """The operands are ragged, and lie within NaN."""
    a, b = np.full((2, 32, 32), np.nan, np.float32)
    a[1:14, 1:22], b[1:22, 1:20] = integers(13, 21), integers(21, 19)
    a[13, 21] = a[4, 1] = np.inf
    b[21, 19] = b[1, 5] = np.nan
    left, right = cla.to_device(queue, a)[1:14, 1:22], cla.to_device(queue, b)[1:22, 1:20]
    expected = (a[1:14, 1:22, None] * b[1:22, 1:20]).sum(1)
    np.testing.assert_array_equal(tw.ops.gemm(left, right, kernel=kernel).get(), expected)


def test_transposes_vectors_and_batches(queue):
    a, b = integers(2, 1, 24, 9), integers(3, 16, 24)
    got = tw.ops.gemm(cla.to_device(queue, a), b, trans_a=True, trans_b=True).get()
    np.testing.assert_array_equal(got, a.swapaxes(-1, -2) @ b.swapaxes(-1, -2))
    row, b = integers(24), integers(24, 16)
    np.testing.assert_array_equal(tw.ops.gemm(cla.to_device(queue, row), b).get(), row @ b)


def test_out_may_be_an_operand(queue):
    x = integers(64, 64)
    a = cla.to_device(queue, x)
    np.testing.assert_array_equal(tw.ops.gemm(a, a, a, out=a).get(), x @ x + x)


def test_packed_weights_are_a_snapshot(queue):
    x, w = integers(9, 24), integers(24, 16)
    a, b = cla.to_device(queue, x), cla.to_device(queue, w)
    packed = tw.ops.pack(b)
    b.set(w + 1)
    for _ in range(2):
        np.testing.assert_array_equal(tw.ops.gemm(a, packed).get(), x @ w)
        np.testing.assert_array_equal(tw.ops.gemm(a, b).get(), x @ (w + 1))
    np.testing.assert_array_equal(tw.ops.gemm(x, packed), x @ w)
    out = np.empty((9, 16), np.float32)
    np.testing.assert_array_equal(tw.ops.gemm(a, packed, out=out), x @ w)


@pytest.mark.parametrize(("m", "k", "n"), [(0, 8, 16), (9, 0, 16), (9, 8, 0)])
def test_empty_arrays(queue, m, k, n):
    a, b, c = (cla.to_device(queue, integers(*shape)) for shape in ((m, k), (k, n), (n,)))
    np.testing.assert_array_equal(tw.ops.gemm(a, b, c).get(), np.tile(c.get(), (m, 1)))


def test_arrays_of_the_users_own_context(device):
    x, queue = integers(16, 16), cl.CommandQueue(cl.Context([device.handle]))
    a = cla.to_device(queue, x)
    np.testing.assert_array_equal(tw.ops.gemm(a, a).get(), x @ x)


@pytest.mark.parametrize("written", ["a", "b", "c", "out"])
def test_it_waits_for_every_event_of_every_array(device, queue, written):
    x, other = integers(16, 16), cl.CommandQueue(device.context)
    given = {name: cla.to_device(other, x).with_queue(queue) for name in ("a", "b", "c", "out")}
    tw.ops.gemm(**given).finish()
    array, source = given[written], cla.to_device(other, 2 * x)
    gate = cl.UserEvent(device.context)
    array.add_event(cl.enqueue_copy(other, array.data, source.data, wait_for=[gate]))
    try:
        event = tw.ops.gemm(**given).events[-1]
        time.sleep(0.05)  # Time enough to run ahead.
        assert event.command_execution_status != cl.command_execution_status.COMPLETE
    finally:
        gate.set_status(cl.command_execution_status.COMPLETE)
    a, b, c = (2 * x if name == written else x for name in "abc")
    np.testing.assert_array_equal(given["out"].with_queue(other).get(), a @ b + c)


def test_another_queue_is_flushed_before_it_is_waited_for(device, queue, monkeypatch):
    other, gate, flushed = cl.CommandQueue(device.context), cl.UserEvent(device.context), []
    a = cla.to_device(queue, integers(16, 16))
    tw.ops.gemm(a, a)
    a.add_event(gate)
    a.add_event(cl.enqueue_marker(other, wait_for=[gate]))
    monkeypatch.setattr(cl.CommandQueue, "flush", lambda queue: flushed.append(queue))
    try:
        tw.ops.gemm(a, a)
    finally:
        gate.set_status(cl.command_execution_status.COMPLETE)
    assert flushed == [other]


def test_new_numbers_make_no_new_plan(queue, monkeypatch):
    x, plans, construct = integers(16, 16), [], arrays.GemmLaunches.__init__
    monkeypatch.setattr(arrays.GemmLaunches, "__init__", lambda *a: plans.append(construct(*a)))
    a, w = cla.to_device(queue, x), tw.ops.pack(x)
    results = {n: tw.ops.gemm(a, w, a, n, -n, activation=("linear", n / 2, n)) for n in range(2, 7)}
    for n, got in results.items():
        np.testing.assert_array_equal(got.get(), n / 2 * (n * x @ x - n * x) + n)
    assert len(plans) == 1


def test_bad_arrays(device, queue):
    a = cla.to_device(queue, integers(4, 4))
    elsewhere = cla.to_device(cl.CommandQueue(cl.Context([device.handle])), integers(4, 4))
    for operands, options, message in [
        ((a, a[:3]), {}, "columns in the left operand"),
        ((a, a.view(np.int32)), {}, "input 'b': expected float32, float16 or bfloat16"),
        ((a, elsewhere), {}, "one context"),
        ((a.with_queue(None),) * 2, {}, "with a queue"),
        ((a, cla.Array(queue, (4, 5), np.float32, data=a.data)), {}, "beyond its buffer"),
        ((a, a), {"out": a[:3]}, r"expected float32 \(4, 4\) for out"),
        ((a, a), {"target": "cpu"}, "expected an OpenCL target"),
    ]:
        with pytest.raises(tw.InputError, match=message):
            tw.ops.gemm(*operands, **options)
    with pytest.raises(tw.InputError, match="only gemm"):
        tw.ops.fully_connected(a, integers(4, 4))


def test_buffers_on_the_hosts_memory(queue):
    """Parts of one may overlap, and it must be aligned."""
    memory = np.zeros(2048, np.float32)
    start, x = -memory.ctypes.data % 128 // 4, integers(16, 16)
    memory[start : start + 256] = x.ravel()

    def on(first):
        return cl.Buffer(queue.context, cl.mem_flags.USE_HOST_PTR, hostbuf=memory[first:])

    whole = on(start)
    a, out = (
        cla.Array(queue, x.shape, x.dtype, data=whole.get_sub_region(0, 1024)) for _ in range(2)
    )
    np.testing.assert_array_equal(tw.ops.gemm(a, a, out=out).get(), x @ x)
    with pytest.raises(tw.InputError, match="128-byte aligned"):
        tw.ops.gemm(cla.Array(queue, x.shape, x.dtype, data=on(start + 1)), x)
