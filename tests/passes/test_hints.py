"""Hints reach the kernels, precision follows them, and `explain` tells when it does not."""

import numpy as np
import pytest

import tilework as tw
from tests.support.harness import matrix_rows, model_of, normal
from tests.support.networks import relative_error
from tilework.backends.cpu.machine import Machine
from tilework.backends.interface import Backend

RNG = np.random.default_rng(0)
X, W = normal(RNG, 1, 64, 2, 2), normal(RNG, 64, 64, 3, 3) / 24
ROW, SQUARE = normal(RNG, 1, 256), normal(RNG, 256, 256) / 16


def test_fast_math_is_for_each_node(isa):
    g = tw.Graph()
    y = g.input("x", ROW.shape)
    for name in "abc":
        y = g.fully_connected(y, SQUARE, name=name)
    g.output("y", y)
    g.nodes["b"].fast_math = False
    exact, fast = tw.compile(g), tw.compile(g, fast_math=True)
    assert [row.precision for row in exact.explain()] == ["float32"] * 3
    assert {row.storage for row in fast.explain()} == {"float32"}
    if isa != "scalar":  # There, arithmetic is so slow that reading less gains nothing.
        assert [row.precision for row in fast.explain()] == ["bfloat16", "float32", "bfloat16"]
        assert 1e-4 < relative_error(fast(ROW), exact(ROW)) < 5e-3


def test_fast_math_reaches_groups():
    def build(g, x):
        with g.hints(fast_math=True):
            return g.conv2d(x, W[:, :32], stride=2, padding=1, groups=2)

    [row] = matrix_rows(model_of(build, X))
    assert row.precision == "bfloat16" or "scalar" in row.kernel


def test_unused_fast_math_is_explained(isa):
    x = np.ones((1, 64, 16, 16), np.float32)
    model = model_of(lambda g, x: g.conv2d(x, W[:, :1], padding=1, groups=64), x, fast_math=True)
    [row] = matrix_rows(model)
    assert row.kernel.startswith("direct depthwise fp32")
    assert "fast math unused" in row.note


@pytest.mark.parametrize(
    ("weights", "geometry", "options", "reason"),
    [
        (W, {"stride": 2}, {}, "stride 1"),
        (W[:, :8], {"groups": 8}, {}, "one group, or 16 channels in each"),
        (W[..., :2], {}, {}, "not 3x2"),
        (W[..., :1], {}, {}, "no padding of the other"),
        (np.ones((4, 64, 5, 5)), {}, {}, "fast_math for a 5x5"),
        (W, {}, {"precision": "float16"}, "fast_math in FP16"),
    ],
)
def test_a_method_that_cannot_serve(weights, geometry, options, reason):
    def build(g, x, **hint):
        return g.conv2d(x, weights, padding=2, name="c", **geometry, **hint)

    with pytest.raises(tw.UnsupportedError, match=f"conv2d 'c'.*'winograd'.*{reason}"):
        model_of(lambda g, x: build(g, x, conv_method="winograd"), X, **options)
    [row] = matrix_rows(model_of(build, X, conv_method="winograd", **options))
    assert not row.kernel.startswith("winograd")
    assert reason in row.note


@pytest.mark.parametrize(
    ("channels", "groups", "size", "method"),
    [
        (64, 1, 3, "winograd"),
        (64, 1, 1, "direct 1x1"),
        (64, 64, 3, "direct depthwise"),
        (64, 16, 3, "direct grouped"),
        (128, 2, 3, "winograd"),
    ],
)
def test_auto_follows_the_cost(channels, groups, size, method):
    x = np.ones((1, channels, 32, 32), np.float32)
    w = W[:, : channels // groups, :size, :size].repeat(channels // len(W), 0)
    [row] = matrix_rows(model_of(lambda g, x: g.conv2d(x, w, groups=groups), x))
    assert row.kernel.startswith(method) or (groups == 16 and "scalar" in row.kernel)


@pytest.fixture(params=["float16", "bfloat16"])
def narrow(request):
    """The storage type, and the options that ask for it."""
    if request.param == "float16":
        return request.param, {"precision": "float16"}
    if not Machine(1).multiplies_bfloat16:
        pytest.skip("without BF16 arithmetic, fast math keeps tensors in FP32")
    return request.param, {"fast_math": True}


def test_only_tensors_between_matrix_steps_are_narrow(narrow):
    def build(g, x):
        y = g.max_pool2d(g.conv2d(x, W, padding=1, name="a"), 1, name="pool")
        y = g.softmax(g.conv2d(y, W, padding=1, name="b"), 1, name="softmax")
        return g.max_pool2d(g.conv2d(y, W, padding=1, name="c"), 1, name="last")

    dtype, options = narrow
    rows = model_of(build, X, **options).explain()
    assert [row.nodes[0] for row in rows if row.storage == dtype] == ["a", "pool"]


def test_coordinates_after_the_last_convolution_stay_exact(narrow):
    def build(g, x):
        return (
            g.activation(g.conv2d(g.conv2d(x, W, padding=1), 0 * W, padding=1), "logistic") * 2
            + 636.3
        )

    got = model_of(build, X, **narrow[1])(X)
    np.testing.assert_array_equal(got, np.full(X.shape, np.float32(636.3) + 1))


def test_a_mask_constant_does_not_overflow(narrow):
    def build(g, x, mask):
        return g.softmax(x @ SQUARE + (1 - mask) * -3.4028235e38) @ SQUARE

    masks = np.array([[1] * 100 + [0] * 156, [0] * 256], np.float32)
    assert np.isfinite(model_of(build, ROW, masks, **narrow[1])(ROW, masks)).all()


def test_fp16_conversion_halves_the_weights_but_spares_exact_nodes():
    def build(g, x):
        return g.fully_connected(
            g.fully_connected(x @ SQUARE, SQUARE) @ SQUARE, SQUARE, fast_math=False
        )

    model = model_of(build, ROW, precision="float16")
    rows = model.explain()
    assert [row.weight_bytes * 2 // SQUARE.nbytes for row in rows] == [1, 1, 1, 2]
    assert [row.storage for row in rows] == ["float16", "float16", "float32", "float32"]
    assert model(ROW).dtype == np.float32


def test_an_exact_node_may_pass_the_range_of_fp16(isa):
    def build(g, x):
        return g.mul(x @ np.eye(64), 1e5, fast_math=False) @ (np.eye(64) / 1024)

    x = np.ones((4, 64), np.float32)
    np.testing.assert_array_equal(model_of(build, x, precision="float16")(x), x * 1e5 / 1024)


def test_a_mask_constant_stays_finite_in_an_fp16_graph():
    def build(g, mask):
        return g.softmax((1 - mask) * -3.4028235e38), mask / 1024 * 1e5

    mask = np.array([[1, 0], [0, 0]], np.float16)
    weights, scaled = model_of(build, mask)(mask)
    assert weights.tolist() == [[1, 0], [0.5, 0.5]]
    assert scaled[0, 0] == np.float16(1e5 / 1024)


def test_auto_counts_the_transform_of_run_time_filters():
    x, w = np.ones((1, 256, 4, 4), np.float32), np.ones((256, 256, 3, 3), np.float32)
    [row] = matrix_rows(model_of(lambda g, x, w: g.conv2d(x, w, padding=1), x, w))
    assert not row.kernel.startswith("winograd") or "scalar" in row.kernel


@pytest.mark.parametrize("eager", [False, True])
def test_a_target_that_copies_wide_operands_narrows_more(monkeypatch, eager):
    """A post-norm encoder's layer, and a gate as in squeeze-and-excitation."""
    monkeypatch.setenv("TILEWORK_ISA", "scalar")  # Others may have types of their own.
    monkeypatch.setattr(Backend, "copies_operands_to", [np.dtype("float16")] * eager)

    def build(g, x, mask):
        x = g.layer_norm(x, name="norm")
        q, k, v = (g.fully_connected(x, np.roll(SQUARE, ord(n)), name=n) for n in "qkv")
        y = g.attention(q, k, v, g.matmul(mask, SQUARE[:, :6], name="mask"), name="attention")
        y = g.fully_connected(g.layer_norm(g.fully_connected(y, SQUARE) + x, name="after"), SQUARE)
        gate = g.fully_connected(g.mean(y, 0, keepdims=True), SQUARE, name="gate")
        return g.mul(y, gate, name="gated") @ SQUARE

    x = normal(np.random.default_rng(0), 6, 256)
    model = model_of(build, x, ROW, precision="float16")
    names = {row.nodes[0] for row in model.explain() if row.storage == "float16"}
    assert names - {"gate"} == ({"norm", *"qkv", "attention", "after", "gated"} if eager else set())
    assert relative_error(model(x, ROW), model_of(build, x, ROW)(x, ROW)) < 3e-3


@pytest.mark.parametrize("pinned", [False, True])
def test_an_operand_that_is_also_an_output_is_copied_to_fp16(monkeypatch, pinned):
    """Unless it was pinned, as it may then be too large."""
    monkeypatch.setenv("TILEWORK_ISA", "scalar")
    monkeypatch.setattr(Backend, "copies_operands_to", [np.dtype("float16")])
    g = tw.Graph()
    hints = {"fast_math": False} if pinned else {}
    x = g.layer_norm(g.input("x", ROW.shape), **hints)
    for name, y in {"hidden": x, "a": x @ SQUARE, "b": g.relu(x @ SQUARE.T)}.items():
        g.output(name, y)
    model = tw.compile(g, precision="float16")
    assert sum(row.storage == "float16" for row in model.explain()) == (not pinned)
    got, expected = model.run({"x": ROW}), tw.compile(g).run({"x": ROW})
    np.testing.assert_array_equal(got["hidden"], expected["hidden"])
    assert max(relative_error(got[name], expected[name]) for name in "ab") < 1e-3


def test_statistics_stay_wide_and_what_they_scale_does_not(monkeypatch):
    """The sum of squares passes 65504."""
    monkeypatch.setenv("TILEWORK_ISA", "scalar")
    monkeypatch.setattr(Backend, "copies_operands_to", [np.dtype("float16")])

    def build(g, x):
        y = x @ SQUARE * 1e3
        norm = g.activation(g.reduce(y * y, "sum", 0, keepdims=True) + 1.0, "sqrt")
        return g.div(y, norm, name="scaled") @ SQUARE

    x = normal(np.random.default_rng(0), 6, 256)
    model = model_of(build, x, precision="float16")
    assert [row.nodes for row in model.explain() if row.storage == "float16"] == [("scaled",)]
    assert relative_error(model(x), model_of(build, x)(x)) < 3e-3


def test_a_depthwise_layer_reads_its_wide_operand_as_it_is(monkeypatch):
    monkeypatch.setenv("TILEWORK_ISA", "scalar")
    monkeypatch.setattr(Backend, "copies_operands_to", [np.dtype("float16")])
    g = tw.Graph()
    g.output("hidden", x := g.layer_norm(g.input("x", (1, 4, 5, 5))))
    g.output("y", g.conv2d(x, np.ones((4, 1, 3, 3)), groups=4))
    assert {row.storage for row in tw.compile(g, precision="float16").explain()} == {"float32"}


def test_a_shortcut_that_nothing_multiplies_follows_its_sum(monkeypatch):
    monkeypatch.setenv("TILEWORK_ISA", "scalar")  # Others may have types of their own.
    monkeypatch.setattr(Backend, "copies_operands_to", [np.dtype("float16")])

    def build(g, x):
        return g.matmul((x @ SQUARE + x @ SQUARE.T) @ SQUARE, SQUARE) + x @ -SQUARE

    rows = model_of(build, ROW, precision="float16").explain()
    assert sorted(row.storage for row in rows) == ["float16"] * 3 + ["float32"] * 2
