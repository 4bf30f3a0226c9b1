"""relu(A @ B + bias), with the operands on the device and B packed beforehand."""

import ctypes
import functools
import math

import numpy as np
import pyopencl.array as cla
import pytest

import tilework as tw
from benchmarks.opencl.engine import Engine
from tilework.backends.opencl import gemm
from tilework.backends.opencl.choice import Chooser
from tilework.backends.opencl.device import open_device
from tilework.backends.opencl.elementwise import evaluate
from tilework.backends.opencl.output import Output
from tilework.backends.opencl.problem import Problem
from tilework.backends.opencl.stream import Recording, Stream
from tilework.backends.region import Region
from tilework.graph import nodes

REPEATS = 10
CHECKED_ROWS = np.s_[::61]
TOLERANCES = {"float32": 1e-5, "float16": 1e-3, "bfloat16": 5e-3}


class Product:
    def __init__(self, m, n, k, dtype="float32"):
        normal = functools.partial(np.random.default_rng(0).standard_normal, dtype=np.float32)
        self.shape, self.dtype = (m, n, k), np.dtype(dtype)
        operands = normal((m, k)), normal((k, n)) / np.float32(k**0.5), normal(n)
        self.a, self.b, self.bias = (x.astype(dtype).astype(np.float32) for x in operands)

    def reference(self, dtype=None):
        sums = self.a[CHECKED_ROWS].astype(np.float64) @ self.b.astype(np.float64)
        return {
            "flops": 2 * math.prod(self.shape),
            "expected": np.maximum(sums + self.bias, 0),
            "tolerance": TOLERANCES[dtype or self.dtype.name],
        }

    def __str__(self):
        return "x".join(map(str, self.shape))


def to_device(queue, array, dtype):
    """By its bits, since pyopencl cannot copy bfloat16."""
    return cla.to_device(queue, array.astype(dtype).view(f"u{dtype.itemsize}")).view(dtype)


def rows_of(out):
    return out.view(f"u{out.dtype.itemsize}").get().view(out.dtype)[CHECKED_ROWS]


def tilework(queue, product, dtype=None, activation="relu", **options):
    dtype = np.dtype(dtype or product.dtype)
    a, bias = to_device(queue, product.a, dtype), to_device(queue, product.bias, dtype)
    b = tw.ops.pack(product.b, fast_math=product.dtype != dtype)
    out = cla.empty(queue, product.shape[:2], dtype)
    call = functools.partial(tw.ops.gemm, a, b, bias, activation=activation, out=out, **options)
    return Engine(call, queue.finish, rows_of)


def tensor_rows(y):
    return y[CHECKED_ROWS].float().cpu().numpy()


def on_tensors(torch, product):
    dtype = getattr(torch, product.dtype.name)
    a, bias = (torch.from_numpy(x).to("cuda", dtype) for x in (product.a, product.bias))
    b, out = tw.ops.pack(product.b), torch.empty(product.shape[:2], dtype=dtype, device="cuda")
    call = functools.partial(tw.ops.gemm, a, b, bias, activation="relu", out=out)
    return Engine(call, torch.cuda.synchronize, tensor_rows)


def with_relu_apart(queue, product, kernel):
    bare = tilework(queue, product, activation=None, kernel=kernel)
    out, relu = bare.call(), Recording(Stream(open_device(0), queue))
    region = Region.standard(relu.stream.slot(out.data), 0, out.dtype, out.shape)
    evaluate(relu, [nodes.Term(nodes.Activation("relu"), (0,))], [region], region)

    def call():
        bare.call()
        relu.replay()
        return out

    return bare._replace(call=call)


def clblast(queue, product, transposed):
    """The bare product, as it has no epilogue. The check adds that on the host."""
    try:
        sgemm = ctypes.CDLL("libclblast.so.1").CLBlastSgemm
    except OSError:
        pytest.skip("the peer needs Debian's libclblast1")
    m, n, k = product.shape
    a, out = cla.to_device(queue, product.a), cla.to_device(queue, np.zeros((m, n), np.float32))
    b = cla.to_device(queue, product.b.T.copy() if transposed else product.b)
    size, row_major, plain = ctypes.c_size_t, 101, 111

    def matrix(x):
        return ctypes.c_void_p(x.data.int_ptr), size(0), size(x.shape[1])

    arguments = (
        *(row_major, plain, plain + transposed, size(m), size(n), size(k)),
        *(ctypes.c_float(1), *matrix(a), *matrix(b), ctypes.c_float(0), *matrix(out)),
        *(ctypes.byref(ctypes.c_void_p(queue.int_ptr)), None),
    )

    def call():
        assert sgemm(*arguments) == 0
        return a, b, out

    return Engine(call, queue.finish, lambda x: np.maximum(rows_of(x[2]) + product.bias, 0))


def clblasts(queue, product):
    return {"B (K, N)": clblast(queue, product, False), "B (N, K)": clblast(queue, product, True)}


def cublas(torch, product):
    """With cuBLASLt's fused epilogue; in FP32, also the bare product."""
    dtype = getattr(torch, product.dtype.name)
    operands = product.a, product.b, product.bias
    a, b, bias = (torch.from_numpy(x).to("cuda", dtype) for x in operands)
    out = torch.empty(product.shape[:2], dtype=dtype, device="cuda")
    engines, wait = {}, torch.cuda.synchronize
    for layout, weights in {"B (K, N)": b, "B (N, K)": b.T.contiguous().T}.items():
        fused = functools.partial(torch._addmm_activation, bias, a, weights, out=out)
        engines[f"fused, {layout}"] = Engine(fused, wait, tensor_rows)
        if dtype == torch.float32:
            bare = functools.partial(torch.mm, a, weights, out=out)
            engines[f"bare, {layout}"] = Engine(
                bare, wait, lambda y: tensor_rows((y + bias).relu())
            )
    return engines


@pytest.mark.parametrize("shape", [(1024, 1024, 1024), (4096, 1024, 64)], ids=str)
@pytest.mark.parametrize("kernel", ["native", "reshaped", "reshaped_only_rhs"])
def test_portable_kernels(race, queue, kernel, shape):
    product = Product(*shape)
    peers = {
        "a separate activation": {kernel: with_relu_apart(queue, product, kernel)},
        "CLBlast": clblasts(queue, product),
    }
    ours = tilework(queue, product, kernel=kernel)
    race("Portable kernels", f"{kernel} {product}", ours, peers, **product.reference())


@pytest.mark.parametrize("size", [1024, 2048, 4096])
def test_fp32(race, queue, torch, size):
    product = Product(size, size, size)
    peers = {"CLBlast": clblasts(queue, product), "cuBLAS": cublas(torch, product)}
    race("FP32", str(product), tilework(queue, product), peers, **product.reference())


SHAPES = [
    *((size,) * 3 for size in (1024, 2048, 4096, 8192)),
    *((6304, 3072, 768), (128, 4096, 4096), (1, 14336, 4096)),
    *((4000, 4100, 4200), (4000, 4200, 4100)),
]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_tensor_cores(race, queue, torch, dtype, shape):
    product = Product(*shape, dtype)
    ours, on_arrays = on_tensors(torch, product), {"ours": tilework(queue, product)}
    peers = {"cuBLASLt": cublas(torch, product), "pyopencl's arrays": on_arrays}
    race("Tensor cores", f"{dtype} {product}", ours, peers, **product.reference())


def replayed(product):
    """As a model's steps are."""
    stream, (m, n, k), dtype = Stream(open_device(0)), product.shape, product.dtype
    method = Chooser(stream.device, stream.replays).best(Problem(1, m, n, k, dtype, dtype)).method
    packing, recording, out = Recording(stream), Recording(stream), stream.allocate(dtype, (m, n))
    b = gemm.prepare_rhs(packing, method, stream.upload(product.b))
    packing.replay()
    output = Output(out, bias=stream.upload(product.bias), activation=nodes.Activation("relu"))
    gemm.matmul(recording, method, stream.upload(product.a.astype(dtype)), b, output, True)
    call = functools.partial(stream.native.replay, recording.launches * REPEATS)

    def rows(_):
        return stream.read(out.slot, dtype, m * n).reshape(m, n)[CHECKED_ROWS]

    return Engine(call, stream.finish, rows)


def under_a_cuda_graph(torch, engine):
    out, graph = engine.call(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(REPEATS):
            engine.call()
    return Engine(graph.replay, engine.wait, lambda _: engine.fetch(out))


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_without_python(race, torch, shape):
    """A call is REPEATS products, which neither side launches from Python."""
    product = Product(*shape, "float16")
    peers = {name: under_a_cuda_graph(torch, e) for name, e in cublas(torch, product).items()}
    ours, reference = replayed(product), product.reference()
    reference["flops"] *= REPEATS
    race(f"{REPEATS} FP16 products", str(product), ours, {"cuBLASLt": peers}, **reference)


@pytest.mark.parametrize("size", [4096, 8192])
def test_fast_math(race, queue, torch, size):
    """We take and give FP32, and the peer BF16."""
    product = Product(size, size, size, "bfloat16")
    ours, peers = tilework(queue, product, "float32"), {"cuBLASLt": cublas(torch, product)}
    race("Fast math on FP32 arrays", str(product), ours, peers, **product.reference())
