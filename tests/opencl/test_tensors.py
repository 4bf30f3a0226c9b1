"""`ops.gemm` on PyTorch's CUDA tensors."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import tilework as tw

pytestmark = pytest.mark.opencl
# For a few rows, for a split K, and for a tensor map.
SHAPES = [(1, 512, 256), (9, 16, 24), (128, 256, 4096), (2048, 2048, 512)]


@pytest.fixture
def integers(torch):
    """Products of these are exact."""
    torch.manual_seed(0)
    return lambda *shape, dtype=torch.float16: torch.randint(-1, 2, shape, device="cuda").to(dtype)


def product(a, b):
    return (a.double() @ b.double()).to(a.dtype)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_the_result_is_a_tensor(torch, integers, dtype, shape):
    (m, n, k), dtype = shape, getattr(torch, dtype)
    a, b, c = (integers(*sizes, dtype=dtype) for sizes in [(m, k), (k, n), (n,)])
    expected = (2 * product(a.double(), b) - c).relu().to(dtype)
    for weights in (b, tw.ops.pack(torch.nn.Parameter(b))):
        got = tw.ops.gemm(a, weights, c, 2.0, -1.0, activation="relu")
        torch.testing.assert_close(got, expected, rtol=0, atol=0)


VIEWS = {
    "whole": lambda x: x,
    "transposed": lambda x: x.T,
    "strided": lambda x: x[::2, ::2],
    "unaligned": lambda x: x[1:, 1:],
    "empty": lambda x: x[:0, :0],
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_any_strides_and_a_result_over_its_operands(torch, integers, view):
    x = integers(96, 96)
    expected, a = x.clone(), view(x)
    view(expected).copy_(product(a, a) + a)
    assert tw.ops.gemm(a, a, a, out=a) is a
    assert torch.equal(x, expected)


def test_no_depth_leaves_the_bias(torch, integers):
    c = integers(3, 4)
    assert torch.equal(tw.ops.gemm(integers(3, 0), integers(0, 4), c), c)


@pytest.mark.parametrize("shape", SHAPES[2:], ids=str)
def test_calls_keep_the_order_of_their_streams(torch, integers, shape):
    m, n, k = shape
    b, inputs = integers(k, n), integers(4, 8, m, k)
    weights, expected = tw.ops.pack(b), product(inputs, b)
    tw.ops.gemm(inputs[0, 0], weights)
    torch.cuda.synchronize()

    def late_products(given):
        with torch.cuda.stream(torch.cuda.Stream()):
            late = torch.zeros_like(given)
            torch.cuda._sleep(10**7)
            return torch.stack([tw.ops.gemm(a, weights) for a in late.copy_(given)]).cpu()

    with ThreadPoolExecutor(4) as pool:
        assert torch.equal(torch.stack(list(pool.map(late_products, inputs))), expected.cpu())


@pytest.mark.parametrize("shape", SHAPES[2:], ids=str)
def test_pytorch_captures_it_in_a_graph(torch, integers, shape):
    m, n, k = shape
    a, b, graph = integers(2, m, k), integers(k, n), torch.cuda.CUDAGraph()
    weights = tw.ops.pack(b)
    tw.ops.gemm(a[0], weights)
    with torch.cuda.graph(graph):
        got = torch.stack([tw.ops.gemm(x, weights) for x in a])
    a.copy_(integers(2, m, k))
    graph.replay()
    assert torch.equal(got, product(a, b))


def test_bad_operands_are_named(torch, integers):
    x = integers(8, 8)
    for operands, options, message in [
        ((x, x.cpu()), {}, "one library on cuda:0, got Tensor"),
        ((x, x, x.cpu().numpy()), {}, "got numpy.ndarray"),
        ((x, x.to_sparse()), {}, "dense tensor"),
        ((x, None), {}, "for b, got None"),
        ((x, x.int()), {}, "input 'b': expected float32, float16 or bfloat16, got int32"),
        ((x, x.cfloat()), {}, "real numbers"),
        ((x, x.cfloat().conj().imag), {}, "resolve_neg"),
        ((x, x[:3]), {}, "8"),
        ((x, x), {"out": x.float()}, "for out, got float32"),
        ((x, x), {"out": x[0].clone().expand(8, 8)}, "a place for each element"),
        ((x, x), {"target": "cpu"}, "expected an OpenCL target"),
    ]:
        with pytest.raises(tw.InputError, match=message):
            tw.ops.gemm(*operands, **options)
