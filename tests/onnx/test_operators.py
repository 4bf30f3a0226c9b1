"""What the conformance cases leave out: dynamic sizes, older opsets, functions and branches."""

import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tilework as tw
from tests.support import reference
from tests.support.harness import normal, seeds
from tests.support.networks import model_from, onnxruntime_session

RNG = np.random.default_rng(0)
CONSTANTS = """<int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64[1] first = {0},
    int64[1] last = {-1}, int64[1] third = {2}, float half = {0.5}, float[2] pair = {1.5, -2}>"""
SIZES = "s = Shape(x) n = Gather(s, zero) t = Gather(s, two) tt = Unsqueeze(t, first)"


def agree(model, *inputs):
    session, compiled = onnxruntime_session(model), tw.compile(model)
    for x in inputs:
        [expected] = session.run(None, {"x": x})
        np.testing.assert_allclose(compiled(x), expected, 1e-5, 1e-5, strict=True)
    return compiled


def signals(body, opset=18, result="float", **weights):
    text = f"g (float[n, 4, t] x) => ({result}[] y) {CONSTANTS} {{ {body} }}"
    model = model_from(text, opset, **weights)
    return agree(model, normal(RNG, 2, 4, 7), normal(RNG, 1, 4, 12), normal(RNG, 3, 4, 5))


@pytest.mark.parametrize(
    "body",
    [
        "r = Range(zero, t, one) f = Cast<to = 1>(r) y = Add(x, f)",
        "m = Neg(two) r = Range(t, n, m) y = Cast<to = 1>(r)",
        "d = Sub(n, t) q = Div(d, two) r = Mod(d, two) k = Mod<fmod = 1>(d, two) a = Add(q, r)"
        " b = Mul(a, k) y = Cast<to = 1>(b)",
        "f = Cast<to = 1>(t) r = Sqrt(f) y = Div(x, r)",
        "h = Div(tt, third) e = Neg(h) y = Slice(x, e, tt, last)",
        "b = Sub(tt, third) y = Slice(x, b, first, third, last)",
        "c = Concat<axis = 0>(tt, tt) m = ConstantOfShape<value = float[1] {2}>(c)"
        " u = Trilu(m, one) y = MatMul(x, u)",
        "c = Concat<axis = 0>(last, tt) q = Equal(c, last) w = Where(q, one, c)"
        " y = Expand(half, w)",
        "r = Mod(tt, third) p = Concat<axis = 0>(r, last) y = Pad(x, p, half, last)",
        "k = Min(tt, third) y, i = TopK(x, k)",
        "c = Concat<axis = 0>(third, tt, third) y = Tile(x, c)",
        "a, y = Split<axis = 2, num_outputs = 2>(x)",
        "f = Cast<to = 1>(t) huge = Constant<value_float = -3e37>() y = Mul(f, huge)",
        "u = Cast<to = 12>(n) v = Cast<to = 12>(t) d = Sub(u, v) y = Cast<to = 1>(d)",
        "a, c, b = Split<num_outputs = 3>(s) f = Cast<to = 1>(c) r = Pow(f, half)"
        ' y = Resize<axes = [2]>(x, "", r)',
        "y, m = LayerNormalization<axis = 1>(x, half)",
        "f = Cast<to = 1>(s) k = Constant<value_floats = [1.0, 1.0, 2.0]>() d = Mul(f, k)"
        ' e = Floor(d) z = Cast<to = 7>(e) y = Resize<mode = "linear">(x, "", "", z)',
    ],
)
def test_arithmetic_on_dynamic_sizes_needs_one_plan(body):
    assert len(signals(f"{SIZES} {body}")._pipeline.programs) == 1


@pytest.mark.parametrize(
    "body",
    [
        "m = Greater(x, half) i = NonZero(m) j = Transpose(i) y = GatherND(x, j)",
        "m = Greater(x, half) r = Reshape(m, last) k = Compress(x, r) s = Shape(k)"
        " z = Gather(s, zero) u = Range(zero, z, one) f = Cast<to = 1>(u) y = Mul(f, k)",
        "a = ArgMax<axis = 2>(x) b = ReduceMax<keepdims = 0>(a) e = Unsqueeze(b, first)"
        " y = Slice(x, first, e, last)",
        "a = ArgMax<axis = 1>(x) b = ReduceMin<keepdims = 0>(a) z = Mul(b, zero) e = Add(z, first)"
        " m = Add(z, last) c = Concat<axis = 0>(e, third, m) y = Reshape(x, c)",
    ],
)
def test_sizes_that_depend_on_values(body):
    signals(body)


def test_what_a_layer_has_checked_keeps_later_sizes_simple():
    text = f"""g (float[n, 4, t] x) => (float[] y) {CONSTANTS} {{ {SIZES}
        p = MaxPool<kernel_shape = [1], strides = [2]>(x) a = Sub(tt, one) b = Div(a, two)
        c = Add(b, one) e = Concat<axis = 0>(first, first, c) y = Reshape(p, e) }}"""
    g = tw.from_onnx(model_from(text))
    assert g.outputs["y"].shape == g.tensors["p"].shape


@pytest.mark.parametrize(
    ("opset", "body"),
    [
        (11, "y = Conv<pads = [2, 1], strides = [2], dilations = [2]>(x, w)"),
        (11, "y = ConvTranspose<pads = [1, 0], strides = [3], output_padding = [1]>(x, w)"),
        (11, "y = AveragePool<kernel_shape = [3], pads = [1, 1], strides = [2]>(x)"),
        (11, "y = LogSoftmax<axis = 1>(x)"),
        (11, "y = Hardmax<axis = 1>(x)"),
        (11, "y = ReduceL2<axes = [0, 2], keepdims = 0>(x)"),
        (11, "y = ReduceLogSumExp<axes = [1]>(x)"),
        (9, "y = Slice<starts = [1, -3], ends = [99, -1], axes = [1, 2]>(x)"),
        (9, "y, i = TopK<k = 2>(x)"),
        (13, "i = Cast<to = 7>(x) r = ReduceL2<axes = [1]>(i) y = Cast<to = 1>(r)"),
        (13, "i = Cast<to = 6>(x) r = ReduceL1<axes = [1]>(i) y = Cast<to = 1>(r)"),
        (18, "y = GroupNormalization<num_groups = 2>(x, pair, pair)"),
        (7, "y = Selu(x)"),
        (7, "y = Softsign(x)"),
        (9, "y = Shrink(x)"),
        (10, "y = ThresholdedRelu(x)"),
        (7, "y = Upsample<scales = [1.0, 1.0, 2.5]>(x)"),
        (10, "k = Constant<value = float[3] {1, 1, 0.6}>() y = Resize(x, k)"),
        (13, "y = InstanceNormalization(x, b, b)"),
        (13, 'p = Constant<value_ints = [0, 1, -2, 0, -1, 2]>() y = Pad<mode = "reflect">(x, p)'),
    ],
)
def test_signals_in_older_opsets(opset, body):
    signals(body, opset, w=normal(RNG, 4, 4, 2), b=normal(RNG, 4))


@given(
    terms=st.lists(st.text("abcD", max_size=3), min_size=1, max_size=3),
    explicit=st.booleans(),
    seed=seeds,
)
def test_einsum(terms, explicit, seed):
    rng, size = np.random.default_rng(seed), dict(a=2, b=3, c=1, D=5)
    batches = [(4, 1), (2,), ()]
    arrays = [normal(rng, *b, *map(size.get, t)) for b, t in zip(batches, terms, strict=False)]
    equation = ",".join(f"...{term}" for term in terms)
    if explicit:
        equation += "->" + "".join(rng.permutation(sorted(set("".join(terms))))[1:]) + "..."
    names = [f"x{i}" for i in range(len(terms))]
    text = f'g () => (float[] y) {{ y = Einsum<equation = "{equation}">({", ".join(names)}) }}'
    got = tw.compile(model_from(text, **dict(zip(names, arrays, strict=True))))()
    np.testing.assert_allclose(got, np.einsum(equation, *arrays), 1e-4, 1e-4, strict=True)


FUNCTIONS = """
<domain: "acme", opset_import: ["" : 18]>
Bend <slope: float = 0.25> (x, top) => (y) {
    l = LeakyRelu<alpha: float = @slope>(x) y = Clip(l, "", top) }
<domain: "acme", opset_import: ["" : 18, "acme" : 1]>
Twice <steep> (x, top) => (y) {
    [in] h = acme.Bend(x) [out] y = acme.Bend<slope: float = @steep>(h, top) }
"""


def test_local_functions_nest_with_attributes_and_optional_inputs():
    text = (
        f"g (float[3] x) => (float[] y) {CONSTANTS} {{ [f] y = acme.Twice<steep = 3.0>(x, half) }}"
    )
    graph = tw.from_onnx(model_from(text + FUNCTIONS, 18))
    assert list(graph.nodes) == ["f/in/l", "f/in/y", "f/out/l", "f/out/y"]
    assert tw.compile(graph)([-4, 0.25, 9]).tolist() == [-3, 0.25, 0.5]


def test_a_function_that_calls_itself_is_refused():
    text = """g (float[3] x) => (float[] y) { y = acme.Again(x) }
        <domain: "acme", opset_import: ["acme" : 1]> Again (x) => (y) { y = acme.Again(x) }"""
    with pytest.raises(tw.ModelError, match="nest more than"):
        tw.from_onnx(model_from(text))


def test_a_branch_is_chosen_at_import():
    branches = """y = If(c) <then_branch = a () => (float[] p) {
            o = Optional(x) p = OptionalGetElement(o) },
        else_branch = b () => (float[] q) { q = Neg(x) }>"""
    signals(f"{SIZES} channels = Gather(s, one) c = Equal(channels, one) {branches}")
    with pytest.raises(tw.UnsupportedError, match="Optional"):
        signals(f"m = ReduceMax<keepdims = 0>(x) c = Less(m, half) {branches}")


def test_weights_as_inputs_and_in_bfloat16():
    text = """g (float[2, 300] x, float[300, 2] w) => (float[] y) { c = Cast<to = 1>(narrow)
        h = MatMul(x, w) y = MatMul(h, c) }"""
    narrow = np.full((2, 300), 1.5, "bfloat16")
    assert set(
        tw.compile(model_from(text, narrow=narrow))(np.ones((2, 300)), np.ones((300, 2))).flat
    ) == {900}


def test_layer_norm_with_its_statistics_keeps_a_small_spread():
    text = f"""g (float[3] x) => (float[] y, float[] m, float[] y) {CONSTANTS} {{
        y, m = LayerNormalization(x, half) }}"""
    y, mean = tw.compile(model_from(text))([10000, 10001, 10002])
    np.testing.assert_allclose(y, [-0.6124, 0, 0.6124], atol=1e-4)
    assert mean.tolist() == [10001]


@pytest.mark.parametrize(
    ("body", "message"),
    [("y = Expand(x, s)", "do not broadcast"), ("y = OneHot(s, last, pair)", "at least 0")],
)
def test_faulty_sizes(body, message):
    text = f"g (float[n] x, int64[1] s) => (float[] y) {CONSTANTS} {{ {body} }}"
    with pytest.raises(tw.TileworkError, match=message):
        tw.compile(model_from(text))([1, 2], [3])


@pytest.mark.parametrize("mask_heads", [1, 4])
@pytest.mark.parametrize("features", ["8", "d"])
def test_grouped_attention_with_dynamic_sizes(mask_heads, features):
    text = f"""g (float[2, 4, s, {features}] q, float[2, 2, t, {features}] k, float[2, h, s, t] m)
        => (float[] y) {{ y = Attention(q, k, k, m) }}"""
    q, k, mask = normal(RNG, 2, 4, 3, 8), normal(RNG, 2, 2, 5, 8), normal(RNG, 2, mask_heads, 3, 5)
    expected = reference.attention(q, k.repeat(2, 1), k.repeat(2, 1), mask)
    np.testing.assert_allclose(tw.compile(model_from(text, 23))(q, k, mask), expected, atol=1e-5)


@pytest.mark.parametrize("columns", ["1", "c"])
@pytest.mark.parametrize("softcap", [0.0, 1e9])
def test_a_mask_of_one_column_broadcasts_before_opset_24(columns, softcap):
    text = f"""g (float[1, 1, 4, 8] q, float[1, 1, t, 8] k, bool[1, 1, 4, {columns}] m)
        => (float[] y) {{ y = Attention<softcap = {softcap}>(q, k, k, m) }}"""
    q, k, mask = normal(RNG, 1, 1, 4, 8), normal(RNG, 1, 1, 6, 8), np.ones((1, 1, 4, 1), bool)
    for opset, seen in ((23, k), (24, k[:, :, :1])):
        got = tw.compile(model_from(text, opset))(q, k, mask)
        np.testing.assert_allclose(got, reference.attention(q, seen, seen, None), atol=1e-5)


@pytest.mark.parametrize("opset", [17, 19])
@pytest.mark.parametrize(
    "op", ["MaxPool<", "LpPool<", "AveragePool<", "AveragePool<count_include_pad = 1,"]
)
def test_a_window_larger_than_the_image(opset, op):
    windows = [
        "[8, 8], strides = [8, 8]",
        "[10, 3], strides = [4, 2], pads = [1, 0, 1, 0]",
        "[8, 2]",
    ]
    if op != "LpPool<":
        windows.append("[8, 9], strides = [8, 2], ceil_mode = 1")
    for window, image in itertools.product(windows, ["7, 7", "h, w"]):
        text = (
            f"g (float[1, 2, {image}] x) => (float[] y) {{ y = {op} kernel_shape = {window}>(x) }}"
        )
        larger = [normal(RNG, 1, 2, 19, 16)] if image == "h, w" else []
        agree(model_from(text, opset), normal(RNG, 1, 2, 7, 7), *larger)


def test_a_size_squared_many_times_wraps_as_int64():
    squares = " ".join(f"s{i + 1} = Mul(s{i}, s{i})" for i in range(40))
    model = model_from(f"g (float[n] x) => (int64[] s40) {{ s0 = Shape(x) {squares} }}")
    assert tw.compile(model)([1, 2, 3]).item() % 2**64 == pow(3, 2**40, 2**64)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bi,bi->b", [(2, 100000)] * 2),
        ("ij,ij->", [(300, 400)] * 2),
        ("ik,jk->ij", [(2, 100000)] * 2),
        ("i,j,i->j", [(2000,)] * 3),
        ("ik,kj->ij", [(300, 1), (300, 300)]),
    ],
)
def test_einsum_needs_no_more_scratch_than_its_operands(equation, shapes):
    arrays, names = [normal(RNG, *shape) for shape in shapes], "abc"[: len(shapes)]
    inputs = ", ".join(f"float{list(s)} {x}" for x, s in zip(names, shapes, strict=True))
    node = f'Einsum<equation = "{equation}">({", ".join(names)})'
    model = tw.compile(model_from(f"g ({inputs}) => (float[] y) {{ y = {node} }}"))
    expected = np.einsum(equation, *(x.astype(float) for x in arrays))
    np.testing.assert_allclose(model(*arrays), expected, 1e-3, 1e-2)
    [program] = model._pipeline.programs
    assert program.schedule(shapes).plan.arena_bytes < 1.1 * sum(x.nbytes for x in arrays)


@pytest.mark.parametrize("dtype", ["float", "float16", "int64"])
def test_a_long_einsum_is_summed_in_pieces(dtype):
    text = f"""g ({dtype}[2, 2000001] a) => ({dtype}[] y) {{
        y = Einsum<equation = "bi,bi->b">(a, a) }}"""
    model = tw.compile(model_from(text))
    x = np.zeros((2, 2000001), model.inputs["a"].dtype)
    x[0, ::2000], x[1, -1] = 1, 3
    assert model(x).tolist() == [1001, 9]
    assert model._pipeline.programs[0].schedule([x.shape]).plan.arena_bytes < x.nbytes / 2


@pytest.mark.parametrize("step", [1, -2, 2**31, -(2**63), 2**63 - 1])
def test_a_slice_with_large_bounds_from_inputs(step):
    text = (
        "g (float[n] x, int64[1] a, int64[1] b) => (float[] y) { y = Slice(x, a, b, axis, step) }"
    )
    model, x = tw.compile(model_from(text, axis=np.array([0]), step=np.array([step]))), [*range(7)]
    for start, end in itertools.product(
        [2, -2, 2**31 - 1, -(2**31), 2**63 - 1, -(2**63)], repeat=2
    ):
        assert model(x, [start], [end]).tolist() == x[max(start, -7) : end : step]


def test_an_empty_batch_resizes():
    text = 'g (float[n, 2] x, int64[2] s) => (float[] y) { y = Resize(x, "", "", s) }'
    assert tw.compile(model_from(text))(np.zeros((0, 2)), [0, 4]).shape == (0, 4)


def test_the_list_of_operators_is_current():
    root = Path(__file__).parents[2]
    made = subprocess.check_output([sys.executable, root / "tools/list_operators.py"], text=True)
    assert made == (root / "docs/operators.md").read_text(), "run `make docs`"
