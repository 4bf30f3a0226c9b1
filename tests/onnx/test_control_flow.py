"""If, Loop, Scan and sequences, against ONNX Runtime."""

import gc
import pickle
import sys
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tilework as tw
from tests.support.harness import normal
from tests.support.networks import model_from, onnxruntime_session

RNG = np.random.default_rng(0)
W = normal(RNG, 8, 8) / 3
TARGETS = ["cpu", pytest.param("opencl", marks=pytest.mark.opencl)]
CONSTANTS = """<int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64[1] first = {0},
    int64[1] second = {1}, float half = {0.5}, bool yes = {1}>"""


def network(signature, text):
    return model_from(f"g {signature} {CONSTANTS} {{ {text} }}", w=W)


def agree(source, *feeds, **options):
    session, model = onnxruntime_session(source), tw.compile(source, **options)
    for values in feeds:
        feed = dict(zip(model.inputs, map(np.asarray, values), strict=True))
        for got, expected in zip(model.run(feed).values(), session.run(None, feed), strict=True):
            assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
            np.testing.assert_allclose(got, expected, 1e-5, 1e-5)
    return model


def x(*shape):
    return normal(RNG, *shape)


def python_calls(run):
    """In a run whose plans are made."""
    run()
    events = []
    sys.setprofile(lambda frame, event, argument: events.append(event))
    try:
        run()
    finally:
        sys.setprofile(None)
    return len(events)


def branches(then, otherwise, signature="(bool c, float[N, 8] x) => (float[] y)"):
    return network(
        signature,
        f"""y = If<then_branch = t () => (float[] a) {{ {then} }},
                   else_branch = e () => (float[] b) {{ {otherwise} }}>(c)""",
    )


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("then", "otherwise", "stages"),
    [
        ("a = MatMul(x, w)", "b = Identity(x)", 1),
        ("a = MatMul(x, w)", "b = Concat<axis = 0>(x, x)", 2),
        ("a = Constant<value = float[1, 1] {3}>()", "b = Relu(x)", 2),
        ("n = NonZero(x) a = Cast<to = 1>(n)", "b = Relu(x)", 2),
        ("a = ReduceSum<keepdims = 0>(x, first)", "b = Relu(x)", 2),
    ],
    ids=["one shape", "two shapes", "a constant", "sizes from values", "two ranks"],
)
def test_a_condition_that_arrives_at_run_time(then, otherwise, stages, target):
    feeds = [(c, x(n, 8)) for n in (3, 1, 0) for c in (True, False, True)]
    model = agree(branches(then, otherwise), *feeds, target=target)
    if target == "cpu":
        assert len(model._pipeline.programs) == stages
    elif "MatMul" in then:
        assert [row.target for row in model.explain() if row.op == "matmul"] == ["opencl"]


def test_a_branch_need_not_suit_the_sizes_unless_it_is_taken():
    source = branches(
        "p = MatMul(x, w) s = ReduceSum(p) a = Add(x, s)",
        "b = Relu(x)",
        "(bool c, float[N, K] x) => (float[] y)",
    )
    model = agree(source, (True, x(2, 8)), (False, x(2, 5)))
    for _ in range(2):
        with pytest.raises(tw.InputError, match=r"^matmul 'p': expected 8 .* K=5"):
            model(True, x(2, 5))


def test_a_branch_that_suits_no_input_fails_only_if_it_is_taken():
    source = branches("a = MatMul(x, w)", "b = Relu(x)", "(bool c, float[2, 5] x) => (float[] y)")
    model, given = tw.compile(source), x(2, 5)
    np.testing.assert_array_equal(model(False, given), np.maximum(given, 0))
    with pytest.raises(tw.InputError, match="MatMul"):
        model(True, given)


def test_branches_of_two_ranks_by_a_size():
    source = network(
        "(float[N, 8] x) => (float[] y)",
        """s = Shape(x) n = Gather(s, zero) c = Equal(n, one)
        y = If<then_branch = t () => (float[] a) { a = Squeeze(x, first) },
               else_branch = e () => (float[] b) { b = Identity(x) }>(c)""",
    )
    agree(source, [x(3, 8)], [x(1, 8)], [x(2, 8)])


def loop(text, outputs="float[] y, float[] ys", limit="m", start="c", more=""):
    """Carries x as h, and stacks the rows."""
    return network(
        f"(int64 m, bool c, float[N, 8] x) => ({outputs})",
        f"""y, ys = Loop<body = b (int64 i, bool on, float[] h) =>
            (bool go, float[] next, float[] row) {{ {text} }}>(
            {limit or '""'}, {start or '""'}, x) {more}""",
    )


RECURRENCE = (
    "p = MatMul(h, w) q = Add(p, x) next = Tanh(q) row = ReduceSum<keepdims = 0>(q, second)"
)
ALWAYS, UNTIL_SEVEN = "go = Identity(on)", "k = Constant<value_int = 6>() go = Less(i, k)"


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("test", "limit", "start"),
    [(ALWAYS, "m", "c"), (ALWAYS, "two", ""), (UNTIL_SEVEN, "m", "c"), (UNTIL_SEVEN, "", "yes")],
)
def test_loops_with_and_without_limits(test, limit, start, target):
    source = loop(f"{RECURRENCE} {test}", limit=limit, start=start)
    agree(
        source, *((m, True, x(n, 8)) for m, n in ((1, 2), (4, 2), (5, 1), (40, 3))), target=target
    )


@pytest.mark.parametrize("test", [ALWAYS, UNTIL_SEVEN])
@pytest.mark.parametrize(("limit", "start"), [(0, True), (-3, True), (5, False)])
def test_a_loop_of_no_trips(test, limit, start):
    given = x(3, 8)
    y, ys = tw.compile(loop(f"{RECURRENCE} {test}"))(limit, start, given)
    np.testing.assert_array_equal(y, given)
    assert not np.shares_memory(y, given)
    assert ys.shape == (0, 3)


@pytest.mark.parametrize(
    "text",
    [
        f"{RECURRENCE} {ALWAYS}",
        f"{RECURRENCE} go = Less(i, m)",
        """odd = Mod(i, two) pick = Cast<to = 9>(odd) go = Identity(on) row = Identity(h)
        next = If<then_branch = t () => (float[] a) { a = MatMul(h, w) },
                  else_branch = e () => (float[] b) { b = Tanh(h) }>(pick)""",
        """from = Unsqueeze(i, first) to = Add(from, one) row = Slice(x, from, to)
        next = Add(h, row) go = Identity(on)""",
        """pair = Mul(i, i) p = Mod(pair, m) from = Unsqueeze(p, first) to = Add(from, one)
        row = Slice(x, from, to) next = Add(h, row) go = Identity(on)""",
        """odd = Mod(i, two) pick = Cast<to = 9>(odd) go = Identity(on)
        row = If<then_branch = t () => (float[] a) {
                     from = Unsqueeze(i, first) to = Add(from, one) a = Slice(x, from, to) },
                 else_branch = e () => (float[] b) { b = Gather(x, first) }>(pick)
        next = Add(h, row)""",
        f"""k = Mod(m, two) n = Add(k, two) r = Range(zero, n, one) row = Cast<to = 1>(r)
        next = Tanh(h) {ALWAYS}""",
    ],
    ids=[
        "counted",
        "with a condition",
        "with a branch",
        "with a moving slice",
        "with a slice at a computed place",
        "with a slice in a branch",
        "with an outer size",
    ],
)
def test_trips_of_one_shape_stay_out_of_python(text):
    given = x(256, 8)
    model = agree(loop(text), (9, True, given))
    few, many = (python_calls(lambda m=m: model(m, True, given)) for m in (16, 256))
    assert many < 2 * few


def test_a_slice_at_a_carried_position():
    source = network(
        "(int64 m, int64 start, float[N, 8] x) => (int64 end, float[] ys)",
        """end, ys = Loop<body = b (int64 i, bool on, int64 p) => (bool go, int64 q, float[] row) {
            q = Add(p, two) from = Unsqueeze(p, first) to = Unsqueeze(q, first)
            part = Slice(x, from, to) row = ReduceSum<keepdims = 0>(part, first)
            go = Less(q, m) }>("", yes, start)""",
    )
    given = x(512, 8)
    model = agree(source, (8, 0, given))
    few, many = (python_calls(lambda m=m: model(m, 0, given)) for m in (32, 512))
    assert many < 2 * few
    agree(source, (7, 0, x(7, 8)), (6, 0, x(7, 8)), (4, -3, x(7, 8)), (3, 0, x(1, 8)))


@pytest.mark.parametrize(
    "start",
    [
        "p = Gather(table, i)",
        "q = Gather(table, i) p = Sub(q, shift)",
        "p = Add(i, shift)",
        "p = Sub(two, i)",
        "p = Mul(i, i)",
    ],
)
def test_a_slice_at_any_place(start):
    source = network(
        "(int64 m, int64[T] table, int64 shift, float[N, 8] x) => (float[] ys)",
        f"""ys = Loop<body = b (int64 i, bool on) => (bool go, float[] row) {{
            {start} from = Unsqueeze(p, first) to = Add(from, two) part = Slice(x, from, to)
            row = ReduceSum<keepdims = 0>(part, first) go = Identity(on) }}>(m, yes)""",
    )
    places = [3, 0, 4, 2, 6]
    agree(source, *((m, places, shift, x(7, 8)) for m, shift in ((3, 0), (5, 0), (3, 1), (4, 4))))


def test_a_moving_slice_is_clamped_where_it_leaves_the_tensor():
    text = """from = Unsqueeze(i, first) to = Add(from, two) part = Slice(x, from, to)
        row = ReduceSum<keepdims = 0>(part, first) next = Add(h, row) go = Identity(on)"""
    agree(loop(text), (3, True, x(4, 8)), (6, True, x(4, 8)), (2, True, x(9, 8)))


@pytest.mark.parametrize("outputs", ["float[] y", "float[] y, float[] ys"])
def test_an_endless_loop_obeys_the_timeout(outputs):
    model = tw.compile(loop(f"{RECURRENCE} {ALWAYS}", outputs, limit=""))
    with pytest.raises(tw.RunTimeoutError):
        model.run({"m": 0, "c": True, "x": x(1, 8)}, timeout=0.05)
    assert model.run({"m": 0, "c": False, "x": x(1, 8)}, timeout=10)["y"].shape == (1, 8)


@pytest.mark.parametrize("target", TARGETS)
def test_a_carried_value_that_grows(target):
    text = f"""p = MatMul(h, w) last = ReduceMean<axes = [0]>(p) next = Concat<axis = 0>(h, last)
        row = Identity(last) {UNTIL_SEVEN}"""
    agree(loop(text), (3, True, x(2, 8)), (20, True, x(1, 8)), target=target)


def test_a_test_of_a_growing_size_is_made_in_each_trip():
    text = f"""s = Shape(h) n = Gather(s, zero) odd = Mod(n, two) pick = Equal(odd, one)
        row = If<then_branch = t () => (float[] a) {{ a = Relu(x) }},
                 else_branch = e () => (float[] b) {{ b = Neg(x) }}>(pick)
        next = Concat<axis = 0>(h, x) {ALWAYS}"""
    agree(loop(text), (5, True, x(1, 8)), (3, True, x(2, 8)))


def test_rows_of_different_shapes_are_refused():
    model = tw.compile(loop(f"next = Concat<axis = 0>(h, x) row = Identity(h) {ALWAYS}"))
    with pytest.raises(tw.InputError, match=r"loop 'y'.*\(2, 8\) and \(4, 8\)"):
        model(2, True, x(2, 8))


def test_a_rank_that_changes_from_trip_to_trip_is_named():
    text = f"""early = Less(i, one) next = Neg(h) row = ReduceSum<keepdims = 0>(q) {ALWAYS}
        q = If<then_branch = t () => (float[] a) {{ a = Unsqueeze(x, first) }},
               else_branch = e () => (float[] b) {{ b = Neg(x) }}>(early)"""
    model, given = tw.compile(loop(text)), x(2, 8)
    np.testing.assert_allclose(model(1, True, given)[1], [given.sum()], 1e-5)
    with pytest.raises(tw.InputError, match="changes from trip to trip"):
        model(2, True, given)


def test_an_inner_name_hides_an_outer_one():
    source = network(
        "(float[2] x, float[2] z) => (float[] y)",
        """y = Loop<body = b (int64 i, bool on, float[] x) => (bool on, float[] next)
            { next = Add(x, x) }>(two, yes, z)""",
    )
    assert tw.compile(source)([1.0, 1.0], [3.0, 5.0]).tolist() == [12, 20]


def test_loops_nest_and_reach_the_outermost_scope():
    text = f"""next, all = Loop<body = n (int64 j, bool on2, float[] u) =>
            (bool go2, float[] v, float[] r)
            {{ p = MatMul(u, w) v = Add(p, x) r = Identity(v) go2 = Identity(on2) }}>(i, yes, h)
        row = ReduceSum<keepdims = 0>(next, first) {ALWAYS}"""
    agree(loop(text), (4, True, x(2, 8)), (1, True, x(3, 8)))


def test_weights_are_packed_once_for_a_graph_and_its_bodies():
    source = loop(f"{RECURRENCE} {ALWAYS}", "float[] z", more="z = MatMul(y, w)")
    rows = [row for row in agree(source, (3, True, x(2, 8))).explain() if "matmul" in row.op]
    assert [row.op for row in rows] == ["matmul + residual", "matmul"]


@given(
    axes=st.tuples(st.integers(-3, 2), st.integers(-3, 2)),
    backwards=st.tuples(st.integers(0, 1), st.integers(0, 1)),
    size=st.integers(1, 5),
)
def test_scan(axes, backwards, size):
    source = network(
        "(float[A, B] s, float[C, D, E] x) => (float[] y, float[] ys)",
        f"""y, ys = Scan<num_scan_inputs = 1, scan_input_axes = [{axes[0]}],
            scan_output_axes = [{axes[1]}], scan_input_directions = [{backwards[0]}],
            scan_output_directions = [{backwards[1]}],
            body = b (float[] h, float[] item) => (float[] next, float[] row)
            {{ halved = Mul(h, half) next = Add(halved, item) row = Neg(next) }}>(s, x)""",
    )
    shape = [2, 3]
    shape.insert(axes[0] % 3, size)
    agree(source, (x(2, 3), x(*shape)))


def collecting(text, after):
    return network(
        "(int64 m, float[N, 8] x) => (float[] y)",
        f"""empty = SequenceEmpty()
        all = Loop<body = b (int64 i, bool on, seq(float) s) => (bool go, seq(float) more)
            {{ {text} go = Identity(on) }}>(m, yes, empty) {after}""",
    )


EVEN = "f = Cast<to = 1>(i) item = Mul(x, f) more = SequenceInsert(s, item)"
UNEVEN = "to = Add(i, second) item = Slice(x, first, to) more = SequenceInsert(s, item)"
AT_THE_FRONT = "to = Add(i, second) item = Slice(x, first, to) more = SequenceInsert(s, item, zero)"
COUNTING = (
    "n = SequenceLength(s) f = Cast<to = 1>(n) item = Add(x, f) more = SequenceInsert(s, item)"
)


@pytest.mark.parametrize("text", [EVEN, UNEVEN, AT_THE_FRONT, COUNTING])
@pytest.mark.parametrize(
    "after",
    [
        "y = ConcatFromSequence<axis = 0>(all)",
        "y = SequenceAt(all, one)",
        "less = SequenceErase(all, zero) y = ConcatFromSequence<axis = -2>(less)",
        "longer = SequenceInsert(all, x) y = ConcatFromSequence<axis = 0>(longer)",
        "n = SequenceLength(all) y = Cast<to = 1>(n)",
    ],
)
def test_a_sequence_that_a_loop_fills(text, after):
    agree(collecting(text, after), (2, x(3, 8)), (5, x(4, 8)))


@pytest.mark.parametrize("how", ["axis = 1", "axis = 1, new_axis = 1", "axis = -1, new_axis = 1"])
def test_only_even_items_join_along_another_axis(how):
    after = f"y = ConcatFromSequence<{how}>(all)"
    agree(collecting(EVEN, after), (3, x(2, 8)))
    model = agree(collecting(UNEVEN, after), (3, x(1, 8)))
    with pytest.raises(tw.InputError, match="differ in size only"):
        model(3, x(2, 8))


@pytest.mark.parametrize("how", ["axis = 1", "axis = 0, new_axis = 1"])
def test_items_are_even_once_the_odd_one_is_erased(how):
    source = network(
        "(float[A, 8] x, float[B, 8] z, int64 i) => (float[] y)",
        f"s = SequenceConstruct(x, z, x) t = SequenceErase(s, i) y = ConcatFromSequence<{how}>(t)",
    )
    agree(source, (x(1, 8), x(3, 8), 1), (x(3, 8), x(1, 8), -2), (x(2, 8), x(2, 8), 0))


def test_an_empty_sequence_takes_an_item_at_a_computed_position():
    source = network(
        "(float[N, 8] x, int64 i) => (float[] y)",
        "s = SequenceEmpty() t = SequenceInsert(s, x, i) y = SequenceAt(t, zero)",
    )
    model = agree(source, (x(2, 8), 0))
    with pytest.raises(tw.InputError, match="position"):
        model(x(2, 8), 1)


def test_a_sequence_has_one_dtype():
    text = "s = SequenceConstruct(x, first) y = SequenceAt(s, one)"
    with pytest.raises(tw.ModelError, match="float32 and int64"):
        tw.compile(network("(float[2] x) => (float[] y)", text))


def test_appending_stays_out_of_python():
    model, given = tw.compile(collecting(EVEN, "y = ConcatFromSequence<axis = 0>(all)")), x(2, 8)
    assert python_calls(lambda: model(2, given)) == python_calls(lambda: model(200, given))


@pytest.mark.parametrize("rows", ["N", "5"])
@pytest.mark.parametrize(
    "split",
    [
        "<keepdims = 0>(x)",
        "<keepdims = 0>(x, one)",
        "<axis = 1>(x)",
        "(x, two)",
        "<axis = -1>(x, two)",
        "<axis = 1>(x, parts)",
    ],
)
def test_a_split_sequence_is_read_by_a_loop(rows, split):
    source = network(
        f"(float[{rows}, 8] x) => (float[] y, float[] last, float[] z)",
        f"""parts = Constant<value_ints = [1, 4, 3]>() s = SplitToSequence{split}
        n = SequenceLength(s) end = Sub(zero, one) last = SequenceAt(s, end)
        y = Loop<body = b (int64 i, bool on) => (bool go, float[] row) {{
            item = SequenceAt(s, i) row = ReduceMax<keepdims = 0>(item)
            go = Identity(on) }}>(n, yes)
        pair = SequenceConstruct(last, last)
        z = ConcatFromSequence<axis = 0, new_axis = 1>(pair)""",
    )
    agree(source, [x(5, 8)], [x(4 if rows == "N" else 5, 8)])


def test_sequence_map():
    source = network(
        "(float[N, 8] x) => (float[] y)",
        """s = SplitToSequence(x, two)
        t = SequenceMap<body = b (float[] u, float[] v) => (float[] z) { z = MatMul(u, v) }>(s, w)
        y = ConcatFromSequence<axis = 0>(t)""",
    )
    given = x(5, 8)
    np.testing.assert_allclose(tw.compile(source)(given), given @ W, 1e-5, 1e-5)


def test_a_branch_gives_a_sequence():
    source = network(
        "(bool c, float[N, 8] x) => (float[] y)",
        """s = SequenceConstruct(x)
        t = If<then_branch = t () => (seq(float) a) { a = SequenceInsert(s, w) },
               else_branch = e () => (seq(float) b) { b = Identity(s) }>(c)
        y = ConcatFromSequence<axis = 0>(t)""",
    )
    agree(source, (True, x(2, 8)), (False, x(2, 8)))


@pytest.mark.parametrize("test", [ALWAYS, UNTIL_SEVEN])
def test_a_loop_is_an_ordinary_node(test):
    source, feed = loop(f"{RECURRENCE} {test}"), {"m": 4, "c": True, "x": x(2, 8)}
    graph = tw.from_onnx(source)
    assert graph.nodes["y"].op == "loop"
    model = tw.compile(graph)
    expected = model.run(feed)["ys"]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).run(feed)["ys"], expected)
    assert [row.op for row in model.profile(feed, 2) if row.share > 0.01 and row.op == "loop"]
    assert tw.check(graph, feed).outputs["ys"] < 2e-2

    outer = tw.Graph()
    given = outer.input("m", (), "int64"), outer.input("c", (), "bool"), outer.input("x", ("B", 8))
    outer.output("ys", outer.include(graph, dict(zip(feed, given, strict=True)))["ys"])
    np.testing.assert_array_equal(tw.compile(outer)(**feed), expected)

    graph.nodes["y"].fast_math = True
    assert not np.array_equal(tw.compile(graph, precision="float16").run(feed)["ys"], expected)


def test_a_model_with_bodies_is_freed_at_once():
    model = tw.compile(loop(f"{RECURRENCE} {UNTIL_SEVEN}"))
    model(3, True, x(2, 8))
    stages = [weakref.ref(stage) for stage in model._pipeline.programs]
    gc.disable()
    try:
        del model
        assert not any(stage() for stage in stages)
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("text", "error", "words"),
    [
        (f"next = Unsqueeze(h, first) row = Identity(h) {ALWAYS}", tw.UnsupportedError, "rank"),
        (f"next = Cast<to = 7>(h) row = Identity(h) {ALWAYS}", tw.ModelError, "float32 to int64"),
        (f"next = Relu(nowhere) row = Identity(h) {ALWAYS}", tw.ModelError, "'nowhere' is missing"),
        (f"next = acme.Odd(h) row = acme.Even(h) {ALWAYS}", tw.UnsupportedError, "Even.*Odd"),
    ],
)
def test_faulty_bodies_are_refused(text, error, words):
    with pytest.raises(error, match=words):
        tw.compile(loop(text))
