"""`tilework.ort` beside ONNX Runtime itself."""

import dataclasses
import inspect
import pickle

import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime.capi import onnxruntime_pybind11_state as their_errors

import tilework as tw
from tests.support.networks import model_from
from tilework import ort

SHAPES = """g (float[N, 3, ?] x, float[] any, int64 i, float[2] k)
    => (float[?, ?, ?] y, float[] z, float[A, B, C] w, float[] q, int64[] n, bool[5, ?, ?] v,
        double[M] flat, float[] p) {
    y = Relu(x) z = Neg(x) w = Concat<axis = 0>(x, x) q = Add(any, k) s = Shape(x) n = Gather(s, i)
    v = IsNaN(x) flat = Cast<to = 11>(x) t = Transpose<perm = [0, 2, 1]>(x) p = MatMul(t, big) }"""
FEED = {
    "x": np.arange(-3, 3, dtype=np.float32).reshape(2, 3, 1),
    "any": np.ones((4, 2), np.float32),
    "i": np.array(1),
}
BOTH = pytest.mark.parametrize("api", [onnxruntime, ort], ids=["theirs", "ours"])


@pytest.fixture(scope="module")
def source():
    model = model_from(SHAPES, k=np.float32([1, 2]), big=np.ones((3, 2000), np.float32))
    model.producer_name, model.doc_string, model.domain = "maker", "what it does", "org.example"
    onnx.helper.set_model_props(model, {"labels": "a\nb"})
    return model.SerializeToString()


@pytest.fixture(scope="module")
def sessions(source):
    return {api: api.InferenceSession(source) for api in (onnxruntime, ort)}


@pytest.mark.parametrize("getter", ["get_inputs", "get_outputs", "get_overridable_initializers"])
def test_shapes_and_types(sessions, getter):
    theirs, ours = (
        [(x.name, x.type, x.shape) for x in getattr(session, getter)()]
        for session in sessions.values()
    )
    assert ours == theirs


def test_metadata(sessions):
    for name, value in dataclasses.asdict(sessions[ort].get_modelmeta()).items():
        assert value == getattr(sessions[onnxruntime].get_modelmeta(), name), name


@pytest.mark.parametrize("name", ["InferenceSession", "IOBinding"])
def test_argument_names(name):
    for key, ours in inspect.getmembers(getattr(ort, name), inspect.isfunction):
        if key == "__init__" or not key.startswith("_"):
            theirs = getattr(getattr(onnxruntime, name), key)
            assert [*inspect.signature(ours).parameters] == [*inspect.signature(theirs).parameters]


@pytest.mark.parametrize("name", ["SessionOptions", "RunOptions"])
def test_default_options(name):
    ours, theirs = getattr(ort, name)(), getattr(onnxruntime, name)()
    for key, value in dataclasses.asdict(ours).items():
        if not key.startswith("_"):
            default = getattr(theirs, key)
            assert value == getattr(default, "value", default), key
    with pytest.raises(AttributeError):
        ours.intra_op_threads = 1


@pytest.mark.parametrize("names", [None, [], ["q", "y", "q"]])
@pytest.mark.parametrize(
    "change", [{}, {"k": np.float32([5, 6])}, {"k": None}, {"x": [[[1], [-2], [3]]]}]
)
def test_results(sessions, names, change):
    theirs, ours = (session.run(names, FEED | change) for session in sessions.values())
    assert isinstance(ours, list)
    for got, expected in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(got, expected, strict=True)


@BOTH
@pytest.mark.parametrize(
    ("names", "feed", "kind"),
    [
        (None, {"x": FEED["x"]}, ValueError),
        (None, FEED | {"other": FEED["x"]}, their_errors.InvalidArgument),
        (["other"], FEED, their_errors.InvalidArgument),
        (None, FEED | {"x": np.ones((2, 3, 1))}, their_errors.InvalidArgument),
        (None, FEED | {"x": np.ones((2, 4, 1), np.float32)}, their_errors.InvalidArgument),
        (None, FEED | {"i": np.array(9)}, their_errors.InvalidArgument),
    ],
)
def test_faulty_calls(sessions, api, names, feed, kind):
    with pytest.raises(kind) as caught:
        sessions[api].run(names, feed)
    if api is ort:
        copy = pickle.loads(pickle.dumps(caught.value))
        assert isinstance(copy, tw.InputError)
        assert (type(copy), str(copy)) == (caught.type, str(caught.value))


@BOTH
@pytest.mark.parametrize(
    ("source", "kind"), [("absent.onnx", "NoSuchFile"), (b"abcdef", "InvalidProtobuf")]
)
def test_faulty_files(api, source, kind):
    with pytest.raises(getattr(their_errors, kind)) as caught:
        api.InferenceSession(source)
    assert isinstance(caught.value, getattr(ort, kind)) == (api is ort)


def test_what_only_onnxruntime_runs_is_refused():
    model = model_from("g (string[2] x) => (string[2] y) { y = StringNormalizer(x) }")
    onnxruntime.InferenceSession(source := model.SerializeToString())
    with pytest.raises(tw.UnsupportedError, match="StringNormalizer") as caught:
        ort.InferenceSession(source)
    assert isinstance(caught.value, their_errors.NotImplemented)


@BOTH
def test_terminate(sessions, api):
    options = api.RunOptions()
    options.terminate = True
    with pytest.raises(their_errors.Fail):
        sessions[api].run(None, FEED, run_options=options)


@BOTH
def test_options_of_either_engine(api, source, monkeypatch):
    asked = []

    def spy(source, threads):
        asked.append(threads)
        return tw.compile(source)

    monkeypatch.setattr("tilework.ort.session.compile", spy)
    options = api.SessionOptions()
    options.intra_op_num_threads = 5
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    providers = [("CUDAExecutionProvider", {"device_id": 0}), "CPUExecutionProvider"]
    session = ort.InferenceSession(source, options, providers)
    assert (asked, session.get_providers()) == ([5], ["CPUExecutionProvider"])

    options.add_session_config_entry("optimization.enable_gelu_approximation", "1")
    with pytest.raises(tw.UnsupportedError, match="gelu_approximation"):
        ort.InferenceSession(source, options)


def test_weights_from_outside_are_refused():
    with pytest.raises(tw.UnsupportedError, match="add_initializer"):
        ort.SessionOptions().add_initializer("k", ort.OrtValue.ortvalue_from_numpy(FEED["x"]))


def test_a_subclass(source, tmp_path):
    class Named(ort.InferenceSession):
        def __init__(self, path):
            super().__init__(path)
            self._model = self.model = "mine"

        def run(self, feed):
            return super().run(["z"], feed)[0]

    (path := tmp_path / "net.onnx").write_bytes(source)
    session = Named(path)
    assert session._model_path == str(path)
    np.testing.assert_array_equal(session.run(FEED), -FEED["x"])


@pytest.mark.parametrize("size", [2, 5000])
@pytest.mark.parametrize("external", [False, True])
def test_weights_in_their_options_are_not_ignored(external, size):
    w = np.ones(size, np.float32)
    source = model_from("g (float x) => (float[] y) { y = Add(x, w) }", w=w).SerializeToString()
    options, value = onnxruntime.SessionOptions(), onnxruntime.OrtValue.ortvalue_from_numpy(2 * w)
    for _ in range(2):
        ort.InferenceSession(source, options)
    if external:
        options.add_external_initializers(["w"], [value])
    else:
        options.add_initializer("w", value)
    with pytest.raises(ort.NotImplemented, match="weights 'w'"):
        ort.InferenceSession(source, options)


def test_their_run_options_could_hide_an_adapter(sessions):
    with pytest.raises(ort.NotImplemented, match="install"):
        sessions[ort].run(None, FEED, onnxruntime.RunOptions())


@BOTH
def test_an_output_that_is_listed_twice(api):
    source = model_from("g (float x) => (float y, float z, float y) { y = Neg(x) z = Abs(x) }")
    results = api.InferenceSession(source.SerializeToString()).run(None, {"x": np.ones((), "f")})
    assert results == [-1, 1, -1]


def test_pickling(sessions):
    [z] = pickle.loads(pickle.dumps(sessions[ort])).run(["z"], FEED)
    np.testing.assert_array_equal(z, -FEED["x"])


@pytest.mark.parametrize(("api", "values"), [(onnxruntime,) * 2, (ort, ort), (ort, onnxruntime)])
def test_bindings(sessions, api, values):
    x, z = FEED["x"].copy(), np.zeros((2, 3, 1), np.float32)
    y = values.OrtValue.ortvalue_from_shape_and_type([2, 3, 1], np.float32)
    binding = sessions[api].io_binding()
    binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    binding.bind_cpu_input("any", FEED["any"])
    binding.bind_ortvalue_input("i", values.OrtValue.ortvalue_from_numpy(FEED["i"]))
    binding.bind_output("z", "cpu", 0, onnx.TensorProto.FLOAT, z.shape, z.ctypes.data)
    binding.bind_ortvalue_output("y", y)
    binding.bind_output("n")
    x += 1
    sessions[api].run_with_iobinding(binding)
    np.testing.assert_array_equal([z, y.numpy()], [-x, np.maximum(x, 0)])
    n = binding.get_outputs()[2]
    assert (n.numpy(), n.shape(), n.data_type()) == (3, [], "tensor(int64)")

    binding.bind_output("z", "cpu", 0, np.float32, (1, 3, 1), z.ctypes.data)
    with pytest.raises((RuntimeError, their_errors.InvalidArgument)):
        sessions[api].run_with_iobinding(binding)
