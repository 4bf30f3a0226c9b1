"""The builder's composite layers, against PyTorch, and graphs whose sizes depend on values."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

import tilework as tw
from tests.support.harness import model_of, normal

RNG = np.random.default_rng(0)
X, VECTOR = normal(RNG, 2, 12, 5, 7), normal(RNG, 12)
V = torch.from_numpy(VECTOR)


def resizing(mode, ours, theirs):
    torch_mode = {"linear": "bilinear", "cubic": "bicubic"}.get(mode, mode)
    return lambda g, x: g.resize(x, mode=mode, **ours), lambda x: functional.interpolate(
        x, mode=torch_mode, **theirs
    )


LAYERS = {
    "prelu": (lambda g, x: g.prelu(x, VECTOR), lambda x: functional.prelu(x, V)),
    "stack": (lambda g, x: g.stack([x, -x], -2), lambda x: torch.stack([x, -x], -2)),
    "channel_shuffle": (
        lambda g, x: g.channel_shuffle(x, 3),
        lambda x: functional.channel_shuffle(x, 3),
    ),
    "depth_to_space": (
        lambda g, x: g.depth_to_space(x, 2, "CRD"),
        lambda x: functional.pixel_shuffle(x, 2),
    ),
    "l2_normalize": (lambda g, x: g.l2_normalize(x), functional.normalize),
    "local_response_norm": (
        lambda g, x: g.local_response_norm(x, 5, 0.3),
        lambda x: functional.local_response_norm(x, 5, 0.3),
    ),
    "instance_norm": (
        lambda g, x: g.instance_norm(x, VECTOR),
        lambda x: functional.instance_norm(x, weight=V),
    ),
    "argmin": (lambda g, x: g.argmin(x, 1), lambda x: x.argmin(1)),
    "nonzero": (lambda g, x: g.nonzero(g.relu(x)), lambda x: x.relu().nonzero().T),
    "nearest": resizing("nearest", dict(scale=1.5), dict(scale_factor=1.5)),
    "cubic": resizing("cubic", dict(size=(8, 4)), dict(size=(8, 4))),
    "corners": resizing(
        "linear",
        dict(scale=1.7, coordinates="align_corners"),
        dict(scale_factor=1.7, align_corners=True),
    ),
    "antialias": resizing("cubic", dict(size=3, antialias=True), dict(size=3, antialias=True)),
}


@pytest.mark.parametrize("name", LAYERS)
def test_layer_on_dynamic_sizes(name):
    build, theirs = LAYERS[name]
    g = tw.Graph()
    g.output("y", build(g, g.input("x", ("n", 12, "h", "w"))))
    np.testing.assert_allclose(
        tw.compile(g)(X), theirs(torch.from_numpy(X)).numpy(), 1e-5, 1e-5, strict=True
    )


bounds = st.none() | st.integers(-9, 9)


@given(start=bounds, end=bounds, step=st.sampled_from([1, 2, 5, -1, -3]))
def test_slice_of_a_dynamic_axis(start, end, step):
    g = tw.Graph()
    g.output("y", g.slice(g.input("x", ("n",), "int64"), [start], [end], steps=[step]))
    model = tw.compile(g)
    for length in (0, 1, 4, 12):
        first = (
            None if start is None else max(start, -length)
        )  # ONNX clamps it going backwards too.
        assert model(np.arange(length)).tolist() == list(range(length))[first:end:step]


def test_a_composite_layer_has_its_name_and_hints_or_adds_nothing():
    g = tw.Graph()
    x = g.input("x", (2, 8))
    assert g.layer_norm(x, np.ones(8), name="norm", fast_math=False).name == "norm"
    assert [node.fast_math for node in g.nodes.values()] == [False, False]
    with pytest.raises(tw.ModelError, match=r"layer_norm.*do not broadcast"):
        g.layer_norm(x, np.ones(7))
    assert list(g.nodes) == ["norm/layer_norm", "norm"]


def test_stages_serve_any_count_and_can_be_included_and_profiled():
    inner = tw.Graph()
    x = inner.input("x", ("n",))
    inner.output("kept", inner.gather(x, inner.reshape(inner.nonzero(x), [-1])))
    g = tw.Graph()
    y = g.input("y", ("m",))
    once = g.include(inner, {"x": y})["kept"]
    g.output("twice", g.include(inner, {"x": once - 1})["kept"])
    g.output("early", y * 2)
    model = tw.compile(g)
    for values, expected in (([0, 1, 3, 0, 5], [2, 4]), ([0, 0], []), ([], []), ([7], [6])):
        twice, early = model(values)
        assert (twice.tolist(), early.tolist()) == (expected, [2 * v for v in values])
    assert [row.op for row in model.profile({"y": [2.0]}, 1)].count("nonzero") == 2


def test_inputs_convert_only_if_they_keep_their_meaning():
    model = model_of(lambda g, x: x + 1, np.zeros(2, np.int8))
    assert model(np.array([1, -5], np.int64)).tolist() == [2, -4]
    for faulty, message in (
        ([1, 300], "int8 cannot hold the element at"),
        ([1.0, 2.0], "got float64"),
    ):
        with pytest.raises(tw.InputError, match=message):
            model(faulty)


@pytest.mark.parametrize(
    "make",
    [
        lambda t: t.bfloat16(),
        lambda t: t.bfloat16().T.contiguous().T,
        lambda t: t.to(torch.float8_e4m3fn),
        lambda t: t.half(),
        lambda t: t.double(),
        lambda t: torch.nn.Parameter(t.bfloat16(), requires_grad=False),
        lambda t: torch.complex(t, -t).conj().imag,
        lambda t: list(t.bfloat16()),
    ],
)
def test_pytorch_tensors_serve_as_inputs_and_weights(make):
    values = np.array([[1, 2], [-0.5, 3]], np.float32)
    tensor = make(torch.from_numpy(values))
    model = model_of(lambda g, x: x @ tensor, values)
    for got in (model(tensor), tw.ops.gemm(tensor, tensor)):
        np.testing.assert_array_equal(got, values @ values)


@pytest.mark.parametrize(
    "tensor", [torch.ones(2, device="meta"), torch.ones(2).to_sparse(), torch.ones(2) * 1j]
)
def test_pytorch_tensors_without_real_values_in_memory_are_refused(tensor):
    with pytest.raises(tw.InputError, match="expected an array"):
        model_of(lambda g, x: x + 1, np.zeros(2, np.float32))(tensor)
