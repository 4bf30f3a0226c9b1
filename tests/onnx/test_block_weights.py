"""Files whose weights are small integers beside float activations."""

import pickle

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

import tilework as tw
from tests.support.harness import matrix_rows, normal
from tests.support.microsoft import Fed, agree, integers, ours, scales, single
from tests.support.networks import minilm, model_from, onnxruntime_session, relative_error, tokens
from tilework import _native

RNG = np.random.default_rng(0)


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


def holds_blocks(model):
    return all(" int" in row.kernel and "blocks" in row.kernel for row in matrix_rows(model))


@pytest.mark.parametrize("level", [0, 1, 2, 3, 4])
def test_only_accuracy_level_4_rounds_activations(level):
    operands = [Fed(normal(RNG, 3, 96)), integers(np.uint8, 20, 3, 16), scales(20, 3)]
    sizes = {"K": 96, "N": 20, "block_size": 32}
    source, feed = single("MatMulNBits", operands, accuracy_level=level, **sizes)
    [exact] = onnxruntime_session(single("MatMulNBits", operands, **sizes)[0]).run(None, feed)
    model = tw.compile(source)
    [row] = matrix_rows(model)
    assert relative_error(model(**feed), exact) < (0.015 if level == 4 else 1e-6)
    assert level == 4 or (row.precision, "not rounded" in row.note) == ("float32", True)
    assert holds_blocks(model)


@pytest.mark.parametrize(
    ("narrow", "floats"),
    [
        *((narrow, np.float32) for narrow in (ml_dtypes.int4, ml_dtypes.uint4, np.int8, np.uint8)),
        (ml_dtypes.int4, np.float16),
        (np.uint8, np.float16),
    ],
)
@pytest.mark.parametrize(
    ("attributes", "terms", "product"),
    [
        ("axis = 0, block_size = 32", (3, 70), "y = MatMul(x, w)"),
        ("axis = 1, block_size = 16", (70, 5), "y = Gemm<transB = 1>(x, w)"),
        ("axis = 1", (70,), "y = MatMul(x, w)"),
        ("axis = 0", (70,), "t = Transpose(w) y = MatMul(x, t)"),
        ("axis = 0", (), "y = MatMul(x, w)"),
    ],
)
def test_dequantised_weights_stay_integers(narrow, floats, attributes, terms, product):
    name, x = {np.float32: "float", np.float16: "float16"}[floats], normal(RNG, 3, 70, dtype=floats)
    zero_point = ", z" if floats == np.float32 else ""
    source = model_from(
        f"g ({name}[n, 70] x) => ({name}[] y) "
        f"{{ w = DequantizeLinear<{attributes}>(q, s{zero_point}) {product} }}",
        21,
        q=integers(narrow, 70, 70),
        s=scales(*terms).astype(floats),
        z=integers(narrow, *terms),
    )
    [expected] = ReferenceEvaluator(source).run(None, {"x": x})
    model = tw.compile(source)
    for each in (model, pickle.loads(pickle.dumps(model))):
        assert relative_error(each(x), expected) < (1e-6 if floats == np.float32 else 2e-3)
        assert f"gemm int{ml_dtypes.iinfo(narrow).bits} " in matrix_rows(each)[0].kernel


def with_default(source, name):
    """To feed that initializer takes a variant."""
    source.graph.input.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1]))
    source.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    return source


TIED = {
    "MatMulNBits": """flat = Reshape(b, rows)
        e = com.microsoft.GatherBlockQuantized<block_size = 32>
        (flat, ids, s, z) p = com.microsoft.MatMulNBits<K = 128, N = 8192, block_size = 32,
        accuracy_level = 4>(e, b, s, z)""",
    "by channel": """w = DequantizeLinear<axis = 0>(q, c) e = Gather(w, ids) t = Transpose(w)
        p = MatMul(e, t)""",
    "in blocks": """w = DequantizeLinear<axis = 1, block_size = 32>(q, s) e = Gather(w, ids)
        p = Gemm<transB = 1>(e, w)""",
    "weights=": "e = Gather(f, ids) t = Transpose(f) p = MatMul(e, t)",
    "in a loop": """e = Gather(f, ids) i, all = Loop(trips, "", e) <body = b (int64 k, bool on,
        float[n, 128] h) => (bool go, float[n, 128] next, float[n, 8192] row)
        { go = Identity(on) next = Identity(h) t = Transpose(f) row = MatMul(h, t) }>
        p = Squeeze(all, first)""",
}
TABLES = {
    "b": integers(np.uint8, 8192, 4, 16),
    "z": integers(np.uint8, 8192, 2),
    "s": scales(8192, 4),
    "q": integers(np.int8, 8192, 128),
    "c": scales(8192),
    "f": normal(RNG, 8192, 128),
    "rows": np.array([8192, 64]),
    "trips": np.array(1),
    "first": np.array([0]),
    "bias": np.float32([0]),
}


@pytest.mark.parametrize("form", TIED)
def test_a_tied_table_is_packed_once_for_a_model_and_its_variants(form, monkeypatch):
    text = f"g (int64[n] ids) => (float[] y) {{ {TIED[form]} y = Add(p, bias) }}"
    source, ids = with_default(model_from(text, 21, **TABLES), "bias"), np.array([5, 8191, 0])
    model = tw.compile(source, weights="int8")  # It leaves a file's own blocks alone.
    [expected] = onnxruntime_session(source).run(None, {"ids": ids})
    y, saved = model(ids), pickle.dumps(model)
    assert relative_error(y, expected) < 0.02
    assert model.explain().weight_bytes < 2**20 * (0.7 if form == "MatMulNBits" else 1.2)

    assert len(saved) < 1.2 * model.explain().weight_bytes
    copy = pickle.loads(saved)
    monkeypatch.setattr(_native.Weights, "allocate", lambda *_: pytest.fail("packed again"))
    for each in (model, copy):
        np.testing.assert_array_equal(each(ids, bias=[1.0]), y + 1)


@pytest.mark.parametrize("weights", [None, "int4"])
def test_merged_weights_serve_variants_too(weights, monkeypatch):
    text = """g (float[n, 64] x) => (float[] y) { a = MatMul(x, gate) s = Sigmoid(a)
        b = MatMul(x, up) p = Mul(s, b) y = Div(p, by) }"""
    gate, up, x = normal(RNG, 64, 512), normal(RNG, 64, 512), normal(RNG, 2, 64)
    source = with_default(model_from(text, 21, gate=gate, up=up, by=np.float32([1])), "by")
    model = tw.compile(source, weights=weights)
    y, saved = model(x), pickle.dumps(model)
    assert relative_error(y, x @ up / (1 + np.exp(-x @ gate))) < (0.2 if weights else 1e-5)
    assert len(matrix_rows(model)) == 1
    assert len(saved) < 1.3 * model.explain().weight_bytes
    copy = pickle.loads(saved)
    monkeypatch.setattr(_native.Weights, "allocate", lambda *_: pytest.fail("packed again"))
    for each in (model, copy):
        np.testing.assert_allclose(each(x, by=[2.0]), y / 2, atol=1e-5)


@pytest.mark.networks
@pytest.mark.parametrize(
    ("weights", "most_bytes", "bound"), [("int8", 27e6, 0.05), ("int4", 15e6, 0.3)]
)
def test_minilm_with_quantised_weights(weights, most_bytes, bound):
    feed, model = tokens(1, 16), tw.compile(minilm(), weights=weights)
    [expected] = onnxruntime_session(minilm()).run(None, feed)
    assert relative_error(model(**feed), expected) < bound
    assert model.explain().weight_bytes < most_bytes
