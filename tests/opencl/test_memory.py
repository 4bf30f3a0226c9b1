"""A device's arena, and what a model holds there."""

import gc
import pickle
import weakref

import numpy as np
import pyopencl.array as cla
import pytest

import tilework as tw
from tests.support.harness import model_of, normal
from tilework import _native
from tilework.backends.opencl import arrays, stream

pytestmark = pytest.mark.opencl
RNG = np.random.default_rng(0)


@pytest.fixture
def buffers(monkeypatch):
    """The size of each buffer that is made."""
    sizes, make = [], stream._allocate
    monkeypatch.setattr(stream, "_allocate", lambda *x: sizes.append(x[-1]) or make(*x))
    return sizes


def test_an_arena_may_be_larger_than_a_buffer(buffers, device, monkeypatch):
    x, y = normal(RNG, 2, 40, 100)
    monkeypatch.setattr(type(device.handle), "max_mem_alloc_size", x.nbytes * 5 // 2)
    model = model_of(lambda g, x, y: g.softmax(x) + g.softmax(y) * x, x, y)
    [memory] = model._devices
    expected = model_of(lambda g, x, y: g.softmax(x) + g.softmax(y) * x, x, y, target="cpu")(x, y)
    np.testing.assert_allclose(model(x, y), expected, 1e-5, 1e-6)
    assert max(buffers) <= memory.largest_buffer < sum(buffers) == memory.arena.nbytes


def test_a_tensor_larger_than_a_buffer_leaves_the_model_usable(device, monkeypatch):
    g = tw.Graph()
    g.output("y", g.relu(g.input("x", ("n",))))
    model, x = tw.compile(g, target="opencl"), np.ones(8, np.float32)
    model(x)
    with monkeypatch.context() as patch:
        patch.setattr(type(device.handle), "max_mem_alloc_size", 1000)
        with pytest.raises(tw.DeviceError, match="buffers of at most 1000 bytes"):
            model(np.ones(300, np.float32))
    np.testing.assert_array_equal(model(x), x)


def test_the_arena_shrinks_after_a_huge_request(buffers):
    g = tw.Graph()
    g.output("y", g.relu(g.input("x", ("n",))))
    model, small = tw.compile(g, target="opencl"), np.float32([-1, 2] * 8)
    [memory] = model._devices
    for _ in range(2):
        memory.arena_slot(0)
        huge = _native.Plan([memory.arena.reservation([80 << 20])], 0, [], [], [])
        _native.Runner([], print, lambda *_, plan=huge: plan).run(())
        held = []
        for _ in range(5):
            np.testing.assert_array_equal(model(small), small.clip(0))
            held.append(memory.arena.nbytes)
        assert held == [80 << 20] * 2 + [512] * 3
    assert buffers == [80 << 20, 512] * 2


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


def test_a_snapshot_frees_its_plans_at_once(queue, no_collector, monkeypatch):
    plans, construct = [], arrays.GemmLaunches.__init__
    monkeypatch.setattr(
        arrays.GemmLaunches,
        "__init__",
        lambda p, *a: plans.append(weakref.ref(p)) or construct(p, *a),
    )
    w = tw.ops.pack(normal(RNG, 24, 16))
    tw.ops.gemm(cla.to_device(queue, normal(RNG, 9, 24)), w)
    del w
    assert [plan() for plan in plans] == [None]


def test_deleting_a_model_frees_its_arena_at_once(no_collector):
    x, w = normal(RNG, 1, 4, 6, 6), normal(RNG, 4, 4, 3, 3)
    model = model_of(lambda g, x: g.conv2d(x, w), x, conv_method="winograd")
    twin = pickle.loads(pickle.dumps(model))  # Its filters come back from the device.
    np.testing.assert_array_equal(twin(x), model(x))
    [arena] = [weakref.ref(memory.arena) for memory in model._devices]
    del model
    assert arena() is None
