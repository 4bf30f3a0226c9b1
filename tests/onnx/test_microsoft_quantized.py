"""What ONNX Runtime's quantisers write, against ONNX Runtime."""

import numpy as np
import pytest

import classify
import tilework as tw
from tests.support import optimised
from tests.support.harness import matrix_rows, normal
from tests.support.microsoft import Fed, agree, integers, ours, scales
from tests.support.networks import onnxruntime_session, relative_error

RNG = np.random.default_rng(0)


def weights(dtype, *shape):
    """Of 7 bits, since ONNX Runtime's sums saturate on some CPUs."""
    return integers(dtype, *shape) // 2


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
