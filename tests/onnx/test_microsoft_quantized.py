"""What ONNX Runtime's quantisers write, against ONNX Runtime."""

import pickle

import ml_dtypes
import numpy as np
import onnx
import pytest

import classify
import tilework as tw
from tests.support import optimised
from tests.support.harness import matrix_rows, normal
from tests.support.microsoft import Fed, agree, ours, single
from tests.support.networks import onnxruntime_session, relative_error

RNG = np.random.default_rng(0)


def integers(dtype, *shape):
    limits = ml_dtypes.iinfo(dtype)
    return RNG.integers(limits.min, limits.max + 1, shape).astype(dtype)


def weights(dtype, *shape):
    """Of 7 bits, since ONNX Runtime's sums saturate on some CPUs."""
    return integers(dtype, *shape) // 2


def scales(*shape):
    return np.asarray(RNG.uniform(0.01, 0.03, shape), np.float32)


def terms(dtype, scale):
    return [np.float32(scale), np.array(7 if dtype == np.int8 else 121, dtype)]


def quantized(dtype, *shape):
    return [Fed(integers(dtype, *shape)), *terms(dtype, scales())]


@pytest.fixture(params=[np.uint8, np.int8])
def dtype(request):
    return request.param


def test_elementwise_operators_stay_in_bytes(dtype):
    a, b, result = quantized(dtype, 2, 5, 9), quantized(dtype, 5, 1), terms(dtype, 0.031)
    for operator, operands, given in (
        ("QLinearAdd", [*a, *b, *result], {}),
        ("QLinearMul", [*a, *b, *result], {}),
        ("QLinearSigmoid", [*a, *terms(dtype, 0.01)], {}),
        ("QLinearLeakyRelu", [*a, *result], {"alpha": 0.2}),
        ("QLinearConcat", [*result, *a, *quantized(dtype, 2, 3, 9)], {"axis": -2}),
    ):
        model = agree(operator, operands, **given)
        assert "float32" not in {row.storage for row in model.explain()}
    agree("QLinearWhere", [Fed(RNG.random((5, 9)) < 0.5), *a, *b, *result])


def test_a_zero_point_that_is_left_out_is_0(dtype):
    x, scale = Fed(integers(dtype, 9)), scales()
    [y] = ours("QLinearAdd", [x, scale, None, x, scale, None, 2 * scale])
    np.testing.assert_array_equal(y, x.array, strict=True)


@pytest.mark.parametrize("opset", [11, 13])
def test_softmax(dtype, opset):
    result = [np.float32(1 / 256), np.array(np.iinfo(dtype).min, dtype)]
    agree("QLinearSoftmax", [*quantized(dtype, 6, 3, 4), *result], axis=1, opset=opset)


@pytest.mark.parametrize("channels_last", [0, 1])
def test_pools(dtype, channels_last):
    operands = [*quantized(dtype, 2, 6, 7, 8), *terms(dtype, 0.0093)]
    agree("QLinearGlobalAveragePool", operands, channels_last=channels_last)
    for given in (
        {"pads": [1, 0, 1, 1]},
        {"pads": [1, 1, 1, 1], "count_include_pad": 1},
        {"ceil_mode": 1},
        {"ceil_mode": 1, "count_include_pad": 1},
        {"auto_pad": "SAME_LOWER"},
    ):
        window = {"kernel_shape": [3, 2], "strides": [2, 2], "channels_last": channels_last}
        agree("QLinearAveragePool", operands, **window, **given)


def test_layers_with_the_channels_last():
    x, filters = quantized(np.uint8, 2, 6, 7, 4), [weights(np.int8, 5, 4, 3, 3), scales(5)]
    operands = [
        *x,
        *filters,
        np.zeros(5, np.int8),
        *terms(np.uint8, 0.2),
        np.int32([9, 0, -900, 5, 1]),
    ]
    agree("QLinearConv", operands, channels_last=1, pads=[1, 0, 1, 0])
    agree("NhwcMaxPool", x[:1], kernel_shape=[2, 3], strides=[2, 1])


@pytest.mark.parametrize("transposed", [0, 1])
@pytest.mark.parametrize("columns", [(), (6,)])
def test_gemm(dtype, transposed, columns):
    b = [weights(dtype, 6, 6), scales(*columns), weights(dtype, *columns)]
    operands = [*quantized(np.uint8, 6, 6), *b, RNG.integers(-999, 999, 6, np.int32)]
    given = {"transA": transposed, "transB": transposed, "alpha": 0.5 + transposed / 2}
    for result in ([], terms(np.uint8, 0.1)):
        [row] = matrix_rows(agree("QGemm", operands + result, **given))
        assert row.precision.startswith("int")


@pytest.mark.parametrize("columns", [(), (24,)])
def test_products_that_give_floats(dtype, columns):
    a, a_scale, a_zero = quantized(np.uint8, 2, 5, 8)
    b, b_scale, b_zero = weights(dtype, 8, 24), scales(*columns) / 4, weights(dtype, *columns)
    x, bias, mask = Fed(normal(RNG, 2, 5, 8), "n", "s"), normal(RNG, 24), Fed(np.int32([5, 3]))
    past = Fed(normal(RNG, 2, 2, 2, 3, 4))
    for model in (
        agree("DynamicQuantizeMatMul", [x, b, b_scale, b_zero, bias]),
        agree("DynamicQuantizeMatMul", [x, b, b_scale]),
        agree("MatMulIntegerToFloat", [a, b, Fed(a_scale), b_scale, Fed(a_zero), b_zero, bias]),
        agree("MatMulIntegerToFloat", [a, b, b_scale, a_scale]),
        agree("QAttention", [a, b, bias, a_scale, b_scale, mask, a_zero, b_zero], num_heads=2),
        agree(
            "QAttention",
            [a, b, bias, a_scale, b_scale, None, a_zero, b_zero, past],
            "y present",
            num_heads=2,
            unidirectional=1,
        ),
    ):
        [row] = matrix_rows(model)
        assert row.precision.startswith("int")


def test_embeddings():
    ids = [Fed(RNG.integers(0, count, (2, 5), np.int32)) for count in (9, 2, 2)]
    tables = [integers(np.uint8, *shape) for shape in ((9, 8), (7, 8), (2, 8), (8,), (8,))]
    operands = [*ids[:2], *tables, ids[2], *scales(5), *integers(np.uint8, 5)]
    agree("QEmbedLayerNormalization", operands, "y lengths")


@pytest.mark.parametrize("columns", [(), (16,)])
def test_lstm(dtype, columns):
    states = [Fed(normal(RNG, 2, 3, 4) / 2) for _ in "hc"]
    zero_point = np.full((2, *columns), 0 if dtype == np.int8 else 60, dtype)
    operands = [
        *(Fed(normal(RNG, 5, 3, 6), "t"), weights(dtype, 2, 6, 16), weights(dtype, 2, 4, 16)),
        *(normal(RNG, 2, 32), Fed(np.int32([5, 2, 1])), *states, None),
        *(scales(2, *columns) / 4, zero_point, scales(2, *columns) / 4, zero_point),
    ]
    given = {"direction": "bidirectional", "hidden_size": 4}
    agree("DynamicQuantizeLSTM", operands, "y h c", tolerance=0.02, **given)


def test_conversions_of_16_bits():
    agree("QuantizeLinear", [Fed(normal(RNG, 3, 4)), scales(3), np.int16([0, 900, -5])], axis=0)
    agree("DequantizeLinear", [Fed(integers(np.uint16, 3, 4)), scales(), np.uint16(900)])


def packed(values, bits):
    """Along the last axis, with the low bits first."""
    padded = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, -values.shape[-1] % (8 // bits))])
    fields = padded.reshape(*values.shape[:-1], -1, 8 // bits)
    return (fields << np.arange(0, 8, bits)).sum(-1).astype(np.uint8)


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize(("depth", "block"), [(77, 32), (64, 16), (20, 128)])
@pytest.mark.parametrize("form", ["plain", "packed", "floats groups", "packed groups"])
def test_matmul_n_bits(bits, depth, block, form):
    blocks = -(-depth // block)
    values, zeros = (RNG.integers(0, 2**bits, (5, n)) for n in (blocks * block, blocks))
    x, scale, bias = normal(RNG, 2, 3, depth), scales(5, blocks) / 2**bits, normal(RNG, 5)
    block_of, groups, zero_points = np.arange(depth) // block, None, packed(zeros, bits)
    if form == "plain":
        zeros, zero_points = np.full_like(zeros, 2 ** (bits - 1)), None
    if "floats" in form:
        zeros = zero_points = np.float32(zeros + 0.25)
    if "groups" in form:
        block_of = groups = np.int32(RNG.permutation(block_of))
    b = packed(values, bits).reshape(5, blocks, -1)
    operands = [Fed(x, "n"), b, scale, zero_points, groups, bias]
    given = {"K": depth, "N": 5, "bits": bits, "block_size": block}
    real = (values[:, :depth] - zeros[:, block_of]) * scale[:, block_of]
    np.testing.assert_allclose(
        *ours("MatMulNBits", operands, **given), x @ real.T + bias, atol=1e-6
    )
    # ONNX Runtime has g_idx only for 4 bits, and then overlooks packed zero points.
    if "groups" not in form or (bits, form) == (4, "floats groups"):
        agree("MatMulNBits", operands, **given)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"bits": 3}, tw.UnsupportedError, "2, 4 or 8 bits"),
        ({"K": 33}, tw.ModelError, r"shape \(5, 3, 8\) for B"),
        ({"weight_prepacked": 1}, tw.UnsupportedError, "weight_prepacked"),
        ({}, tw.ModelError, "g_idx to lie between 0 and 1"),
    ],
)
def test_faulty_blocks_are_refused(change, error, message):
    b, groups = integers(np.uint8, 5, 2, 8), np.full(32, -1, np.int32)
    operands = [Fed(normal(RNG, 1, 32)), b, scales(10), None, groups]
    with pytest.raises(error, match=message):
        tw.compile(
            single("MatMulNBits", operands, **{"K": 32, "N": 5, "block_size": 16} | change)[0]
        )


@pytest.mark.parametrize("floats", [np.float32, np.float16])
def test_weights_in_blocks_outlast_their_file(tmp_path, floats):
    x, bias, path = normal(RNG, 2, 256, dtype=floats), np.ones(160, floats), tmp_path / "n.onnx"
    operands = [Fed(x), integers(np.uint8, 160, 8, 16), scales(160, 8).astype(floats), None, None]
    source, _ = single("MatMulNBits", [*operands, bias], K=256, N=160, block_size=32)
    [expected] = onnxruntime_session(source).run(None, {"x0": x})
    code = onnx.helper.np_dtype_to_tensor_dtype(bias.dtype)
    source.graph.input.append(onnx.helper.make_tensor_value_info("x5", code, [160]))
    onnx.save(source, path)
    graph, pruned = tw.from_onnx(path), tw.compile(path, outputs=["y"])
    path.write_bytes(b"")
    for model in (tw.compile(graph), pruned, pickle.loads(pickle.dumps(pruned))):
        assert relative_error(model(x), expected) < 2e-3
        assert relative_error(model(x, x5=2 * bias), expected + 1) < 2e-3  # By a variant.


@pytest.mark.parametrize("quant_type", [0, 1])
def test_matmul_bnb4(quant_type):
    operands = [Fed(normal(RNG, 2, 3, 37)), integers(np.uint8, 93), scales(6) * 50]
    agree("MatMulBnb4", operands, K=37, N=5, block_size=32, quant_type=quant_type, tolerance=2e-6)


@pytest.mark.parametrize("with_zero_points", [False, True])
def test_gather_from_blocks(with_zero_points):
    indices = Fed([[0, 19, -1], [17, 3, -20]], "n", "s")
    for bits in (2, 4, 8):
        data, zeros = (packed(RNG.integers(0, 2**bits, (20, n)), bits) for n in (48, 3))
        operands = [data, indices, scales(20, 3), zeros if with_zero_points else None]
        agree("GatherBlockQuantized", operands, bits=bits, block_size=16)
    for dtype, axis, block_axis, shape in (
        (ml_dtypes.int4, 0, 1, (20, 3)),
        (ml_dtypes.uint4, 0, 0, (2, 35)),
        (ml_dtypes.int4, 1, 0, (2, 35)),
    ):
        zeros = integers(dtype, *shape) if with_zero_points else None
        operands = [integers(dtype, 20, 35), indices, scales(*shape), zeros]
        given = {"gather_axis": axis, "quantize_axis": block_axis, "block_size": 16}
        agree("GatherBlockQuantized", operands, **given)
    agree("GatherBlockQuantized", [data, Fed([20, 1, -21]), scales(20, 3)], bits=8, block_size=16)


@pytest.mark.parametrize("narrow", [ml_dtypes.int4, ml_dtypes.uint4, np.int8])
def test_dequantizing_in_blocks(narrow):
    operands = [integers(narrow, 77, 20), Fed(scales(3, 20)), integers(narrow, 3, 20)]
    agree("DequantizeLinear", operands, domain="", axis=0, block_size=32)


@pytest.mark.networks
def test_resnet50_in_operator_form_stays_in_integers():
    path, feed = optimised.qoperator_resnet50(), {"image": classify.load_photo(classify.CAT)}
    model, [theirs] = (
        tw.compile(path),
        onnxruntime_session(path, settings={"session.x64quantprecision": "1"}).run(None, feed),
    )
    assert model(**feed).argmax() == theirs.argmax()
    assert relative_error(model(**feed), theirs) < 0.06
    assert {row.precision for row in matrix_rows(model)} == {"int8"}
    assert [row.op for row in model.explain() if row.storage == "float32"] == ["dequantize"]
