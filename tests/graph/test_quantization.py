"""Quantised tensors in the builder."""

import numpy as np
import pytest

import tilework as tw

HOW = tw.Quantization(0.5, 10)
W = np.array([[1, -2], [3, 4]], np.int8)


def graph():
    g = tw.Graph()
    return g, g.input("x", ("n", 2), "uint8", quantization=HOW)


def test_results_inherit_are_told_or_are_floats():
    g, x = graph()
    w = g.constant(W, quantization=tw.Quantization([1, 0.25]))
    g.output("kept", g.relu(g.reshape(x, [-1])))
    g.output(
        "told",
        g.fully_connected(
            x, w, np.int32([2, 8]), name="fc", quantization=tw.Quantization(0.25, 100)
        ),
    )
    g.output("real", x * 2)
    model = tw.compile(g)
    assert [y.quantization for y in model.outputs.values()] == [
        HOW,
        tw.Quantization(0.25, 100),
        None,
    ]
    assert model.inputs["x"].quantization == HOW
    assert g.nodes["fc"].op == "fully_connected"
    assert [y.tolist() for y in model([[14, 8]])] == [[14, 10], [[120, 106]], [[4, -2]]]


def test_including_keeps_and_checks_quantizations():
    inner, x = graph()
    inner.output("y", inner.transpose(x))
    g = tw.Graph()
    real = g.input("real", (3, 2))
    assert g.include(inner, {"x": g.quantize(real, 0.5, 10)})["y"].quantization == HOW
    with pytest.raises(tw.ModelError, match=r"expected Quantization\(scale=0.5"):
        g.include(inner, {"x": g.quantize(real, 0.7)})


def test_a_tensor_that_is_also_wanted_in_floats_keeps_its_value():
    g = tw.Graph()
    y = g.input("x", (3,)) + 0.3
    g.output("real", y)
    g.output("rounded", g.dequantize(g.quantize(y, 1)))
    np.testing.assert_allclose(tw.compile(g)([-2, 0, 1.4]), [[-1.7, 0.3, 1.7], [0, 0, 2]], 1e-6)


FAULTS = {
    "positive, finite scale": lambda g, x: tw.Quantization([1, 0]),
    "cannot hold the value 0.5": lambda g, x: tw.Quantization(1, 0.5),
    "uint8 cannot hold the value -1": lambda g, x: g.add(x, x, quantization=tw.Quantization(1, -1)),
    "integer dtype": lambda g, x: g.input("z", (1,), quantization=HOW),
    "expected 2 scales": lambda g, x: g.constant(W, quantization=tw.Quantization([1, 2, 3])),
    "tilework.Quantization": lambda g, x: g.relu(x, quantization=(1, 0)),
    "use `quantize`": lambda g, x: g.relu(np.ones(2), quantization=HOW),
    "operands' differ": lambda g, x: g.concat([x, g.constant(W, quantization=HOW)]),
    "beside an int32 bias": lambda g, x: g.fully_connected(x, np.eye(2), np.int32([1, 2])),
    "a scale, or a quantised": lambda g, x: g.dequantize(W),
}


@pytest.mark.parametrize("message", FAULTS)
def test_faulty_calls(message):
    g, x = graph()
    with pytest.raises(tw.ModelError, match=message):
        FAULTS[message](g, x)
    assert not g.nodes


def test_the_first_operand_is_first_in_the_signature_and_not_in_the_call():
    g, unit = tw.Graph(), tw.Quantization(0.5)
    x = g.input("x", (1, 2), "uint8", quantization=unit)
    w = g.constant(np.int8([[1, -2]]), quantization=unit)
    y = g.fully_connected(bias=np.int32([8]), weights=w, x=x, quantization=unit)
    assert g.add(b=w, a=x, quantization=unit).dtype == g.output("y", y).dtype == np.uint8
    assert tw.compile(g)(np.uint8([[6, 2]])).tolist() == [[5]]
