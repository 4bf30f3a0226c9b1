"""Reading models: sources, names, older opsets, shape arithmetic and faulty files."""

import numpy as np
import onnx
import pytest

import tilework as tw
from tests.support.harness import normal
from tests.support.networks import model_from, onnxruntime_session, relative_error
from tilework.onnx.converters import CONVERTERS

RNG = np.random.default_rng(0)


def agree(model, x, tolerance=1e-5):
    [expected] = onnxruntime_session(model).run(None, {"x": x})
    got = tw.compile(model)(x)
    assert got.dtype == expected.dtype
    assert relative_error(got, expected) < tolerance


def layer():
    text = "g (float[n, 4] x) => (float[n, 300] y) { [dense] h = MatMul(x, w) [h] y = Relu(h) }"
    return model_from(text, w=np.ones((4, 300), np.float32))


def test_margins_that_are_clipped_floats_join_their_convolution():
    """As PyTorch writes TensorFlow's "same" padding."""
    text = """g (float[1, 2, 6, 6] x) => (float[1, 2, h, w] y) {
        clipped = Clip(wanted, zero)  pads = Cast<to = 7>(clipped)
        padded = Pad(x, pads)  y = Conv(padded, filters) }"""
    wanted, zero = np.float32([0, 0, -1, 0, 0, 0, 1, 2]), np.zeros((), np.float32)
    model = model_from(text, wanted=wanted, zero=zero, filters=normal(RNG, 2, 2, 3, 3))
    assert {row.op for row in tw.compile(model).explain()} <= {"conv2d", "relayout"}
    agree(model, normal(RNG, 1, 2, 6, 6))


def test_every_source(tmp_path):
    onnx.save(layer(), tmp_path / "inline.json", format="protobuf")
    onnx.save(layer(), tmp_path / "split.onnx", save_as_external_data=True, location="data")
    for source in (
        layer(),
        layer().SerializeToString(),
        tmp_path / "inline.json",
        str(tmp_path / "split.onnx"),
    ):
        assert set(tw.compile(source)([[1, 2, 3, 4]]).flat) == {10}
    with pytest.raises(tw.ModelError, match="external file"):
        tw.from_onnx((tmp_path / "split.onnx").read_bytes())
    (tmp_path / "data").unlink()
    with pytest.raises(tw.ModelError, match="data"):
        tw.from_onnx(tmp_path / "split.onnx")


def test_names_and_metadata_survive():
    source = layer()
    source.metadata_props.add(key="labels", value="cat")
    g = tw.from_onnx(source)
    assert (list(g.nodes), list(g.tensors)) == (["dense", "h"], ["x", "w", "h", "y"])
    assert g.outputs["y"].shape == ("n", 300)
    assert tw.compile(g).metadata == {"labels": "cat"}


def test_one_error_lists_every_unsupported_operator():
    text = """g (float[2] x) => (float[2] y) {
        a = StringSplit(x) b = StringSplit(a) c = acme.Relu(b) y = ImageDecoder(c) }"""
    listed = r"ImageDecoder \(1\), StringSplit \(2\), acme.Relu \(1\)"
    with pytest.raises(tw.UnsupportedError, match=listed):
        tw.from_onnx(model_from(text))


def test_shape_arithmetic_stays_symbolic():
    text = """g (float[n, 6, t] x) => (float[a, b] y)
        <int64 first = {0}, int64 two = {2}, int64[1] axis = {0}, int64[1] rest = {-1}> {
        shape = Shape(x)  n = Gather(shape, first)  rows = Mul(n, two)  row = Unsqueeze(rows, axis)
        target = Concat<axis = 0>(row, rest)  y = Reshape(x, target) }"""
    assert tw.from_onnx(model_from(text)).outputs["y"].shape[0] != "n"
    agree(model_from(text), normal(RNG, 3, 6, 5))


@pytest.mark.parametrize(
    ("opset", "node"),
    [
        (11, "Softmax<axis = 1>(x)"),
        (13, "Softmax<axis = 1>(x)"),
        (9, "Clip<min = -0.5>(x)"),
        (9, "Pad<pads = [0, 0, 1, 2, 0, 1, 0, 1], value = 3.0>(x)"),
        (11, "ReduceMean<axes = [-1, 1], keepdims = 0>(x)"),
        (11, "Unsqueeze<axes = [0, -1]>(x)"),
        (11, 'Conv<auto_pad = "SAME_LOWER", strides = [2, 1]>(x, w)'),
        (11, 'ConvTranspose<auto_pad = "SAME_UPPER", strides = [2, 2]>(x, w)'),
        (
            11,
            "AveragePool<kernel_shape=[2, 3], pads=[1, 1, 0, 1], ceil_mode=1, strides=[2, 2]>(x)",
        ),
    ],
)
def test_meanings_by_opset(opset, node):
    model = model_from(
        f"g (float[n, 3, h, 7] x) => (float[] y) {{ y = {node} }}", opset, w=normal(RNG, 3, 3, 2, 3)
    )
    agree(model, normal(RNG, 2, 3, 5, 7))


def test_an_fp16_file():
    text = """g (float16[n, 4, 6, 6] x) => (float16[] y) {
        c = Conv<pads = [1, 1, 1, 1]>(x, w, b)  n = BatchNormalization(c, b, b, b, v)  r = Relu(n)
        p = GlobalAveragePool(r)  f = Flatten(p)  y = Gemm(f, m, b) }"""
    w, b, m = (normal(RNG, *shape, dtype="f2") for shape in ((8, 4, 3, 3), (8,), (8, 8)))
    agree(model_from(text, w=w, b=b, v=abs(b), m=m), normal(RNG, 2, 4, 6, 6, dtype="f2"), 2e-3)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y = Relu(z) z = Relu(y)", "cycle"),
        ("y = Relu(x) y = Relu(x)", "made twice"),
        ("z = Relu(x)", "output 'y'"),
        ("y = Relu(x, x)", "input size 2"),
        ("y = Concat(x, x)", "'axis' is missing"),
        ("y = Softmax<axis = 5>(x)", "axis 5 is out of range"),
        ("[bad] y = MatMul(x, x)", r"ONNX node 'bad' \(MatMul\).*expected 2 columns"),
    ],
)
def test_faulty_graphs(body, message):
    with pytest.raises(tw.ModelError, match=message):
        tw.from_onnx(model_from(f"g (float[2, 3] x) => (float[] y) {{ {body} }}"))


def test_faulty_files(tmp_path):
    short = layer()
    short.graph.initializer[0].raw_data = b"1234"
    whole = layer().SerializeToString()
    for source in (
        whole[:999],
        b"",
        b"version https://git-lfs",
        short,
        tmp_path,
        tmp_path / "none",
        7,
    ):
        with pytest.raises(tw.ModelError):
            tw.compile(source)


def plain(body, opset=17, **weights):
    return model_from(f"g (float[n, 3, 1, 4] x) => (float[] y) {{ {body} }}", opset, **weights)


X = normal(RNG, 2, 3, 1, 4)
TWICE = np.array([2, -2])


@pytest.mark.parametrize(
    ("opset", "body"),
    [
        (11, "y = LayerNormalization<axis = -1, epsilon = 0.1, stash_type = 1>(x, w, w)"),
        (17, "y = Add(b, a) b = Abs(a) a = Mul(x, w)"),
        (
            17,
            "c = Constant<value = bool {1}>() y = If(c) <then_branch = t () => (float[] p) "
            "{ p = Neg(a) }, else_branch = e () => (float[] r) { r = Neg(x) }> a = Exp(x)",
        ),
        (17, "y = ReduceSum(x, twice)"),
        (11, "y = ReduceL2<axes = [1, 1, 3], keepdims = 0>(x)"),
        (17, "y = Squeeze(x, twice)"),
    ],
)
def test_what_onnx_runtime_runs_though_the_checker_objects(opset, body):
    agree(plain(body, opset, w=normal(RNG, 4), twice=TWICE), X)


def test_the_standard_domain_spelt_out():
    model = plain("h = Softsign(x) y = Relu(h)")
    for holder in (*model.graph.node, model.opset_import[0]):
        holder.domain = "ai.onnx"
    agree(model, X)


@pytest.mark.parametrize("length", [4, 4000])
def test_duplicate_and_unused_initializers(length):
    model = plain(
        "s = ReduceSum(w) y = Add(x, s)", w=np.ones(length, "f"), labels=np.array(["cat"])
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.full(length, 2, "f"), "w"))
    np.testing.assert_allclose(tw.compile(model.SerializeToString())(X), X + 2 * length, 1e-6)


@pytest.mark.parametrize("indices", [[1, 11], [[0, 0, 1], [2, 0, 3]]])
@pytest.mark.parametrize("as_node", [False, True])
def test_sparse_weights(indices, as_node):
    tensor, model = onnx.numpy_helper.from_array, plain("y = Add(x, w)")
    values = tensor(np.float32([5, 7]), "w")
    sparse = onnx.helper.make_sparse_tensor(values, tensor(np.array(indices), "i"), [3, 1, 4])
    if as_node:
        model.graph.node.append(onnx.helper.make_node("Constant", [], ["w"], sparse_value=sparse))
    else:
        model.graph.sparse_initializer.append(sparse)
    assert tw.compile(model)(0 * X)[0].ravel().tolist() == [0, 5, *[0] * 9, 7]


def test_nodes_and_functions_that_nothing_needs():
    text = """g (float[n] x) => (float[] y) { a = acme.Unknown(x) b = Relu(a) s = Shape(x)
        bad = MatMul(s, x) n = Cast<to = 1>(s) spare = Add(x, n) y = acme.Used(x) }
        <domain: "acme", opset_import: ["" : 17]> Unused (x) => (y) { y = Det(x) }
        <domain: "acme", opset_import: ["" : 17]> Used (x) => (y) { z = Det(x) y = Neg(x) }"""
    assert tw.compile(model_from(text))([1, 2]).tolist() == [-1, -2]
    assert tw.compile(model_from(text), outputs=["spare"])([1, 2]).tolist() == [3, 4]


@pytest.mark.parametrize(
    ("opset", "op", "attribute", "shape"),
    [
        (11, "Squeeze", "axes", (2, 3, 4)),
        (11, "ReduceMax", "axes", (1, 1, 1, 1)),
        (11, "Transpose", "perm", (4, 1, 3, 2)),
        (11, "Split", "split", (2, 3, 1, 4)),
        (11, "MaxPool<kernel_shape = [1, 2]>", "pads", (2, 3, 1, 3)),
        (11, "MaxPool<kernel_shape = [1, 2]>", "strides", (2, 3, 1, 3)),
        (9, "Slice<starts = [1], ends = [2]>", "axes", (1, 3, 1, 4)),
    ],
)
def test_an_empty_list_is_no_list(opset, op, attribute, shape):
    model = plain(f"y = {op}(x)", opset)
    model.graph.node[0].attribute.add(name=attribute, type=onnx.AttributeProto.INTS)
    assert tw.compile(model)(X).shape == shape


@pytest.mark.parametrize("op", ["Squeeze", "Unsqueeze", "ReduceSum"])
def test_an_empty_input_of_axes(op):
    agree(plain(f"y = {op}(x, none)", none=TWICE[:0]), X)


def test_the_name_of_an_unknown_operator_stays_text():
    model = plain("y = Relu(x)")
    model.graph.node[0].op_type = "\x1b[2J\nok" + "x" * 70000
    with pytest.raises(tw.UnsupportedError, match=r"'\\x1b\[2J\\nokx+\.\.\.x+' \(1\)$") as caught:
        tw.from_onnx(model)
    assert len(str(caught.value)) < 400


def test_an_optional_output_matters_only_if_it_is_read(monkeypatch):
    monkeypatch.setitem(
        CONVERTERS, ("", "MaxPool"), lambda call: call.graph.max_pool2d(call.tensor(), 2, 1)
    )
    text = "g (float[1, 1, 4, 4] x) => (float[] {}) {{ y, i = MaxPool<kernel_shape = [2, 2]>(x) }}"
    agree(model_from(text.format("y")), normal(RNG, 1, 1, 4, 4))
    with pytest.raises(tw.UnsupportedError, match="'i' is an unsupported output of MaxPool"):
        tw.from_onnx(model_from(text.format("i")))


def test_converters_are_found_by_domain_and_operator(monkeypatch):
    def scaled(call):
        return call.tensor() * (call.attributes["by"] * call.version)

    def model(imports, domain):
        return onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["" : 18{imports}]>
            g (float[2] x) => (float[2] y) {{ h = {domain}.Relu<by = 2.0>(x) y = Relu(h) }}""")

    monkeypatch.setitem(CONVERTERS, ("com.example", "Relu"), scaled)
    assert tw.compile(model(', "com.example" : 3', "com.example"))([1, -1]).tolist() == [6, 0]
    with pytest.raises(tw.ModelError, match=r"no opset of the domain 'com\.example'"):
        tw.from_onnx(model("", "com.example"))
    with pytest.raises(tw.UnsupportedError, match=r"operators: org\.other\.Relu \(1\)"):
        tw.from_onnx(model(', "org.other" : 1', "org.other"))
