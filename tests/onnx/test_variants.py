"""Calls that break what the import assumed: of sizes' names, of shapes, and of defaults."""

import gc
import pickle
import weakref

import numpy as np
import pytest

import tilework as tw
from tests.support.harness import normal
from tests.support.networks import model_from, onnxruntime_session
from tilework.graph.weights import Lazy
from tilework.onnx import backend
from tilework.runtime import compiler

RNG = np.random.default_rng(0)


@pytest.fixture
def variants(monkeypatch):
    """The facts of each variant that is compiled."""
    made, make = [], compiler.variant
    monkeypatch.setattr(compiler, "variant", lambda *a: made.append(a[-1]) or make(*a))
    return made


def agree(source, *feeds):
    session, model = onnxruntime_session(source), tw.compile(source)
    for feed in feeds:
        for got, expected in zip(model.run(feed).values(), session.run(None, feed), strict=True):
            np.testing.assert_allclose(got, expected, 1e-4, 1e-4, strict=True)
    return model


def random(**shapes):
    return {name: normal(RNG, *shape) for name, shape in shapes.items()}


@pytest.mark.parametrize("name", ["None", "N", "-1", "*"])
def test_one_name_for_several_axes(variants, name):
    source = model_from("g (float[a, 3, a, a] x) => (float[] y) { y = Relu(x) }")
    for dim in source.graph.input[0].type.tensor_type.shape.dim:
        if dim.dim_param:
            dim.dim_param = name
    model = agree(source, random(x=(1, 3, 4, 6)))
    assert model.inputs["x"].shape == (name, 3, name, name)
    assert not variants


def cross_attention():
    text = """g (float[batch, sequence, 32] q, float[batch, sequence, 32] k) => (float[] y) {
        p = MatMul(q, w) t = Transpose<perm = [0, 2, 1]>(k) s = MatMul(p, t) a = Softmax(s)
        y = MatMul(a, k) }"""
    return model_from(text, w=normal(RNG, 32, 32) / 8)


def test_one_name_in_two_inputs(variants):
    lengths = [(2, 4, 2, 4), (2, 3, 2, 5), (1, 6, 1, 2), (2, 3, 1, 5), (2, 3, 2, 7)]
    feeds = [random(q=(a, b, 32), k=(c, d, 32)) for a, b, c, d in lengths]
    model = agree(cross_attention(), *feeds)
    assert len(variants) == 2
    assert model.inputs["k"].shape == ("batch", "sequence", 32)
    for feed in feeds:
        assert "attention" in [row.op for row in model.profile(feed, runs=1)]
    np.testing.assert_array_equal(model(*feeds[1].values()), model(**feeds[1]))
    with pytest.raises(tw.InputError, match="2 against 3"):
        model.run(random(q=(2, 3, 32), k=(3, 3, 32)))


def test_variants_share_the_packed_weights():
    model = tw.compile(cross_attention())
    model.run(random(q=(1, 3, 32), k=(1, 5, 32)))
    [variant] = model._variants._kept
    first, second = (
        {held for weights in m._pipeline.programs[0].weights.sizes.values() for held in weights}
        for m in (model, variant.model)
    )
    assert len(first) == 1
    assert first == second


def test_a_variant_has_what_was_added_to_the_graph(tmp_path):
    source, feed = cross_attention(), random(q=(1, 3, 32), k=(1, 5, 32))
    [expected] = onnxruntime_session(source).run(None, feed)
    g = tw.from_onnx(source)
    g.nodes["p"].fast_math = False
    g.output("z", g.mean(g.outputs["y"], 1) * np.full(32, 2) + g.input("shift", [32]))
    model = tw.compile(g, precision="float16", outputs=["z"])
    source.Clear()
    g.nodes["p"].fast_math = None
    for each in (model, pickle.loads(pickle.dumps(model))):
        got = each(**feed, shift=np.ones(32))
        np.testing.assert_allclose(got, 2 * expected.mean(1) + 1, atol=2e-2)
    assert next(iter(model._variants._kept[0].model.explain())).precision == "float32"


def test_the_builders_names_bind():
    g = tw.from_onnx(cross_attention())
    g.output("z", g.reshape(g.inputs["k"], ["sequence", -1]))
    with pytest.raises(tw.InputError, match="'sequence' is 3 in input 'q'"):
        tw.compile(g).run(random(q=(1, 3, 32), k=(1, 6, 32)))


def test_an_included_graph_is_imported_for_its_inputs():
    text = """g (float[n, 1, t] a, float[n, t] b) => (float[] y, float[] z) {
        y = Squeeze(a) z = Neg(b) }"""
    g, inner = tw.Graph(), tw.from_onnx(model_from(text))
    outputs = g.include(inner, {"a": g.input("a", [1, 1, "m"]), "b": g.input("b", [2, 7])})
    assert (g.output("y", outputs["y"]).shape, outputs["z"].shape) == (("m",), (2, 7))
    with pytest.raises(tw.InputError, match="other than 1"):
        tw.compile(g).run(random(a=(1, 1, 1), b=(2, 7)))


def test_squeeze_without_axes(variants):
    source = model_from(
        "g (float[n, 1, 5] x) => (float[] y) { s = Squeeze(x) y = Softmax<axis = 0>(s) }"
    )
    agree(source, *(random(x=(n, 1, 5)) for n in (3, 1, 4, 1, 0)))
    assert len(variants) == 1


@pytest.mark.parametrize(
    "body",
    [
        "m = Greater(x, zero) i = NonZero(m) s = Squeeze(i) y = Cast<to = 1>(s)",
        "m = Greater(x, zero) i = NonZero(m) n = Size(i) c = Equal(n, one) y = If(c) <"
        "then_branch = a () => (float[] p) { p = Neg(x) },"
        "else_branch = b () => (float[] q) { q = Exp(x) }>",
    ],
)
def test_sizes_that_depend_on_values_are_settled_too(body):
    text = f"g (float[3] x) => (float[] y) <float zero = {{0}}, int64 one = {{1}}> {{ {body} }}"
    agree(
        model_from(text),
        *({"x": np.float32(x)} for x in ([1, 1, 0], [0, 1, 0], [0, 0, 0], [1, 0, 0])),
    )


@pytest.mark.parametrize("last", [-1, 4])
def test_a_computed_size_of_zero_in_a_reshape(last):
    text = """g (float[2, k, 2] x) => (float[] y) { s = Shape<start = 1, end = 2>(x)
        t = Concat<axis = 0>(s, last) y = Reshape(x, t) }"""
    source, empty = model_from(text, last=np.array([last])), random(x=(2, 0, 2))
    if last == -1:
        agree(source, random(x=(2, 3, 2)), empty, random(x=(2, 1, 2)))
    else:  # The input's size would not fit.
        assert agree(source, random(x=(2, 3, 2))).run(empty)["y"].shape == (0, 4)


def test_a_graph_that_suits_only_a_size_of_one():
    text = "g (float[n, 5] x) => (float[] y) { s = Squeeze(x) y = Concat<axis = 0>(s, w) }"
    model = tw.compile(model_from(text, w=normal(RNG, 2)))
    assert model(normal(RNG, 1, 5)).shape == (7,)
    with pytest.raises(tw.InputError, match="Concat"):
        model(normal(RNG, 2, 5))


SCALES = """s = Shape(x) t = Shape(like) a = Cast<to = 1>(s) b = Cast<to = 1>(t) r = Div(b, a)"""


@pytest.mark.parametrize(
    ("opset", "body", "compiles"),
    [
        (9, "y = Upsample(x, r)", 0),
        (9, 'y = Upsample<mode = "linear">(x, r)', 0),
        (10, "y = Resize(x, r)", 1),
        (13, 'y = Resize<mode = "linear">(x, "", r)', 0),
        (13, 'c = Ceil(r) y = Resize(x, "", c)', 3),
        (18, 'y = Resize<keep_aspect_ratio_policy = "not_larger">(x, "", "", t)', 3),
    ],
)
def test_scales_from_shapes(variants, opset, body, compiles):
    text = f"g (float[1, 2, h, w] x, float[1, 2, p, q] like) => (float[] y) {{ {SCALES} {body} }}"
    sizes = [(4, 4, 8, 10), (2, 8, 5, 12), (4, 4, 8, 10), (8, 4, 6 if opset > 9 else 8, 4)]
    agree(
        model_from(text, opset),
        *(random(x=(1, 2, h, w), like=(1, 2, p, q)) for h, w, p, q in sizes),
    )
    assert len(variants) == compiles


@pytest.mark.parametrize(
    ("declared", "node", "others"),
    [
        ("float[o, 2, k, k]", "Conv(x, w)", [normal(RNG, 3, 2, 2, 1), normal(RNG, 1, 2, 3, 3)]),
        (
            "float[2, 1, 3, 3]",
            "ConvTranspose<strides = [2, 2], output_shape = [10, 10]>(x, w)",
            [normal(RNG, 2, 1, 3, 3)],
        ),
        ("int64[1, d]", "GatherND(x, w)", [np.array([[0, 1]]), np.array([[0, 1, 2]])]),
        ("int64[r]", "Reshape(x, w)", [np.array([2, -1]), np.array([5, 0, 5])]),
    ],
)
def test_other_operators_that_need_a_fixed_size(declared, node, others):
    text = f"g (float[1, 2, h, v] x, {declared} w) => (float[] y) {{ y = {node} }}"
    agree(model_from(text), *(random(x=(1, 2, 5, 5)) | {"w": w} for w in others))


def with_defaults():
    text = """g (float[n, 40] x, float gain, float[40, 40] w, int64[1] axes) => (float[] y) {
        t = Transpose(w) h = MatMul(x, t) k = MatMul(h, v) m = Mul(k, gain)
        y = ReduceSum(m, axes) }"""
    weights = random(w=(40, 40), v=(40, 40))
    return model_from(text, gain=np.array(0.5, "f"), axes=np.array([0]), **weights)


def test_an_initializer_that_is_also_an_input(variants):
    x, gain = random(x=(2, 40)), {"gain": np.array(3, "f")}
    axes = [x | {"axes": np.array([axis])} for axis in (1, 0, 1)]
    model = agree(with_defaults(), x, x | gain, x | random(w=(40, 40)), x | gain, *axes, x)
    assert len(variants) == 5  # One of them only reads the axes.
    assert list(model.inputs) == ["x"]
    assert not any(row.op == "multiply" for row in model.explain())
    for each in (model, pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(each(x["x"], gain=3), 6 * each(x["x"]), 1e-4)
    with pytest.raises(tw.InputError, match="got 2 arrays"):
        model(x["x"], 3)
    with pytest.raises(tw.InputError, match="'w': expected shape"):
        model(x["x"], w=np.ones(3))


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_a_model_keeps_no_copy_of_weights_that_it_can_unpack(dtype):
    text = """g (float[n, 40] x, float gain) => (float[] y) { c = Cast<to = 1>(w)
        t = Transpose<perm = [1, 2, 0]>(c) h = MatMul(x, t) y = Mul(h, gain) }"""
    source = model_from(text, gain=np.array(0.5, "f"), w=normal(RNG, 300, 2, 40, dtype=dtype))
    model = agree(source, random(x=(2, 40), gain=()))
    assert len(pickle.dumps(model)) < 1.2 * 4 * 300 * 2 * 40


def test_defaults_through_the_backend_and_before_ir_version_4():
    source, x = with_defaults(), normal(RNG, 2, 40)
    prepared = backend.prepare(source)
    np.testing.assert_allclose(prepared.run({"x": x, "gain": 3}).y, 6 * prepared.run([x]).y, 1e-4)
    source.ir_version = 3
    with pytest.raises(tw.InputError, match="unknown input 'gain'"):
        tw.compile(source)(x, gain=3)


@pytest.mark.parametrize("prepare", [tw.compile, backend.prepare])
def test_no_cycle_holds_a_model_or_its_weights(prepare):
    def living():
        return {id(x) for x in gc.get_objects() if isinstance(x, (Lazy, tw.Graph, tw.Model))}

    source = with_defaults()
    source.graph.node.add(op_type="NonZero", input=["y"], output=["z"])
    source.graph.output.add(name="z")
    gc.collect()
    gc.disable()
    try:
        before, model = living(), prepare(source)
        model.run(random(x=(2, 40), gain=()))
        pipeline = weakref.ref(getattr(model, "_model", model)._pipeline)
        del model
        assert pipeline() is None
        assert living() <= before
    finally:
        gc.enable()
