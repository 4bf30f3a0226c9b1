"""Other libraries' tensors on the GPU. Without one, the host's memory stands in for it."""

import ctypes
import logging
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import tilework as tw
from tests.support.harness import normal
from tilework import _native
from tilework.backends.opencl.exchange import DLPACK_TYPES, CudaExchange
from tilework.backends.opencl.stream import Stream
from tilework.graph.dtypes import ALL_TYPES

pytestmark = pytest.mark.opencl
RNG = np.random.default_rng(0)
W = normal(RNG, 64, 2048) / 8


class StandInTensor:
    def __init__(self, array, device=(2, 0)):
        self.array, self.shape, self.dtype, self.device = array, array.shape, array.dtype, device

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, stream):
        return self.array.__dlpack__()


class StandInContext:
    device, copy = 0, staticmethod(ctypes.memmove)

    def allocate(self, size):
        memory = np.empty(size, np.uint8)
        return SimpleNamespace(address=memory.ctypes.data, memory=memory)

    def finish(self):
        pass


@pytest.fixture
def on_gpu(device, monkeypatch, request):
    """It takes an array, and a view to take of the tensor."""
    if device.cuda:
        torch = request.getfixturevalue("torch")
        return lambda x, view=lambda x: x: view(torch.from_numpy(x).cuda())
    monkeypatch.setattr(_native, "CudaPool", lambda context: context)
    monkeypatch.setattr(Stream, "exchange", CudaExchange(StandInContext()))
    return lambda x, view=lambda x: x: StandInTensor(view(x))


def layer(**options):
    g = tw.Graph()
    g.output("y", g.relu(g.input("x", ("n", 64)) @ W))
    return tw.compile(g, target="opencl", **options)


@pytest.mark.parametrize("fast_math", [False, True])
def test_tensors_stay_on_the_device(on_gpu, monkeypatch, fast_math):
    model, batches = layer(fast_math=fast_math), [normal(RNG, n, 64) for n in (9, 9, 9, 300, 0, 9)]
    expected = list(map(model, batches))
    monkeypatch.delattr(_native, "Transfer")
    monkeypatch.delattr(CudaExchange, "uploaded")
    results = [model(on_gpu(x)) for x in batches]
    for got, wanted in zip(results, expected, strict=True):
        assert (got.__dlpack_device__()[0], got.dtype, got.shape) == (2, wanted.dtype, wanted.shape)
        np.testing.assert_array_equal(got, wanted)


@pytest.mark.parametrize(
    ("shape", "dtype", "view", "stays"),
    [
        ((5, 64), "f4", lambda x: x[2:], True),
        ((64, 3), "f4", lambda x: x.T, False),
        ((3, 128), "f4", lambda x: x[:, ::2], False),
        ((3, 64), "f2", lambda x: x, False),
    ],
)
def test_any_layout_and_float_type(on_gpu, caplog, shape, dtype, view, stays):
    model, x = layer(), normal(RNG, *shape).astype(dtype)
    with caplog.at_level(logging.DEBUG, "tilework"):
        np.testing.assert_array_equal(model(on_gpu(x, view)), model(view(x)))
    assert ("passes through the host" not in caplog.text) == stays


def test_steps_on_the_cpu_and_arrays_beside_tensors(on_gpu):
    g = tw.Graph()
    x, y, z = (g.input(name, (4, 8)) for name in "xyz")
    g.output("both", g.relu(x, target="cpu") + x * y + z)
    g.output("cpu", g.relu(y + z, target="cpu"))
    g.output("view", g.reshape(g.relu(z), (32,)))
    g.output("same", x)
    model, feed = tw.compile(g, target="opencl"), {name: normal(RNG, 4, 8) for name in "xyz"}
    results = model.run(feed | {name: on_gpu(feed[name]) for name in "xz"})
    for name, expected in model.run(feed).items():
        assert results[name].__dlpack_device__()[0] == 2
        np.testing.assert_array_equal(results[name], expected)


def test_sizes_that_depend_on_values(on_gpu):
    from onnx.parser import parse_model

    text = """<ir_version: 8, opset_import: ["": 17]>
    g (float[n] x) => (int64[1, m] y) { r = Relu(x) y = NonZero(r) }"""
    model = tw.compile(parse_model(text), target="opencl")
    np.testing.assert_array_equal(model(on_gpu(np.float32([1, -2, 3]))), [[0, 2]])


def test_results_into_arrays_and_from_many_threads(on_gpu):
    model, batches = layer(), [normal(RNG, 1 + i % 3, 64) for i in range(24)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda x: model(on_gpu(x)), batches))
    for x, got in zip(batches, results, strict=True):
        out = model.run({"x": on_gpu(x)}, out={"y": np.empty(got.shape, got.dtype)})["y"]
        np.testing.assert_array_equal(got, out)
        np.testing.assert_array_equal(out, model(x))


def test_bad_tensors(on_gpu):
    model, g = layer(), tw.Graph()
    g.output("y", g.gather(g.input("x", (3,)), g.input("i", (1,), "int64")))
    for tensor, message in [
        (on_gpu(normal(RNG, 2, 63)), r"input 'x': expected shape \('n', 64\)"),
        (on_gpu(np.ones((2, 64), "i4")), "input 'x': expected dtype float32, got int32"),
        (on_gpu(np.ones((2, 64), "c8")), "input 'x': expected a tensor of real numbers"),
        (StandInTensor(normal(RNG, 2, 64), (2, 99)), "input 'x': .* got one on cuda:99"),
    ]:
        with pytest.raises(tw.InputError, match=message):
            model(tensor)
    with pytest.raises(tw.InputError, match="out of range"):
        tw.compile(g, target="opencl")(on_gpu(normal(RNG, 3)), on_gpu(np.int64([3])))


@pytest.mark.parametrize("dtype", ALL_TYPES, ids=str)
def test_capsules_read_as_numpy_writes_them(device, dtype):
    x, slot = np.zeros((3, 4), dtype)[1:, ::2], Stream(device).hold(np.zeros(1))
    described = DLPACK_TYPES[dtype], [2, 2], [4, 2]
    assert _native.read_capsule(x.__dlpack__()) == (x.ctypes.data, *described)
    ours = _native.make_capsule(slot, (2, 0), *described)
    assert _native.read_capsule(ours) == (slot.address, *described)


def test_pytorch_shares_results_and_its_streams_are_awaited(torch):
    model, x = layer(), normal(RNG, 9, 64)
    given, late = torch.from_numpy(x).cuda(), torch.zeros(9, 64, device="cuda")
    expected = model(x)
    model(given)
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**8)
        result = model(late.copy_(given))
    shared = torch.from_dlpack(result)
    assert shared.data_ptr() == result.address
    del result
    model(-given)  # It must not be given the same memory.
    np.testing.assert_array_equal(shared.cpu(), expected)
    with pytest.raises(tw.InputError, match="gradient"):
        model(given.requires_grad_())


def test_a_result_feeds_the_next_model(torch):
    g, x = tw.Graph(), normal(RNG, 9, 64)
    g.output("z", -g.input("y", ("n", 2048)))
    first, second = layer(), tw.compile(g, target="opencl")
    np.testing.assert_array_equal(second(first(torch.from_numpy(x).cuda())), -first(x))


def test_models_come_and_go_while_pytorch_captures_a_graph(torch):
    x, graph = normal(RNG, 9, 64), torch.cuda.CUDAGraph()
    expected, counter = layer()(x), torch.zeros(1, device="cuda")
    with ThreadPoolExecutor(1) as pool, torch.cuda.graph(graph):
        counter += 1
        got = pool.submit(lambda: layer()(x)).result()
    graph.replay()
    assert counter.item() == 1
    np.testing.assert_array_equal(got, expected)
