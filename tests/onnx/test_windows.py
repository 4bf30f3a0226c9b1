"""Windows over signals, images and volumes of any size, against ONNX Runtime."""

import math

import numpy as np
import pytest

import tilework as tw
from tests.support import reference
from tests.support.harness import normal
from tests.support.networks import model_from, onnxruntime_session, relative_error

RNG = np.random.default_rng(0)


def agree(body, rank, outputs="float[] y", opset=20, **weights):
    axes = ", ".join("dhw"[-rank:])
    model = model_from(f"g (float[n, 4, {axes}] x) => ({outputs}) {{ {body} }}", opset, **weights)
    session, compiled = onnxruntime_session(model), tw.compile(model)
    for shape in ((2, 4, 5, 6, 7), (1, 4, 9, 5, 6)):
        feed = {"x": normal(RNG, *shape[: 2 + rank]).round(1)}  # Maxima have their ties.
        for got, expected in zip(compiled.run(feed).values(), session.run(None, feed), strict=True):
            np.testing.assert_allclose(got, expected, 1e-5, 2e-5, strict=True)
    return [row.op for row in compiled.explain() if row.kernel not in ("view", "")]


@pytest.mark.parametrize(
    "node",
    [
        "Conv<group = 2, strides = [2, 1, 2], dilations = [1, 2, 1],"
        " pads = [1, 0, 2, 0, 2, 1]>(x, w)",
        'Conv<group = 2, strides = [2, 2, 3], auto_pad = "SAME_LOWER">(x, w)',
        "ConvTranspose<strides = [2, 1, 3], pads = [1, 0, 0, 0, 1, 2],"
        " output_padding = [1, 0, 1]>(x, w)",
        'ConvTranspose<group = 2, strides = [2, 2, 2], auto_pad = "SAME_UPPER">(x, w)',
        "MaxPool<kernel_shape = [2, 3, 2], strides = [2, 2, 2], ceil_mode = 1>(x)",
        'AveragePool<kernel_shape = [3, 2, 3], strides = [2, 1, 2], auto_pad = "SAME_UPPER">(x)',
        "LpPool<kernel_shape = [2, 2, 3], p = 3, pads = [1, 0, 1, 0, 1, 1]>(x)",
    ],
)
def test_volumes(node):
    agree(f"y = {node}", 3, w=normal(RNG, 4, 2, 3, 2, 3))


@pytest.mark.parametrize("storage_order", [0, 1])
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_max_pool_gives_the_first_place_of_each_maximum(rank, storage_order):
    window = (
        f"kernel_shape = {[2, 3, 3][:rank]}, strides = {[2, 1, 2][:rank]}, pads = {[1] * 2 * rank},"
        f" dilations = {[2, 1, 1][:rank]}, storage_order = {storage_order}"
    )
    agree(f"y, i = MaxPool<{window}>(x)", rank, "float[] y, int64[] i")


def test_max_pool_points_at_a_nan_and_at_minus_infinity():
    body = "y, i = MaxPool<kernel_shape = [2], strides = [2]>(x)"
    model = tw.compile(model_from(f"g (float[1, 1, 4] x) => (float[] y, int64[] i) {{ {body} }}"))
    y, i = model(np.float32([[[1, np.nan, -np.inf, -np.inf]]]))
    np.testing.assert_array_equal(y.ravel(), [np.nan, -np.inf])
    assert i.ravel().tolist() == [1, 2]


@pytest.mark.parametrize("shape", ["", ", s"])
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_max_unpool(rank, shape):
    window = f"<kernel_shape = {[2] * rank}, strides = {[2] * rank}>"
    source = "p = Identity(x)" if shape else f"q = MaxPool{window}(x) p = Resize(q, , k)"
    agree(
        f"{source} m, i = MaxPool{window}(p) s = Shape(p) y = MaxUnpool{window}(m, i{shape})",
        rank,
        k=np.float32([1, 1, *[2] * rank]),
    )


def test_max_unpool_refuses_an_index_outside_its_result():
    body = "y = MaxUnpool<kernel_shape = [2], strides = [2]>(x, i)"
    model = model_from(f"g (float[1, 1, 2] x, int64[1, 1, 2] i) => (float[] y) {{ {body} }}")
    with pytest.raises(tw.InputError, match="an index is out of range"):
        tw.compile(model)(np.ones((1, 1, 2), np.float32), np.int64([[[0, 4]]]))


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_col2im(rank):
    """It is a transposed convolution whose filters each pick one tap. ONNX Runtime departs from
    that for dilated signals and volumes."""
    block, stride, dilation = [2, 3, 2][:rank], [2, 3, 1][:rank], [2, 1, 2][:rank]
    before, after, taps = [1, 0, 0][:rank], [2, 0, 1][:rank], math.prod(block)
    body = (
        f"y = Col2Im<strides = {stride}, dilations = {dilation}, pads = {before + after}>(x, s, b)"
    )
    text = f"g (float[n, c, l] x, int64[{rank}] s) => (float[] y) {{ {body} }}"
    model = tw.compile(model_from(text, 18, b=np.int64(block)))
    picks = np.tile(np.eye(taps), (3, 1)).reshape(3 * taps, 1, *block)
    margins = list(zip(before, after, strict=True))
    for positions in ((3, 4, 5), (9, 1, 2)):
        x = normal(RNG, 2, 3 * taps, *positions[:rank])
        expected = reference.conv_transpose(x, picks, stride, margins, [0] * rank, 3, dilation)
        got = model(x.reshape(2, 3 * taps, -1), np.int64(expected.shape[2:]))
        np.testing.assert_allclose(got, expected, atol=1e-5)
    with pytest.raises(tw.InputError, match="columns"):
        model(x.reshape(2, 3 * taps, -1), np.int64(expected.shape[2:]) + 5)


@pytest.mark.parametrize("rank", [2, 3])
def test_affine_grid_and_grid_sample(rank):
    agree(
        "s = Shape(x) n = Shape<end = 1>(x) e = Concat<axis = 0>(n, ones) t = Expand(theta, e)"
        ' grid = AffineGrid(t, s) y = GridSample<padding_mode = "border">(x, grid)',
        rank,
        theta=normal(RNG, rank, rank + 1) / 2,
        ones=np.int64([1, 1]),
    )


@pytest.mark.parametrize("rank", [1, 2])
def test_signals_fuse_as_images_do(rank):
    """A block of a source separator: PReLU, a gated unit, and a transposed convolution."""
    ones, strides = [1] * rank, [2] * rank
    ops = agree(
        f"""a = Conv(x, first)  bent = PRelu(a, slopes)  b = Conv(bent, second)
        value, gate = Split<axis = 1, num_outputs = 2>(b)
        open = Sigmoid(gate)  c = Mul(value, open)
        up = ConvTranspose<strides = {strides}, pads = {ones * 2}>(c, third)  y = Relu(up)""",
        rank,
        first=normal(RNG, 8, 4, *ones),
        slopes=normal(RNG, 8, *ones),
        second=normal(RNG, 12, 8, *ones) / 4,
        third=normal(RNG, 6, 3, *[4] * rank) / 4,
    )
    assert [op for op in ops if op != "relayout"] == [
        "conv2d + ramp",
        "conv2d",
        "logistic + multiply",
        "conv2d + relu",
        "interleave",
    ]


def test_a_signal_meets_operands_of_other_shapes_and_types():
    agree(
        """a = Conv(x, w)  most = ReduceMax(x, channels)  level = Add(most, no_tie)
        loud = Greater(a, level)  kept = Where(loud, a, zero)
        both = Add(x, kept)  y = Mul(both, wider)""",
        1,
        w=normal(RNG, 4, 4, 1).round(1),
        no_tie=np.float32(0.005),
        channels=np.array([1]),
        zero=np.float32(0),
        wider=normal(RNG, 3, 1, 1, 1),
    )


def test_a_signal_s_taps_move_along_it():
    body = "y = DeformConv<pads = [1, 0]>(x, w, offsets)"
    x, w = np.float32([[[1, 2, 4]]]), np.float32([[[1, 10]]])
    offsets = np.float32([[[1, 0.5, 0], [0, 0, 0.5]]])
    model = model_from(
        f"g (float[1, 1, 3] x) => (float[] y) {{ {body} }}", 19, w=w, offsets=offsets
    )
    assert tw.compile(model)(x).tolist() == [[[11, 21.5, 22]]]


@pytest.mark.networks
def test_a_video_classifier(tmp_path):
    from tests.support import networks, vision

    clip = {"clip": normal(RNG, 1, 3, 8, 40, 40)}
    sizes = {0: "batch", 2: "frames", 3: "height", 4: "width"}
    path = networks.export_any(
        vision.video_cnn(width=16), tmp_path / "model.onnx", clip, sizes, ["logits"], dynamo=False
    )
    session, model = onnxruntime_session(path), tw.compile(path)
    assert any(row.kernel.startswith("winograd") for row in model.explain())
    for feed in (clip, {"clip": normal(RNG, 2, 3, 5, 23, 30)}):
        [expected] = session.run(None, feed)
        assert relative_error(model(feed["clip"]), expected) < 1e-4
    assert relative_error(*expected) > 1e-2, "the input must reach the output"
