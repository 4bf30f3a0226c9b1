"""Files that are damaged, hostile or too large."""

import contextlib
import copy
import io
import tracemalloc

import ml_dtypes
import numpy as np
import onnx
import pytest
from google.protobuf.message import DecodeError

import tilework as tw
from tests.support.harness import normal
from tests.support.networks import model_from
from tilework.graph.arguments import MAX_NODES
from tilework.graph.weights import read
from tilework.onnx.wire import lift_weights

RNG = np.random.default_rng(0)


def small_model():
    text = """g (float[n, 3, 8, 8] x) => (float[n, 5] y)
        <int64[2] rows = {0, -1}, int64[5] picks = {4, 0, 2, 1, 3}, int64[1] axes = {1}> {
        a = Conv<pads = [1, 1, 1, 1], strides = [1, 1], dilations = [1, 1], group = 1>(x, w, bias)
        b = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(a)
        c = Transpose<perm = [0, 2, 3, 1]>(b)
        d = Concat<axis = 1>(c, c)
        e = ReduceMean<keepdims = 1>(d, axes)
        f = Reshape(e, rows)
        h = Gemm<transB = 1, alpha = 0.5>(f, dense)
        i = Gather<axis = 1>(h, picks)
        y = Softmax<axis = -1>(i) }"""
    weights = {"w": normal(RNG, 2, 3, 3, 3), "bias": normal(RNG, 2), "dense": normal(RNG, 5, 8)}
    return model_from(text, 18, **weights)


def fields_of(message):
    """Everything that can be set, as (container, name or position)."""
    for field, value in message.ListFields():
        places = (
            [(value, i) for i in range(len(value))]
            if field.is_repeated
            else [(message, field.name)]
        )
        if field.message_type is None:
            yield from places
        else:
            for inner in value if field.is_repeated else [value]:
                yield from fields_of(inner)


def with_a_field_changed(model, rng):
    places = list(fields_of(model))
    values = [c[key] if isinstance(key, int) else getattr(c, key) for c, key in places]
    position = rng.integers(len(places))
    (container, key), old = places[position], values[position]
    options = [value for value in values if type(value) is type(old)]
    if isinstance(old, int):
        options = [0, -1, 1, 2, old + 1, -old, 7, 33, 2**31 - 1, -(2**31), 2**40, 2**62, -(2**63)]
    new = options[rng.integers(len(options))]
    with contextlib.suppress(ValueError):  # Protobuf refuses what a field cannot hold.
        container.__setitem__(key, new) if isinstance(key, int) else setattr(container, key, new)
    return model.SerializeToString()


def with_bytes_changed(model, rng):
    data = bytearray(model.SerializeToString())
    at = rng.integers(len(data))
    data[at : at + rng.choice([1, 1, 1, 1, 0, 5])] = rng.bytes(1)
    return data


def test_a_thousand_mutations_give_results_or_our_errors():
    x, whole, results = normal(RNG, 2, 3, 8, 8), small_model().SerializeToString(), 0
    for seed in range(1000):
        mutate = with_a_field_changed if seed % 3 else with_bytes_changed
        data = mutate(onnx.load_model_from_string(whole), np.random.default_rng(seed))
        with contextlib.suppress(tw.TileworkError):
            tw.compile(data)(x)
            results += 1
    assert 100 < results < 900


def test_lifting_weights_loses_nothing():
    weights = {"small": normal(RNG, 3), "large": normal(RNG, 40, 50), "whole": np.arange(600)}
    source = model_from("g (float[2] x) => (float[2] y) { y = Relu(x) }", **weights)
    data = source.SerializeToString()
    model, lifted = lift_weights(io.BytesIO(data), len(data))
    assert list(lifted) == [1, 2]
    for position, raw in lifted.items():
        model.graph.initializer[position].raw_data = read(raw).tobytes()
    assert model == source
    for length in range(1, len(data) - 30, 97):
        with pytest.raises(tw.ModelError, match=r"truncated|no outputs"):
            tw.from_onnx(data[:length])


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.bfloat16, np.float16, np.bool_])
def test_large_weights_of_narrow_types(dtype):
    w = RNG.integers(0, 7, 9001).astype(dtype)
    text = "g (float[1] x) => (float[9001] y) { wide = Cast<to = 1>(w) y = Add(x, wide) }"
    got = tw.compile(model_from(text, 21, w=w).SerializeToString())([0.0])
    np.testing.assert_array_equal(got, w.astype(np.float32))


def dense():
    text = "g (float[n, 64] x) => (float[n, 64] y) { y = MatMul(x, w) }"
    return model_from(text, w=normal(RNG, 64, 64))


@pytest.mark.parametrize("dims", [(64, 65), (64, 63), (2**62, 2**62), (2**32, 2**32, 0)])
def test_weights_of_the_wrong_size(dims):
    model = dense()
    model.graph.initializer[0].dims[:] = dims
    with pytest.raises(tw.ModelError, match="'w' is damaged"):
        tw.from_onnx(model.SerializeToString())


def test_neither_graph_nor_model_needs_its_file_afterwards(tmp_path):
    source, x = dense(), np.eye(64, dtype=np.float32)
    onnx.save(source, path := tmp_path / "m.onnx")
    graph, model = tw.from_onnx(path), tw.compile(path)
    path.write_bytes(b"")
    for survivor in (tw.compile(graph), copy.deepcopy(model)):
        np.testing.assert_array_equal(
            survivor(x), onnx.numpy_helper.to_array(source.graph.initializer[0])
        )


def test_a_git_lfs_pointer(tmp_path):
    (tmp_path / "m.onnx").write_text("version https://git-lfs.github.com/spec/v1\nsize 9\n")
    with pytest.raises(tw.ModelError, match="git lfs pull"):
        tw.from_onnx(tmp_path / "m.onnx")


@pytest.mark.parametrize("location", ["../secret", "inner/../../secret", "{root}/secret", "link"])
def test_external_data_stays_in_the_models_folder(tmp_path, location):
    model, folder = dense(), tmp_path / "model"
    (folder / "inner").mkdir(parents=True)
    [tensor] = model.graph.initializer
    (tmp_path / "secret").write_bytes(tensor.raw_data)
    (folder / "link").symlink_to(tmp_path / "secret")
    tensor.ClearField("raw_data")
    tensor.data_location = tensor.EXTERNAL
    tensor.external_data.add(key="location", value=location.format(root=tmp_path))
    (folder / "m.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(tw.ModelError, match=r"outside|absolute|link"):
        tw.from_onnx(folder / "m.onnx")


def with_external_data(model, path, location="data", **entries):
    """Gives the bytes of its one initializer."""
    [tensor] = model.graph.initializer
    data = tensor.raw_data
    tensor.ClearField("raw_data")
    tensor.data_location = tensor.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(model.SerializeToString())
    return data


@pytest.mark.parametrize(
    ("model", "data", "links"),
    [
        ("blobs/a", "blobs/b", {"r/m.onnx": "../blobs/a", "r/data": "../blobs/b"}),
        ("r/..1/m", "r/..1/d", {"r/..data": "..1", "r/m.onnx": "..data/m", "r/data": "..data/d"}),
        ("real/m.onnx", "real/data", {"r/m.onnx": "../real/m.onnx"}),
        ("real/m.onnx", "r/data", {"r/m.onnx": "../real/m.onnx"}),
        ("real/m.onnx", "real/data", {"r": "real"}),
    ],
)
def test_external_data_behind_links(tmp_path, model, data, links):
    raw = with_external_data(dense(), tmp_path / model)
    for link, target in links.items():
        (tmp_path / link).parent.mkdir(exist_ok=True)
        (tmp_path / link).symlink_to(target)
    (tmp_path / data).write_bytes(raw)
    (tmp_path / "second name").hardlink_to(tmp_path / data)
    assert tw.compile(tmp_path / "r/m.onnx")(np.eye(64)).tobytes() == raw


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16, ml_dtypes.int4])
@pytest.mark.parametrize("entries", [{}, {"length": 0}, {"length": 0, "offset": 3}])
def test_the_length_of_external_data_follows_from_its_shape(tmp_path, dtype, entries):
    model = model_from(
        "g () => (float[] y) { y = Cast<to = 1>(w) }", 21, w=np.arange(5).astype(dtype)
    )
    raw = with_external_data(model, tmp_path / "m.onnx", **entries)
    (tmp_path / "data").write_bytes(b"?" * entries.get("offset", 0) + raw + b"others")
    assert tw.compile(tmp_path / "m.onnx")().tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("entries", [{"length": 8}, {"offset": 1}, {"offset": -1}, {"offset": "x"}])
def test_external_data_in_the_wrong_place(tmp_path, entries):
    (tmp_path / "data").write_bytes(with_external_data(dense(), tmp_path / "m.onnx", **entries))
    with pytest.raises(tw.ModelError, match="cannot read 'w' from 'data'"):
        tw.from_onnx(tmp_path / "m.onnx")


def test_external_data_of_nodes_and_branches(tmp_path):
    model = model_from("""g (float[2] x) => (float[] y) { c = Constant<value = bool {1}>()
        y = If(c) <then_branch = t () => (float[] p) { p = Add(x, w) },
        else_branch = e () => (float[] q) { q = Neg(x) }> }""")
    tensor = onnx.numpy_helper.from_array
    model.graph.node[0].attribute[0].t.CopyFrom(tensor(np.array(True)))
    model.graph.node[1].attribute[0].g.initializer.append(tensor(np.float32([1, 2]), "w"))
    path = tmp_path / "m.onnx"
    onnx.save(model, path, save_as_external_data=True, size_threshold=0, convert_attribute=True)
    assert tw.compile(path)([1, 1]).tolist() == [2, 3]


@pytest.mark.parametrize("external", [False, True])
@pytest.mark.parametrize(
    ("dtype", "op"), [("f", "Identity"), ("f", "Transpose"), ("bfloat16", "Cast<to = 1>")]
)
def test_weights_are_read_one_at_a_time(tmp_path, external, dtype, op):
    w, count = np.ones((512, 512), dtype), 16
    body = " ".join(f"v{i} = {op}(w{i}) h{i + 1} = MatMul(h{i}, v{i})" for i in range(count))
    text = f"g (float[n, 512] h0) => (float[] h{count}) {{ {body} }}"
    model = model_from(text, **{f"w{i}": w for i in range(count)})
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=external)
    tw.compile(dense())  # Imports are done.
    tracemalloc.start()
    try:
        tw.compile(tmp_path / "m.onnx")
        assert tracemalloc.get_traced_memory()[1] < 5 * 4 * w.size
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("pattern", [b"\0", b"\x08", b"x", b"\x12\0", b"\xff", b"1,2.5\n"])
def test_other_data_is_refused_at_once(pattern):
    class Counted(io.BytesIO):
        def read(self, size):
            reads.append(size)
            return super().read(size)

    reads, data = [], pattern * 10**6
    with pytest.raises(DecodeError):
        lift_weights(Counted(data), len(data))
    assert sum(reads) < 20000


def test_a_file_beyond_two_gigabytes(tmp_path):
    with (tmp_path / "m.onnx").open("wb") as file:
        file.write(dense().SerializeToString())
        file.truncate(2**31)
    with pytest.raises(tw.ModelError, match="2 GiB"):
        tw.from_onnx(tmp_path / "m.onnx")


@pytest.mark.parametrize(
    ("levels", "calls", "message"), [(30, 2, f"{MAX_NODES} nodes"), (99, 1, "nest")]
)
def test_functions_that_expand_past_the_limits(levels, calls, message):
    header = '<domain: "acme", opset_import: ["" : 17, "acme" : 1]>'
    body = "y = acme.f{0}(x)" if calls == 1 else "h = acme.f{0}(x) y = acme.f{0}(h)"
    functions = [f"{header} f{i} (x) => (y) {{ {body.format(i + 1)} }}" for i in range(levels)]
    last = f"{header} f{levels} (x) => (y) {{ y = Relu(x) }}"
    text = "g (float[2] x) => (float[2] y) { y = acme.f0(x) }"
    with pytest.raises(tw.ModelError, match=message):
        tw.from_onnx(model_from(" ".join([text, *functions, last])))
