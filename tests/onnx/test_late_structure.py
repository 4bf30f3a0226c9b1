"""Axes, scales and ranks that only a call tells."""

import pickle

import numpy as np
import pytest

import tilework as tw
from tests.support.harness import normal
from tests.support.networks import model_from, onnxruntime_session
from tilework.onnx.model import OnnxModel

RNG = np.random.default_rng(0)
W = normal(RNG, 40, 40)


def agree(source, *feeds):
    session, model = onnxruntime_session(source), tw.compile(source)
    for feed in feeds:
        arrays = {name: np.asarray(x, model.inputs[name].dtype) for name, x in feed.items()}
        for got, expected in zip(model.run(feed).values(), session.run(None, arrays), strict=True):
            assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
            np.testing.assert_allclose(got, expected, 1e-5, 1e-4)
    return model


def summing():
    return model_from(
        """g (float[N, 3, 40] x, int64[K] axes) => (float[] y) {
        p = MatMul(x, w) y = ReduceSum<keepdims = 0>(p, axes) }""",
        w=W,
    )


def test_axes():
    feeds = [{"x": normal(RNG, 2, 3, 40), "axes": axes} for axes in ([0], [-1], [0, 2], [], [0])]
    model = agree(summing(), *feeds)
    assert model.inputs["axes"].shape == ("K",)
    assert "matmul" in [row.op for row in model.explain()]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model))(**feeds[1]), model(**feeds[1]))
    with pytest.raises(tw.InputError, match="axis"):
        model(feeds[0]["x"], [7])


def test_a_value_that_was_seen_needs_no_import(monkeypatch):
    model, x = tw.compile(summing()), normal(RNG, 2, 3, 40)
    model(x, [0]), model(x, [1])
    monkeypatch.delattr(OnnxModel, "graph")
    assert [model(x[:1], [axis]).shape for axis in (0, 1)] == [(3, 40), (1, 40)]


def test_scales_that_are_computed_from_an_input():
    source = model_from(
        """g (float[1, 2, H, W] x, float[1] zoom) => (float[1, 2, A, B] y)
        <float[2] ones = {1, 1}> {
        scales = Concat<axis = 0>(ones, zoom, zoom) y = Resize<mode = "linear">(x, "", scales) }"""
    )
    zooms = (2.0, 0.7, 1.0, 2.0)
    model = agree(source, *({"x": normal(RNG, 1, 2, 9, 7), "zoom": [zoom]} for zoom in zooms))
    assert model.outputs["y"].shape == (1, 2, "A", "B")


def test_one_value_after_another_and_within_a_branch():
    source = model_from("""g (float[2, 3] x, int64[1] a, int64[1] b, bool c) => (float[] y) {
        u = Unsqueeze(x, a)
        y = If<then_branch = t () => (float[] p) { p = ReduceSum(u, b) },
               else_branch = e () => (float[] q) { q = Neg(u) }>(c) }""")
    x = normal(RNG, 2, 3)
    agree(source, *({"x": x, "a": [a], "b": [1], "c": c} for a in (0, 2) for c in (False, True)))


def test_inputs_of_any_rank():
    source = model_from(
        "g (float[] x, float[] bias) => (float[] y) { p = MatMul(x, w) y = Add(p, bias) }", w=W
    )
    shapes = [((40,), ()), ((2, 40), (40,)), ((3, 40), (1,)), ((2, 3, 40), (3, 1))]
    model = agree(source, *({"x": normal(RNG, *a), "bias": normal(RNG, *b)} for a, b in shapes))
    assert model.inputs["x"].shape == ("...",)
    with pytest.raises(tw.InputError, match="40"):
        model(normal(RNG, 2, 7), 0.0)

    outer = tw.Graph()
    x = outer.input("x", ("N", 40))
    outer.output("y", outer.include(tw.from_onnx(source), {"x": x, "bias": x})["y"])
    np.testing.assert_allclose(tw.compile(outer)(W), W @ W + W, 1e-4, 1e-4)


def test_a_graph_that_awaits_values_cannot_be_included():
    outer = tw.Graph()
    inputs = {"x": outer.input("x", (1, 3, 40)), "axes": outer.input("axes", (1,), "int64")}
    with pytest.raises(tw.UnsupportedError, match="only a call tells axes of 'y'"):
        outer.include(tw.from_onnx(summing()), inputs)


def test_an_unsupported_operator_is_refused_before_any_call():
    with pytest.raises(tw.UnsupportedError, match=r"acme\.Odd"):
        tw.compile(model_from("g (float[] x) => (float[] y) { y = acme.Odd(x) }"))
