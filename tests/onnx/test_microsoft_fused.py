"""What ONNX Runtime's optimiser writes, against ONNX Runtime."""

from collections import Counter

import numpy as np
import pytest

import tilework as tw
from tests.support import networks, optimised
from tests.support.harness import normal
from tests.support.microsoft import Fed, agree, ours, single
from tests.support.networks import onnxruntime_session, relative_error

RNG = np.random.default_rng(0)


def floats(*shape):
    return normal(RNG, *shape)


def tokens(width, length=5, name="s"):
    return Fed(floats(2, length, width), "n", name)


X, VECTOR = tokens(8), floats(8)


def test_gelus():
    agree("Gelu", [X])
    agree("BiasGelu", [X, VECTOR])
    agree("FastGelu", [X])
    agree("FastGelu", [X, VECTOR])
    agree("QuickGelu", [X])
    agree("QuickGelu", [X], alpha=1.0)


@pytest.mark.parametrize(
    ("activation", "parameters"),
    [
        ("Relu", []),
        ("Tanh", []),
        ("LeakyRelu", [0.2]),
        ("Clip", [-1.0, 2.0]),
        ("HardSigmoid", [0.3, 0.4]),
    ],
)
def test_fused_conv(activation, parameters):
    operands = [
        Fed(floats(2, 4, 6, 6), "n"),
        floats(6, 2, 3, 3),
        floats(6),
        Fed(floats(2, 6, 3, 5), "n"),
    ]
    given = {"activation_params": parameters} if parameters else {}
    geometry = {"group": 2, "strides": [2, 1], "pads": [1, 0, 1, 1]}
    model = agree("FusedConv", operands, activation=activation, **geometry, **given)
    assert "add" not in [row.op for row in model.explain()]


@pytest.mark.parametrize(
    "activation",
    [
        *("Relu", "Sigmoid", "Softplus", "Softsign", "Elu alpha", "ThresholdedRelu alpha"),
        *("Selu alpha gamma", "ScaledTanh alpha beta", "ParametricSoftplus alpha beta"),
    ],
)
def test_fused_gemm(activation):
    name, *keys = activation.split()
    given = {f"activation_{key}": value for key, value in zip(keys, (0.7, 1.3), strict=False)}
    operands = [Fed(floats(8, 3)), floats(5, 8), floats(5)]
    agree("FusedGemm", operands, transA=1, transB=1, alpha=0.5, beta=2.0, activation=name, **given)


@pytest.mark.parametrize("flags", ["", "A", "B", "BatchA B", "A BatchA BatchB", "B BatchB"])
def test_fused_matmul(flags):
    given = {f"trans{flag}": 1 for flag in flags.split()}
    agree("FusedMatMul", [Fed(floats(3, 3, 3, 3)), Fed(floats(3, 3, 3, 3))], alpha=0.3, **given)


def test_norms():
    agree("SkipLayerNormalization", [X, tokens(8), VECTOR, floats(8), floats(8)], "y _ _ sum")
    agree("SkipLayerNormalization", [X, floats(1, 5, 8), VECTOR], epsilon=0.1)
    agree("SkipLayerNormalization", [Fed(X.array * 1e-4), Fed(X.array * 0), VECTOR])
    agree("SkipSimplifiedLayerNormalization", [X, tokens(8), VECTOR, floats(8)], "y _ _ sum")
    agree("SimplifiedLayerNormalization", [X, VECTOR], "y inverse", domain="", version=14)
    agree("SimplifiedLayerNormalization", [X, floats(5, 8)], domain="", axis=1, epsilon=0.1)

    _, mean, inverse = ours("SkipLayerNormalization", [X, X, VECTOR], "y mean inverse")
    np.testing.assert_allclose(mean, 2 * X.array.mean(2, keepdims=True), atol=1e-6)
    np.testing.assert_allclose(inverse, 0.5 / X.array.std(2, keepdims=True), 1e-5)


def test_embeddings():
    def ids(count):
        return Fed(RNG.integers(0, count, (2, 5), np.int32), "n", "s")

    words, places, segments, norm = floats(9, 8), floats(7, 8), floats(2, 8), [VECTOR, floats(8)]
    operator, first = "EmbedLayerNormalization", np.int32([[6, 0, 2, 2, 1]])
    agree(operator, [ids(9), ids(2), words, places, segments, *norm, ids(2)], "y lengths sum")
    agree(operator, [ids(9), None, words, places, None, *norm, None, ids(7)], "y lengths")
    agree(operator, [ids(9), None, words, places, None, *norm, ids(2), first], "y lengths")


def masks(keys):
    flags = np.int32(RNG.random((2, 5, keys)) < 0.7)
    flags[..., 0] = 1
    return {
        "none": None,
        "ends": Fed(np.int32([keys, 2]), "n"),
        "ends and starts": Fed(np.int32([keys, 4, 0, 0]), "twice"),
        "keys": Fed(flags[:, 0], "n", "t"),
        "scores": Fed(flags, "n", "s", "t"),
    }


@pytest.mark.parametrize("form", masks(1))
def test_attention(form):
    weights, bias = floats(6, 24) / 3, floats(24)
    operands = [tokens(6), weights, bias, masks(5)[form], None, Fed(floats(1, 2, 5, 5))]
    model = agree("Attention", operands, num_heads=2)
    assert [row.op for row in model.explain()].count("attention") == 1
    past = Fed(floats(2, 2, 2, 3, 4), None, "n", None, "p")
    operands = [tokens(6), weights, bias, masks(8)[form], past]
    agree("Attention", operands, "y present", num_heads=2, unidirectional=1, scale=0.3)


def test_attention_with_left_padding_narrow_values_and_a_mild_mask():
    operands = [tokens(6), floats(6, 20) / 3, floats(20), Fed(np.int32([5, 4, 2, 1]))]
    agree("Attention", operands, num_heads=2, qkv_hidden_sizes=[8, 8, 4], mask_filter_value=-2.0)


def test_a_query_that_may_look_nowhere_looks_everywhere():
    operands = [X, X, X, None, Fed(np.zeros((2, 5), np.int32))]
    agree("MultiHeadAttention", operands, num_heads=2, tolerance=3e-3)


@pytest.mark.parametrize("form", ["none", "ends", "keys", "scores"])
def test_multi_head_attention(form):
    operator, mask = "MultiHeadAttention", masks(7)[form]
    cross = [X, tokens(8, 7, "t"), tokens(4, 7, "t"), floats(20), mask, Fed(floats(2, 1, 5, 7))]
    agree(operator, cross, num_heads=2)
    past = [Fed(floats(2, 2, 2, 4), "n", None, "p") for _ in "kv"]
    operands = [X, tokens(8), tokens(8), floats(24), mask, None, *past]
    agree(operator, operands, "y keys values", num_heads=2, unidirectional=1)


def test_multi_head_attention_on_split_and_packed_inputs():
    in_heads = [Fed(floats(2, 2, 7, 4), "n", None, "t") for _ in "kv"]
    agree("MultiHeadAttention", [X, *in_heads, floats(24)], num_heads=2)
    packed = floats(2, 5, 2, 3, 4)
    q, k, v = (Fed(packed[:, :, :, i].reshape(2, 5, 8)) for i in range(3))
    [expected] = ours("MultiHeadAttention", [q, k, v], num_heads=2)
    for operands in ([Fed(packed)], [q, Fed(packed[:, :, :, 1:])]):
        np.testing.assert_array_equal(*ours("MultiHeadAttention", operands, num_heads=2), expected)


def test_attention_on_halves():
    operands = [X.array, X.array, X.array, floats(24)]
    mask, given = masks(5)["keys"], {"num_heads": 2, "mask_filter_value": -3e38}
    exact, halves = (
        ours("MultiHeadAttention", [*(Fed(x.astype(dtype)) for x in operands), mask], **given)[0]
        for dtype in (np.float32, np.float16)
    )
    assert halves.dtype == np.float16
    assert relative_error(halves, exact) < 3e-3


@pytest.mark.parametrize("interleaved", [0, 1])
def test_rotary_embedding(interleaved):
    tables, positions = [floats(12, 2), floats(12, 2)], Fed(RNG.integers(0, 12, (2, 5)), "n", "s")
    for x, where, given in (
        (X, positions, {}),
        (X, Fed([3]), {}),
        (tokens(12), positions, {"num_heads": 2, "rotary_embedding_dim": 4}),
        (Fed(floats(2, 3, 5, 4), "n", None, "s"), positions, {}),
    ):
        agree("RotaryEmbedding", [x, where, *tables], interleaved=interleaved, **given)


@pytest.mark.parametrize(
    ("length", "capacity", "last", "given"),
    [
        (1, 5, [5, 2], {}),
        (1, 9, [5, 2], {"do_rotary": 1, "local_window_size": 3}),
        (4, 0, [3, 3], {"do_rotary": 1, "rotary_interleaved": 1, "scale": 0.2}),
        (3, 4, [6], {"local_window_size": 2}),
    ],
)
@pytest.mark.parametrize("packed", [False, True])
def test_group_query_attention(length, capacity, last, given, packed):
    batch = len(last)
    new = [
        Fed(floats(batch, length, width), "n", "s") for width in ([128] if packed else [64, 32, 32])
    ]
    past = [Fed(floats(batch, 2, capacity, 16), "n", None, "p") for _ in "kv"]
    lengths = [Fed(np.int32(last), "n"), Fed(np.int32(max(last) + 1))]
    tables = [floats(12, 8), floats(12, 8)] if "do_rotary" in given else []
    operands = [*[*new, None, None][:3], *past, *lengths, *tables]
    agree("GroupQueryAttention", operands, "y keys values", num_heads=4, kv_num_heads=2, **given)


@pytest.mark.parametrize(
    ("operator", "operands", "given", "error", "message"),
    [
        ("Gelu", [X], {"approximate": "tanh"}, tw.UnsupportedError, "attribute 'approximate'"),
        ("Gelu", [X, X], {}, tw.UnsupportedError, "at most 1 inputs"),
        ("BiasGelu", [X], {}, tw.ModelError, "input B is missing"),
        ("BiasGelu", [X, floats(1)], {}, tw.ModelError, "8 elements along axis 0 of the bias"),
        ("QuickGelu", [X], {"alpha": "1"}, tw.ModelError, "expected float for alpha"),
        ("FusedGemm", [floats(2, 2)] * 2, {"activation": "Mish"}, tw.UnsupportedError, "Mish"),
        ("FusedGemm", [floats(2, 2)] * 2, {"activation": "Elu"}, tw.ModelError, "1 parameters"),
        (
            "FusedGemm",
            [floats(2, 2)] * 2,
            {"activation": "Elu", "activation_beta": 1.0},
            tw.ModelError,
            "1 parameters",
        ),
        ("Attention", [X, floats(8, 24)], {}, tw.ModelError, "num_heads is missing"),
        ("Attention", [X, floats(8, 24)], {"num_heads": 3}, tw.ModelError, "multiple of 3"),
        (
            "Attention",
            [X, floats(8, 24)],
            {"num_heads": 2, "do_rotary": 1},
            tw.UnsupportedError,
            "do_rotary",
        ),
        ("MultiHeadAttention", [X, X], {"num_heads": 2}, tw.ModelError, "keys and values"),
        (
            "MultiHeadAttention",
            [X, X, X, *[None] * 5, np.int32(1)],
            {"num_heads": 2},
            tw.UnsupportedError,
            "past_sequence_length",
        ),
    ],
)
def test_what_is_faulty_or_unknown_is_refused(operator, operands, given, error, message):
    with pytest.raises(error, match=message):
        tw.compile(single(operator, operands, **given)[0])


@pytest.mark.networks
def test_optimised_minilm():
    path = optimised.optimised_minilm()
    model, session = tw.compile(path), onnxruntime_session(path)
    for feed in (networks.tokens(1, 9), networks.tokens(3, 20)):
        assert relative_error(model(**feed), session.run(None, feed)[0]) < 1e-4
    steps = Counter(row.op for row in model.explain())
    assert (steps["attention"], steps["layer_norm + scale + bias"]) == (6, 13)
    assert (steps["matmul + bias + residual"], steps["matmul + bias + gelu"]) == (12, 6)
