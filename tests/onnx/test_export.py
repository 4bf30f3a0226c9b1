"""Graphs survive `to_onnx` and `from_onnx`, and ONNX Runtime gives their results from the file."""

import inspect

import numpy as np
import onnx
import onnxruntime
import pytest

import tilework as tw
from tests.support.harness import normal
from tilework.onnx import export

C = 8  # The channels of the image that each layer takes.


def recurrent(kind, gates, **options):
    def layer(g, x, w):
        count = 2 if options.get("direction") == "bidirectional" else 1
        weights = w(count, gates * 3, C), w(count, gates * 3, 3), w(count, gates * 6)
        return getattr(g, kind)(g.transpose(x[..., 0], [2, 0, 1]), *weights, **options)

    return layer


def simply(method, *arguments, **options):
    return lambda g, x, w: getattr(g, method)(x, *arguments, **options)


def whole(g, x):
    return g.cast(x * 9, "int32")


def boxes(g, x):
    corners = g.activation(x[:1, :, 0, :2], "abs")
    return g.concat([corners, corners + 1], -1)


ACTIVATIONS = """identity abs square exp erf relu relu6 lu_bounded_relu leaky_relu linear sigmoid
    tanh softplus elu hard_swish swish mish gelu gelu_tanh"""
UNARY = "sqrt exp expm1 log log1p erf sin cos tan asin acos atan sinh cosh tanh asinh atanh"
EXACT = "floor ceil round negative abs sign"

# These give an image of C channels again, so that they can follow each other.
IMAGE_LAYERS = {
    "activation": lambda g, x, w: g.activation(x, "tanh", 2.0, 0.5),
    "add": lambda g, x, w: g.add(x, w(C, 1, 1)),
    "sub": lambda g, x, w: g.sub(1, x),
    "mul": lambda g, x, w: g.mul(x, g.mean(x, [2, 3], True)),
    "div": lambda g, x, w: g.div(x, x * x + 1),
    "maximum": lambda g, x, w: g.maximum(x, w(C, 1, 1)),
    "minimum": lambda g, x, w: g.minimum(x, 0.5),
    "where": lambda g, x, w: g.where((x > 0) | ~(x >= 0), x, x * 2),
    "relu": simply("relu"),
    "prelu": lambda g, x, w: g.prelu(x, w(C)),
    "conv2d": lambda g, x, w: g.conv2d(x, w(C, 4, 3, 3), w(C), 1, 1, groups=2, activation="gelu"),
    "conv2d same": lambda g, x, w: g.conv2d(x, w(C, C, 2, 3), padding="same", dilation=2),
    "conv_transpose2d": lambda g, x, w: g.conv_transpose2d(x, w(C, C, 3, 3), w(C), 2, 1, 1),
    "max_pool2d": simply("max_pool2d", 3, 1, 1),
    "avg_pool2d": simply("avg_pool2d", 3, 1, 1, count_include_pad=False),
    "batch_norm": lambda g, x, w: g.batch_norm(x, mean=w(C), var=w(C) ** 2 + 1, bias=w(C)),
    "group_norm": lambda g, x, w: g.group_norm(x, 2, w(C), w(C)),
    "instance_norm": lambda g, x, w: g.instance_norm(x, w(C), eps=0.1),
    "layer_norm": simply("layer_norm", axis=1),
    "rms_norm": simply("rms_norm", eps=0.1),
    "l2_normalize": simply("l2_normalize"),
    "local_response_norm": simply("local_response_norm", 3, 0.3),
    "softmax": simply("softmax", 1),
    "log_softmax": simply("log_softmax", 2),
    "cumsum": simply("cumsum", 1),
    "channel_shuffle": simply("channel_shuffle", 2),
    "concat": lambda g, x, w: g.concat([x, -x], 2),
    "concatenate": lambda g, x, w: g.concatenate([x[:, 3:], x[:, :3]], 1),
    "index": lambda g, x, w: x[:, ::-1, None][:, :, 0],
    "pad": simply("pad", [(0, 0), (0, 0), (1, 2), (0, 1)], value=3),
    "pad reflect": simply("pad", [(0, 0), (0, 0), (1, 2), (2, 1)], "reflect"),
    "transpose": simply("transpose", [0, 1, 3, 2]),
    "resize": simply("resize", scale=2),
    "resize linear": simply("resize", (7, 6), mode="linear"),
    "resize cubic": simply("resize", scale=1.5, mode="cubic", coordinates="align_corners"),
    "attention": lambda g, x, w: g.attention(x, x[:, :2], x[:, 2:4], causal=True, scale=0.3),
}
LAYERS = IMAGE_LAYERS | {
    "activations": lambda g, x, w: [g.activation(x, name) for name in ACTIVATIONS.split()],
    "apply": lambda g, x, w: [g.apply(f, g.activation(x, "sigmoid")) for f in UNARY.split()],
    "apply exactly": lambda g, x, w: [g.apply(name, x * 3) for name in EXACT.split()],
    "apply to two": lambda g, x, w: [(x * x) ** 1.5, x % 3, g.apply("fmod", x, 2), x != 0, x <= 0],
    "apply to integers": lambda g, x, w: [whole(g, x) % 4, whole(g, x) & 5, ~whole(g, x)],
    "floor_div": lambda g, x, w: [x // 0.25, whole(g, x) // -4, g.div(whole(g, x), 4)],
    "cast": lambda g, x, w: [g.cast(x, name) for name in ("float16", "int64", "bool")],
    "argmax": simply("argmax", 1),
    "argmin": simply("argmin", -1, True),
    "top_k": simply("top_k", 3, 1, False),
    "mean": simply("mean"),
    "reduce": lambda g, x, w: [g.reduce(x, f, 1) for f in ("sum", "product", "maximum", "minimum")],
    "global_avg_pool": simply("global_avg_pool"),
    "global_max_pool": simply("global_max_pool"),
    "conv2d strided": lambda g, x, w: g.conv2d(x, w(3, C, 3, 3), stride=2, padding="same_lower"),
    "dilated, strided and same": lambda g, x, w: [
        g.conv2d(x, w(3, C, 3, 2), stride=2, padding="same", dilation=2),
        g.max_pool2d(x, 3, 2, "same_lower", 2),
        g.avg_pool2d(x, 3, 2, "same", count_include_pad=False, dilation=2),
    ],
    "quantised pooling": lambda g, x, w: g.avg_pool2d(g.quantize(x, 0.03, 128), 3),
    "conv3d": lambda g, x, w: g.conv3d(x[:, None], w(3, 1, 2, 3, 3), w(3), (2, 1, 1), 1),
    "conv_transpose3d": lambda g, x, w: g.conv_transpose3d(x[:, None], w(1, 2, 2, 2, 2), stride=2),
    "deform_conv": lambda g, x, w: g.deform_conv(x, x[:, :2], w(3, C, 1, 1), w(3), mask=x[:, :1]),
    "max_pool3d": lambda g, x, w: g.max_pool3d(x[:, None], 2, ceil_mode=True),
    "avg_pool3d": lambda g, x, w: g.avg_pool3d(x[:, None], 3, 2, 1),
    "fully_connected": lambda g, x, w: [
        g.fully_connected(g.transpose(x, [0, 2, 3, 1]), w(5, C), w(5), activation="relu"),
        g.fully_connected(g.resize(x, (2, 2)), w(5, 4 * C), weights_layout="NHWC"),
    ],
    "gemm": lambda g, x, w: g.gemm(x[0, :, 0], w(5, C), w(5), 0.5, 2.0, trans_a=True, trans_b=True),
    "matmul": lambda g, x, w: g.matmul(x, g.transpose(x, [0, 1, 3, 2])),
    "attention masked": lambda g, x, w: [
        g.attention(x, x, x, x[..., :1] > 0, scale=0.5),
        g.attention(x[:, :, 2:], x, x, causal="bottom_right", scale=0.5),
    ],
    "rotary": lambda g, x, w: [
        g.rotary(y := g.transpose(x, [0, 3, 2, 1]), at := whole(g, x[0, 0, :, 0] ** 2), w(4)),
        g.rotary(y, at, w(3), interleaved=True),
    ],
    "lstm": recurrent("lstm", 4, direction="bidirectional", clip=2.0),
    "gru": recurrent("gru", 3, linear_before_reset=True, batch_first=True),
    "rnn": recurrent("rnn", 1, direction="reverse", activations=["relu"]),
    "depth_to_space": lambda g, x, w: [g.depth_to_space(x, 2, mode) for mode in ("DCR", "CRD")],
    "expand": lambda g, x, w: g.expand(x[:, :1], x.shape),
    "flatten": simply("flatten", 2),
    "reshape": lambda g, x, w: g.reshape(x, [x.shape[0] * 2, -1, x.shape[3]]),
    "slice": simply("slice", [-2, 1], [None, -1], [3, 2], [-2, 2]),
    "split": simply("split", [3, 5], 1),
    "squeeze": lambda g, x, w: g.squeeze(x[:, :1], 1),
    "stack": lambda g, x, w: g.stack([x, -x], -2),
    "gather": lambda g, x, w: g.gather(x, g.constant([[0, -1], [3, 3]], dtype="int64"), 1),
    "nonzero": lambda g, x, w: g.flatten(g.nonzero(x > 0), 0),
    "grid_sample": lambda g, x, w: g.grid_sample(x, x[..., :2], padding_mode="border"),
    "roi_align": lambda g, x, w: g.roi_align(x, boxes(g, x)[0], np.zeros(C, np.int64), (2, 3)),
    "non_max_suppression": lambda g, x, w: g.non_max_suppression(boxes(g, x), x[:1, None, :, 1, 1]),
    "quantize": lambda g, x, w: g.quantize(x, 0.0625, 3, "int8"),
    "dequantize": lambda g, x, w: g.dequantize(g.quantize(x, 0.125, 99), w(C) ** 2, 7),
}
NO_LAYERS = {"constant", "hints", "include", "input", "output", "to_dot"}


def assert_survives(layers, seed, path):
    rng, g = np.random.default_rng(seed), tw.Graph()
    image = normal(rng, rng.integers(1, 3), C, *rng.integers(4, 9, 2))
    y = g.input("x", ("n", C, "h", "w") if seed % 2 else image.shape)
    for layer in layers:
        y = layer(g, y, lambda *shape: normal(rng, *shape) / 3)
    for i, tensor in enumerate(y if isinstance(y, (list, tuple)) else [y]):
        g.output(f"y{i}", tensor)
    tw.to_onnx(g, path)
    onnx.checker.check_model(path, full_check=True)
    expected = tw.compile(g).run({"x": image})
    again = tw.compile(tw.from_onnx(path)).run({"x": image})
    theirs = onnxruntime.InferenceSession(path).run(list(expected), {"x": image})
    assert list(again) == list(expected)
    for results in (again.values(), theirs):
        for got, want in zip(results, expected.values(), strict=True):
            assert (got.dtype, got.shape) == (want.dtype, want.shape)
            np.testing.assert_allclose(got.astype(float), want.astype(float), 2e-4, 2e-4)


def test_no_layer_is_left_out():
    methods = {name for name, _ in inspect.getmembers(tw.Graph, inspect.isfunction)}
    assert {name for name in methods if name[0] != "_"} - NO_LAYERS <= LAYERS.keys()


@pytest.mark.parametrize("seed", [0, 1], ids=["fixed", "dynamic"])
@pytest.mark.parametrize("name", LAYERS)
def test_each_layer(name, seed, tmp_path):
    assert_survives([LAYERS[name]], seed, tmp_path / "m.onnx")


@pytest.mark.parametrize("seed", range(30))
def test_random_graphs(seed, tmp_path):
    rng = np.random.default_rng(seed)
    names = rng.choice(list(IMAGE_LAYERS), 5)
    assert_survives([LAYERS[name] for name in names], seed, tmp_path / "m.onnx")


def test_hints_and_names_come_back(tmp_path):
    g, filters = tw.Graph(), np.ones((4, 4, 3, 3), np.float32)
    with g.hints(fast_math=True, conv_method="winograd"):
        x = g.conv2d(g.input("x", (1, 4, 9, 9)), filters, np.ones(4), name="a", fast_math=False)
        x = g.conv2d(x, filters, stride=2, activation="relu", name="b")
    g.output("y", g.conv2d(x, filters[..., :1, :1], name="c", precision="float16"))
    tw.to_onnx(g, tmp_path / "m.onnx")
    again = tw.from_onnx(tmp_path / "m.onnx")
    for hint in ("fast_math", "conv_method", "precision"):
        before, after = ([getattr(each.nodes[x], hint) for x in "abc"] for each in (g, again))
        assert before == after
    before, after = ([row.kernel for row in tw.compile(each).explain()] for each in (g, again))
    assert before == after


def test_a_failure_leaves_the_old_file(tmp_path):
    (path := tmp_path / "m.onnx").write_text("old")
    g = tw.Graph()
    x = g.input("x", (2,))
    with pytest.raises(tw.ModelError, match="at least one output"):
        tw.to_onnx(g, path)
    g.output("y", x)
    with pytest.raises(tw.ModelError, match=r"cannot write .*absent"):
        tw.to_onnx(g, tmp_path / "absent/m.onnx")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_large_weights_lie_beside_what_a_link_names(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "_LARGEST_MESSAGE", 0)
    g, w = tw.Graph(), normal(np.random.default_rng(0), 64, 64)
    g.output("y", g.input("x", (64, 64)) @ w)
    (folder := tmp_path / "versions").mkdir()
    (another := folder / "latest.onnx.data").write_bytes(b"another model's")
    (link := tmp_path / "latest.onnx").symlink_to(folder / "2.onnx")
    tw.to_onnx(g, link)
    assert (another.read_bytes(), link.is_symlink()) == (b"another model's", True)
    assert (folder / "2.onnx.data").stat().st_size == w.nbytes
    for path in (link, folder / "2.onnx"):
        np.testing.assert_array_equal(tw.compile(path)(np.eye(64, dtype=np.float32)), w)
