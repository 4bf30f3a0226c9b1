"""Reports fit the terminal and the notebook, and messages name the right call."""

import numpy as np
import pytest

import tilework as tw

NAME = "<script>" + "/a/long/name" * 12
FEED = {"x": np.full((2, 8), 1234.5, np.float32), "ids": np.array([1, 0])}


@pytest.fixture(scope="module")
def graph():
    g, rng = tw.Graph(), np.random.default_rng(0)
    y = g.gather(g.input("x", ("n", 8)), g.input("ids", ("n",), "int64") * 1 + 0)
    for i in range(40):
        y = g.fully_connected(y, rng.standard_normal((8, 8)) / 3, name=f"{NAME}{i}")
    g.output("y", y)
    g.output("next", g.inputs["ids"] + 1)
    return g


@pytest.mark.parametrize("width", [60, 80, 200])
def test_a_summary_fits_and_every_row_is_one_call_away(graph, width, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(width))
    model = tw.compile(graph)
    for report in (model.explain(), model.profile(FEED, 1), tw.check(graph, FEED)):
        short, full = str(report).splitlines(), str(report.full()).splitlines()
        assert max(map(len, short + full)) <= width
        assert len(short) < len(full) > 40
        page = report.full()._repr_html_()
        assert (page.count("&lt;script&gt;"), page.count("<script>")) == (40, 0)
        assert "<table>" in report._repr_html_()


def test_an_integer_step_shows_its_type(graph):
    rows = [row for row in tw.compile(graph).explain() if row.storage == "int64"]
    assert {row.precision for row in rows} == {"int64"}


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda model: model.run(None, FEED), r"run\(feed\).*tilework\.ort"),
        (lambda model: model(FEED), r"model\.run\("),
        (lambda model: model.run(FEED, timeout=[1234]), "timeout"),
        (lambda model: model.run([FEED["x"]]), "list"),
        (lambda model: model.run(FEED | {"x": [[1234.5], [1234.5, 1]]}), "input 'x'"),
        (lambda model: model.run(FEED | {"x": "1234.5"}), "input 'x'"),
        (lambda model: model.run(FEED | {"ids": [1234, 0]}), "out of range"),
    ],
)
def test_a_message_has_the_cause_and_none_of_the_values(graph, call, advice):
    with pytest.raises(tw.InputError, match=advice) as caught:
        call(tw.compile(graph))
    assert "1234" not in str(caught.value)


def test_few_pins_among_many_layers_meet_a_tolerance():
    g, rng = tw.Graph(), np.random.default_rng(0)
    y = g.input("x", (1, 64))
    for i in range(40):
        w = np.linalg.qr(rng.standard_normal((64, 64)))[0]
        if i in (7, 30):  # They take small differences of large numbers.
            y, w = y + 300, w - w.mean(1, keepdims=True)
        y = g.activation(g.fully_connected(y, w, name=str(i)), "leaky_relu", 0.9)
    g.output("y", y)
    feed = {"x": rng.standard_normal((1, 64))}
    report = tw.check(g, feed, precision="float16", tolerance=1e-2)
    assert set(report.pinned) == {"7", "30"}
    for name in report.pinned:
        g.nodes[name].fast_math = False
    assert tw.check(g, feed, precision="float16").outputs["y"] <= 1e-2 < report.outputs["y"]
