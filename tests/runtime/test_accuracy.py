"""`tw.check` finds the layer that a faster mode harms."""

import numpy as np
import pytest

import tilework as tw
from tests.support.harness import normal
from tests.support.small_network import small_network

WIDTH = 512


def planted(offset):
    """The layer "planted" takes small differences of large numbers."""
    rng, g = np.random.default_rng(0), tw.Graph()

    def dense(x, name, w=None):
        w = normal(rng, WIDTH, WIDTH) / WIDTH**0.5 if w is None else w
        return g.fully_connected(x, w, name=name)

    x = g.input("x", (1, WIDTH))
    x = g.relu(dense(g.relu(dense(x, "first")), "second"))
    balanced = normal(rng, WIDTH, WIDTH) / WIDTH**0.5
    x = dense(x + offset, "planted", balanced - balanced.mean(1, keepdims=True))
    g.output("y", dense(g.relu(x), "last"))
    return g, {"x": normal(rng, 1, WIDTH)}


@pytest.mark.parametrize(
    ("mode", "sound"), [({}, 1e-2), ({"precision": "float16"}, 2e-3)], ids=["bf16", "fp16"]
)
def test_a_planted_layer_ranks_first_and_its_hint_mends_it(mode, sound):
    g, inputs = planted(200.0)
    report = tw.check(g, inputs, **mode)
    assert [row.node for row in report[:1]] == ["planted"]
    assert report[0].error > 20 * report[1].error > 0
    assert report.outputs["y"] > 10 * sound
    assert str(report).index("planted") < str(report).index("first")
    assert tw.check(g, inputs, tolerance=sound, **mode).pinned == ("planted",)

    g.nodes["planted"].fast_math = False
    assert tw.check(g, inputs, **mode).outputs["y"] < sound


def test_every_product_has_a_row_and_the_graph_is_unchanged():
    g, image, _ = small_network()
    g.nodes["conv2d"].fast_math = True
    report = tw.check(g, {"image": image})
    products = [node.name for node in g.nodes.values() if node.op in ("conv2d", "fully_connected")]
    assert sorted(row.node for row in report) == sorted(products)
    assert all(row.error < 6e-3 for row in report)
    assert g.nodes["conv2d"].fast_math is True


def test_an_overflow_is_an_infinite_error():
    g = tw.Graph()
    large = g.matmul(g.input("x", (1, 4)), np.full((4, 4), 300.0), name="large")
    g.output("y", large @ np.eye(4))
    report = tw.check(g, {"x": np.full((1, 4), 300.0)}, precision="float16")
    assert (report[0].node, report[0].error, report.outputs["y"]) == ("large", np.inf, np.inf)


@pytest.mark.parametrize(("factor", "least", "most"), [(1, 1e-5, 1e-3), (3e4, np.inf, np.inf)])
def test_an_fp16_graph_is_held_to_fp32(factor, least, most):
    rng, g = np.random.default_rng(0), tw.Graph()
    x, w = (rng.random((64, 64)).astype(np.float16) for _ in "xw")
    g.output("y", g.input("x", x.shape, x.dtype) @ (w * np.float16(factor)) @ (w - np.float16(0.5)))
    assert least <= tw.check(g, {"x": x}, precision="float16").outputs["y"] <= most


def test_a_large_sum_that_is_never_stored_does_no_harm():
    g = tw.Graph()
    g.output("y", g.activation(g.input("x", (1, 4)) @ np.full((4, 4), 300.0), "relu6") @ np.eye(4))
    assert tw.check(g, {"x": np.full((1, 4), 300.0)}, precision="float16")[0].error == 0
