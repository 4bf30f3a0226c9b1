"""A model's own text in messages, reports and drawings."""

import pickle

import numpy as np
import pytest
from onnx import TensorProto, helper

import tilework as tw
from tilework.errors import printable

NAMES = {
    "escapes": "a\x1b[2J\n\r\x00\x9b\u202eb",
    "long": "n" * 70_000,
    "long with spaces": "a name " * 10_000,
    "long with quotes": "it's \"a\\\x1b " * 10_000,
}


@pytest.fixture(params=NAMES.values(), ids=NAMES)
def name(request):
    return request.param


def is_tame(text, longest=1000):
    return text.isprintable() and len(text) < longest


def model_with(node, x="x", size="n"):
    x, y = (helper.make_tensor_value_info(n, TensorProto.FLOAT, [size]) for n in (x, "y"))
    return helper.make_model(helper.make_graph([node], "g", [x], [y]))


@pytest.mark.parametrize("place", ["operator", "domain", "attribute", "node", "tensor"])
def test_a_faulty_model(name, place):
    node = {
        "operator": helper.make_node(name, ["x"], ["y"]),
        "domain": helper.make_node("Relu", ["x"], ["y"], domain=name),
        "attribute": helper.make_node("Relu", ["x"], ["y"], **{name: 1}),
        "node": helper.make_node("Softmax", ["x"], ["y"], name=name, axis=3),
        "tensor": helper.make_node("Relu", [name], ["y"]),
    }[place]
    with pytest.raises(tw.TileworkError) as caught:
        tw.compile(model_with(node))
    assert is_tame(str(caught.value), 2001)


def test_the_cause_stays_between_long_names(name):
    model = tw.compile(model_with(helper.make_node("Relu", [name], ["y"]), name, name))
    with pytest.raises(tw.InputError, match=r"expected shape .* got \(2, 2\)") as caught:
        model(np.ones((2, 2)))
    assert is_tame(str(caught.value))
    assert pickle.loads(pickle.dumps(caught.value)).args == caught.value.args


def test_reports_and_drawings(name):
    g = tw.Graph()
    g.output(name, g.matmul(g.input("x", (name, 2)), np.eye(2), name=name))
    model, inputs = tw.compile(g), {"x": np.ones((1, 2))}
    for report in (model.explain(), model.profile(inputs, 1), tw.check(g, inputs), g.to_dot()):
        assert all(is_tame(line, 4000) for line in str(report).split("\n"))
        assert "matmul" in str(report)


def test_ordinary_text_is_left_alone():
    text = "the model's input 'größe': " + "it has many words, " * 20 + 'and the model\'s "too"'
    assert printable(text) == text
