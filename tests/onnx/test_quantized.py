"""Quantised ONNX models, against the specification's arithmetic and ONNX Runtime."""

import pickle

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

import classify
import tilework as tw
from tests.support import networks
from tests.support.harness import matrix_rows, normal
from tests.support.networks import model_from, onnxruntime_session, relative_error

RNG = np.random.default_rng(0)
X = normal(RNG, 2, 4, 6)
WEIGHTS = {
    "w": RNG.integers(-128, 128, (6, 6), np.int8),
    "k": RNG.integers(0, 256, (4, 2, 3), np.uint8),
    "filters": RNG.integers(-128, 128, (4, 6, 5), np.int8),
    "floats": normal(RNG, 6, 6),
    "scales": RNG.uniform(0.002, 0.01, 6).astype(np.float32),
    "rows": np.uint8([1, 200, 30, 77]),
}
PROLOGUE = """g (float[n, 4, 6] x) => (float[] y) <float s = {0.02}, float fine = {0.004},
    uint8 z = {121}, int8 middle = {0}, int32[4] b = {100, -900, 0, 5000}> {
    q = QuantizeLinear(x, s, z) d = DequantizeLinear(q, s, z)"""
BODIES = {
    "int8": [
        "v = DequantizeLinear<axis = 1>(w, scales) y = MatMul(d, v)",
        "i = QuantizeLinear(floats, s, middle) v = DequantizeLinear<axis = 0>(i, scales)"
        " t = Transpose(v) y = MatMul(d, t)",
        "i, u, o = DynamicQuantizeLinear(x) p = MatMulInteger(i, w, o) f = Cast<to = 1>(p)"
        " m = Mul(u, scales) h = Mul(f, m) y = Add(h, scales)",
    ],
    "int16": [
        "t = Transpose<perm = [0, 2, 1]>(d) y = MatMul(d, t)",
        "p = ConvInteger<group = 2, pads = [1, 2]>(q, k, z, z) y = Cast<to = 1>(p)",
    ],
    # Scales along the sum cannot wait for the epilogue.
    "float32": ["v = DequantizeLinear<axis = 0>(w, scales) y = MatMul(d, v)"],
}


@pytest.mark.parametrize("target", ["cpu", pytest.param("opencl", marks=pytest.mark.opencl)])
@pytest.mark.parametrize(("precision", "body"), [(p, body) for p in BODIES for body in BODIES[p]])
def test_products(target, precision, body):
    source = model_from(f"{PROLOGUE} {body} }}", 21, **WEIGHTS)
    model = tw.compile(source, target=target, conv_method="gemm")
    assert relative_error(model(X), ReferenceEvaluator(source).run(None, {"x": X})[0]) < 1e-6
    if target == "cpu":
        assert [row.precision for row in matrix_rows(model)] == [precision]


@pytest.mark.parametrize("stride", [1, 2, 3])
@pytest.mark.parametrize("weights", ["<axis = 1>(filters, scales)", "(filters, fine)"])
def test_a_transposed_convolution_multiplies_integers(stride, weights):
    body = f"v = DequantizeLinear{weights} y = ConvTranspose<strides = [{stride}]>(d, v)"
    source = model_from(f"{PROLOGUE} {body} }}", 21, **WEIGHTS)
    model = tw.compile(source)
    assert relative_error(model(X), ReferenceEvaluator(source).run(None, {"x": X})[0]) < 1e-6
    assert {row.precision for row in matrix_rows(model)} == {"int8"}


def test_weights_that_stay_padded_keep_their_zeros():
    body = """v = DequantizeLinear(k, fine, z) widths = Constant<value_ints = [0, 0, 1, 0, 0, 0]>()
        p = Pad(v, widths) y = Conv<group = 2>(d, p)"""
    source = model_from(f"{PROLOGUE} {body} }}", 21, **WEIGHTS)
    assert (
        relative_error(tw.compile(source)(X), ReferenceEvaluator(source).run(None, {"x": X})[0])
        < 1e-6
    )


SWISH = """g = Sigmoid(d) i = QuantizeLinear(g, fine, z) h = DequantizeLinear(i, fine, z)
    r = Mul(d, h)"""
FUNCTIONS = {
    SWISH: 1,
    f"{SWISH.replace('r =', 'm =')} r = Add(m, x)": 1,  # Only its gate.
    "t = Transpose(d) a = Tanh(t) b2 = Add(a, s) r = Transpose(b2)": 1,
    "m = Mul(d, s) a = Sub(m, d) r = Relu(a)": 1,
    "l = Log(d) r = Sqrt(l)": 1,  # NaN becomes the zero point.
    "r = Mul(d, scales)": 0,
    "a = Transpose<perm = [0, 2, 1]>(d) sizes = Shape(d) t = Reshape(a, sizes) r = Add(t, d)": 0,
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("zero_point", ["z", "middle"])
@pytest.mark.parametrize("body", FUNCTIONS)
def test_a_function_of_bytes_is_a_table(isa, body, zero_point):
    ending = f"o = QuantizeLinear(r, fine, {zero_point}) y = Cast<to = 1>(o)"
    source = model_from(f"{PROLOGUE} {body} {ending} }}", 21, **WEIGHTS)
    x = np.linspace(-3, 3, 29 * 24, dtype="f4").reshape(-1, 4, 6)
    model = tw.compile(source)
    [expected] = onnxruntime_session(source).run(None, {"x": x})
    is_number = ~np.isnan(ReferenceEvaluator(source).run(["r"], {"x": x})[0])
    differences = np.abs(model(x) - expected)[is_number]
    assert differences.max() <= 1
    assert differences.mean() < 0.03
    assert set(model(x)[~is_number]) <= {121 * (zero_point == "z")}
    assert sum(row.kernel.startswith("table") for row in model.explain()) == FUNCTIONS[body]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model))(x), model(x))


def test_a_zero_point_for_each_row():
    source = model_from(f"{PROLOGUE} y = MatMulInteger(q, w, rows) }}", **WEIGHTS)
    y, q = tw.compile(source, outputs=["y", "q"])(X)
    expected = (q.astype(np.int32) - WEIGHTS["rows"][:, None]) @ WEIGHTS["w"]
    np.testing.assert_array_equal(y, expected, strict=True)


def test_a_quantized_convolution_of_signals_is_one_step():
    body = "p = QLinearConv<group = 2, pads = [1, 1]>(q, s, z, k, fine, z, s, z, b)"
    source = model_from(f"{PROLOGUE} {body} y = Cast<to = 1>(p) }}", **WEIGHTS)
    model = tw.compile(source)
    assert matrix_rows(model)[0].precision.startswith("int")
    assert np.abs(model(X) - onnxruntime_session(source).run(None, {"x": X})[0]).max() <= 1


@pytest.mark.parametrize(("value", "fuses"), [(121, True), (0, False)])
def test_padding_with_the_zero_point_moves_into_the_convolution(value, fuses):
    model = model_from(
        """g (uint8[1, 2, 4, 5] x) => (int32[] y) <uint8 z = {121},
        int64[8] pads = {0, 0, 1, 0, 0, 0, 2, 1}>
        { p = Pad(x, pads, v) y = ConvInteger(p, k, z) }""",
        k=WEIGHTS["k"].reshape(2, 2, 2, 3),
        v=np.array(value, np.uint8),
    )
    x, compiled = RNG.integers(0, 256, (1, 2, 4, 5), np.uint8), tw.compile(model)
    np.testing.assert_array_equal(compiled(x), onnxruntime_session(model).run(None, {"x": x})[0])
    assert ("pad" not in [row.op for row in compiled.explain()]) == fuses


@pytest.mark.networks
@pytest.mark.parametrize("signed", [True, False], ids=["int8", "uint8"])
def test_resnet50(tmp_path, signed):
    exact = networks.exported(networks.resnet50)
    path, feed = (
        networks.quantized(exact, tmp_path / "qdq.onnx", signed),
        {"image": classify.load_photo(classify.CAT)},
    )
    model, [theirs] = tw.compile(path), onnxruntime_session(path).run(None, feed)
    assert model(**feed).argmax() == theirs.argmax()
    assert relative_error(model(**feed), tw.compile(exact)(**feed)) < 0.06
    assert {row.precision for row in matrix_rows(model)} == {"int8"}
    assert [row.op for row in model.explain() if row.storage == "float32"] == ["dequantize"]


@pytest.mark.networks
def test_minilm_errs_no_more_than_with_onnxruntime():
    path = networks.minilm("model_quantized")
    model, session, exact = (
        tw.compile(path),
        onnxruntime_session(path),
        tw.compile(networks.minilm()),
    )
    feeds = [networks.tokens(1, length) for length in range(113, 129)]
    expected = np.hstack([exact(**feed) for feed in feeds])
    ours = relative_error(np.hstack([model(**feed) for feed in feeds]), expected)
    theirs = relative_error(np.hstack([session.run(None, feed)[0] for feed in feeds]), expected)
    print(f"errors against FP32: {ours:.4f}, and with ONNX Runtime {theirs:.4f}")
    assert ours < 1.1 * theirs
    assert [row.precision for row in matrix_rows(model)] == ["int8"] * 36
