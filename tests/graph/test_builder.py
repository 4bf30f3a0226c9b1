"""The builder: shapes, names, hints, composition, and errors at the faulty call."""

import inspect
import pydoc

import numpy as np
import pytest

import tilework as tw
from tests.support.harness import normal, run

W = np.ones((8, 4, 3, 3), np.float32)


@pytest.fixture
def g():
    return tw.Graph()


@pytest.fixture
def x(g):
    return g.input("x", ("batch", 4, 10, 12))


def test_shapes_are_symbolic(g):
    x = g.input("x", ("batch", 4, "h", None))
    y = g.conv2d(x, W, stride=2, padding=1)
    assert y.shape == ("batch", 8, (x.shape[2] + 1) // 2, (x.shape[3] + 1) // 2)
    assert g.reshape(y, ("batch", -1, y.shape[3])).shape[1] == 8 * y.shape[2]


@pytest.mark.parametrize(
    ("padding", "size"),
    [
        (1, (10, 12)),
        ((1, 0), (10, 10)),
        (((0, 1), (2, 3)), (9, 15)),
        ((0, 2, 1, 3), (9, 15)),
        ("same", (10, 12)),
        ("valid", (8, 10)),
    ],
)
def test_forms_of_padding(g, x, padding, size):
    assert g.conv2d(x, W, padding=padding).shape[2:] == size


def test_looking_inside(g, x):
    y = g.output("result", g.relu(g.relu(g.conv2d(x, W, name="stem"))))
    assert list(g.nodes) == ["stem", "relu", "relu#2"]
    assert list(g.tensors) == ["x", "stem.1", "stem", "relu", "relu#2"]
    assert (g.inputs["x"], g.outputs["result"]) == (x, y)
    assert g.nodes["stem"].op == "conv2d"
    assert g.nodes["relu"].inputs == g.nodes["stem"].outputs


def test_explicit_hints_win_over_inherited_ones(g, x):
    with g.hints(fast_math=True, conv_method="gemm"):
        with g.hints(conv_method="direct"):
            g.conv2d(x, W, name="inner")
        g.conv2d(x, W, fast_math=False, name="own")
    g.conv2d(x, W, name="outside")
    hints = [(node.fast_math, node.conv_method) for node in g.nodes.values()]
    assert hints == [(True, "direct"), (False, "gemm"), (None, None)]
    g.nodes["own"].fast_math = None
    assert g.nodes["own"].fast_math is True
    with pytest.raises(tw.ModelError, match="unknown conv_method 'fft'"):
        g.nodes["own"].conv_method = "fft"
    with pytest.raises(AttributeError):
        g.nodes["own"].fastmath = True


class TestFullyConnected:
    rng = np.random.default_rng(0)
    image, w, bias = normal(rng, 2, 3, 4, 5), normal(rng, 7, 60), normal(rng, 7)

    def check(self, got, expected):
        np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-5)

    @pytest.mark.parametrize("shape", [(60,), (2, 60), (1, 2, 60), (2, 1, 1, 1, 60)])
    def test_any_rank(self, shape):
        x = np.resize(self.image, shape)
        self.check(
            run(lambda g, x: g.fully_connected(x, self.w, self.bias), x), x @ self.w.T + self.bias
        )

    @pytest.mark.parametrize(
        ("layout", "perm"), [(None, (0, 1, 2, 3)), ("NCHW", (0, 1, 2, 3)), ("NHWC", (0, 2, 3, 1))]
    )
    def test_an_image_in_the_trained_layout(self, layout, perm):
        got = run(lambda g, x: g.fully_connected(x, self.w, weights_layout=layout), self.image)
        self.check(got, self.image.transpose(perm).reshape(2, 60) @ self.w.T)

    def test_transposed_weights_from_a_tensor_and_an_activation(self):
        options = {"transposed": True, "activation": ("bounded_relu", 2)}
        got = run(lambda g, *a: g.fully_connected(*a, **options), self.image, self.w.T, self.bias)
        self.check(got, np.clip(self.image.reshape(2, 60) @ self.w.T + self.bias, 0, 2))


def test_include_copies_nodes_hints_and_sizes(g):
    inner = tw.Graph()
    rows = inner.reshape(inner.input("v", ("n", 2, 3)), ("n", 6), name="rows")
    inner.output("y", inner.fully_connected(rows, np.eye(6), name="layer", fast_math=False))
    x = g.input("x", ("batch", 2, 3))
    with g.hints(fast_math=True):
        once = g.include(inner, inputs={"v": g.concat([x, 2 * x])})["y"]
        g.output("y", g.include(inner, {"v": g.reshape(once, (-1, 2, 3))})["y"])
    assert [g.nodes[name].fast_math for name in ("rows", "layer", "layer#2")] == [
        True,
        False,
        False,
    ]
    assert list(inner.nodes) == ["rows", "layer"]
    a = np.arange(12, dtype=np.float32).reshape(2, 2, 3)
    np.testing.assert_array_equal(tw.compile(g)(a), np.concatenate([a, 2 * a]).reshape(4, 6))
    for inputs, message in (
        ({}, "input 'v'"),
        ({"w": x}, "unknown input 'w'"),
        ({"v": once}, "3 axes"),
    ):
        with pytest.raises(tw.ModelError, match=message):
            g.include(inner, inputs)


FAULTS = {
    "conv2d 'c': expected 3 input channels.* got 4": lambda g, x: g.conv2d(x, W[:, :3], name="c"),
    "filters with 4 axes": lambda g, x: g.conv2d(x, W[0]),
    "expected 8 values in the bias, got 7": lambda g, x: g.conv2d(x, W, np.ones(7)),
    "groups=3 does not divide": lambda g, x: g.conv2d(x, W, groups=3),
    "at least 1 for stride, got 0": lambda g, x: g.conv2d(x, W, stride=0),
    "an integer for dilation, got 1.5": lambda g, x: g.conv2d(x, W, dilation=1.5),
    "at least 0 for padding": lambda g, x: g.conv2d(x, W, padding=-1),
    "at least 11 rows in the image, got 10": lambda g, x: g.conv2d(x, W, dilation=5),
    "more than .* elements": lambda g, x: g.conv2d(x, W, padding=2**39),
    "unknown keyword 'strides'": lambda g, x: g.conv2d(x, W, strides=2),
    "True or False for fast_math": lambda g, x: g.relu(x, fast_math="no"),
    "expected 5 input features": lambda g, x: g.fully_connected(x, np.ones((2, 5))),
    "do not broadcast: 5 against 12": lambda g, x: x + np.ones(5),
    "real numbers, got dtype complex": lambda g, x: x + np.ones(1, complex),
    "real numbers, got NoneType": lambda g, x: g.relu(None),
    "too large for float32": lambda g, x: x * 1e300,
    "unknown activation 'rleu'": lambda g, x: g.activation(x, "rleu"),
    "takes no parameter 'a'": lambda g, x: g.activation(x, "relu", 6),
    "axis 4 is out of range": lambda g, x: g.softmax(x, 4),
    "each axis at most once": lambda g, x: g.transpose(x, (0, 1, 1, 2)),
    "expected 288 elements in the new shape": lambda g, x: g.reshape(W, (5, -1)),
    "unknown dynamic size 'n'": lambda g, x: g.reshape(x, ("n", -1)),
    "expected 10 elements along axis 2": lambda g, x: g.split(x, 3, 2),
    r"\(before, after\) pair": lambda g, x: g.pad(x, (1, 1, 1, 1)),
    "padding below the window": lambda g, x: g.max_pool2d(x, 2, padding=2),
    "belongs to another graph": lambda g, x: x + tw.Graph().input("z", ()),
    "the name 'x' is taken": lambda g, x: g.input("x", (1,)),
    "at most 32 axes": lambda g, x: g.input("z", (1,) * 33),
    "of NumPy's own, got complex64": lambda g, x: g.input("z", (1,), "complex64"),
    "expected a tensor, got ndarray": lambda g, x: g.output("y", W),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_faulty_call_says_why_and_adds_nothing(g, x, message):
    with pytest.raises(tw.TileworkError, match=message):
        FAULTS[message](g, x)
    assert not g.nodes
    assert list(g.tensors) == ["x"]


def test_dtypes_do_not_mix_silently(g, x):
    half = g.cast(x, "float16")
    assert (half * 2 + np.ones(12)).dtype == np.float16
    with pytest.raises(tw.ModelError, match="float32 and float16"):
        half + x


def test_constants_combine_in_the_wider_type(g):
    half, single = g.constant(np.ones(2, "f2")), g.constant(np.ones(2, "f4"))
    assert [t.dtype for t in (half * single, single * half, half * half)] == ["f4", "f4", "f2"]


def test_an_image_of_dynamic_size_is_flattened(g):
    g.output("y", g.fully_connected(g.input("x", ("n", 2, "h", "w")), np.ones((3, 12))))
    assert tw.compile(g)(np.ones((1, 2, 2, 3))).tolist() == [[12] * 3]


def test_include_keeps_the_declared_shape(g):
    inner, middle = tw.Graph(), tw.Graph()
    inner.output("y", inner.mean(inner.input("v", ("n", 3, "n"))))
    for outer, other in ((middle, inner), (g, middle)):
        outer.output("y", outer.include(other, {"v": outer.input("v", (None,) * 3)})["y"])
    model = tw.compile(g)
    assert model(np.ones((2, 3, 2))) == 1
    for shape, axis in (((3, 2, 3), 1), ((2, 3, 1), 2)):
        with pytest.raises(tw.InputError, match=f"'v'.*along axis {axis}"):
            model(np.ones(shape))


def test_a_faulty_include_adds_nothing(g, x):
    inner = tw.Graph()
    inner.output("y", inner.conv2d(inner.relu(inner.input("v", (None,) * 4)), W[:, :3]))
    with pytest.raises(tw.ModelError, match="expected 3 input channels"):
        g.include(inner, {"v": x})
    assert (list(g.nodes), list(g.tensors)) == ([], ["x"])


def test_layers_are_methods_to_help():
    assert list(inspect.signature(tw.Graph.relu).parameters) == ["self", "x", "options"]
    assert "OIHW filters" in pydoc.render_doc(tw.Graph)


@pytest.mark.parametrize("name", ["relu", "nonzero/read_sizes"])
def test_what_passes_between_stages_takes_no_name_of_the_users(g, name):
    x = g.input("x", (3,))
    g.output("late", g.gather(g.relu(x), g.nonzero(x)))
    g.output(name, -x)
    late, early = tw.compile(g)([1, 0, -2])
    assert (late.tolist(), early.tolist()) == ([[1, 0]], [-1, 0, 2])
