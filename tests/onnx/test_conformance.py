"""ONNX's own node cases, through the Backend API: each is right, or is refused as unsupported."""

import functools
import warnings

import numpy as np
import onnx
import pytest
from onnx.backend.test.case.node import collect_testcases

import tilework as tw
from tilework.onnx import backend
from tilework.onnx.converters import CONVERTERS, sequences

RUNS = 400  # Of a case that draws random numbers.


@functools.cache
def cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return collect_testcases(None)


def as_arrays(values):
    return [onnx.numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else x for x in values]


def has_mean(draws, mean):
    """Of each element, over the runs, for draws within [0, 1]. The bound is 6 standard errors."""
    return np.all(abs(draws.mean(0, float) - mean) < 3 / RUNS**0.5)


def is_bernoulli(chances, y):
    return set(y.flat) == {0, 1} and has_mean(y, chances)


def is_dropout(x, ratio, training, y, *mask):
    kept = y != 0
    scaled = np.allclose(y, x * kept / (1 - ratio))
    return scaled and has_mean(kept, 1 - ratio) and all((m == kept).all() for m in mask)


def judge_of_draws(name):
    """If the case draws random numbers: a test of its inputs and the results of many runs."""
    if name.startswith("test_bernoulli"):
        # ONNX expands it to a graph that compares the wrong way round.
        return lambda p, y: is_bernoulli(1 - p if "_expanded" in name else p, y)
    return is_dropout if name.startswith("test_training_dropout") else None


def passes(case, **options):
    try:
        prepared = backend.prepare(case.model, **options)
        results = [prepared.run(as_arrays(inputs)) for inputs, _ in case.data_sets]
    except tw.UnsupportedError:
        return False
    judge = judge_of_draws(case.name)
    # These expect 1.9e-7, their own reference's rounding, where the exact result is 0.
    atol = 2e-7 if case.name.startswith("test_dft_inverse") else case.atol
    for result, (inputs, outputs) in zip(results, case.data_sets, strict=True):
        for got, expected in zip(result, as_arrays(outputs), strict=True):
            assert (got.shape, got.dtype) == (expected.shape, expected.dtype), case.name
            if not judge:
                np.testing.assert_allclose(got, expected, case.rtol, atol, err_msg=case.name)
        if judge:
            runs = [prepared.run(as_arrays(inputs)) for _ in range(RUNS)]
            assert judge(*as_arrays(inputs), *map(np.stack, zip(*runs, strict=True))), case.name
    return True


def test_node_cases():
    passed = [case for case in cases() if passes(case)]
    assert len(cases()) == 2228
    assert len(passed) >= 1910
    covered = {node.op_type for case in passed for node in case.model.graph.node}
    covered |= sequences.CONVERTERS.keys()  # Their cases have sequences as inputs or outputs.
    covered.add("SimplifiedLayerNormalization")  # ONNX Runtime's own.
    covered |= {"Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform"}  # No cases.
    assert covered >= {operator.name for operator in CONVERTERS if not operator.domain}


@pytest.mark.opencl
@pytest.mark.networks
def test_node_cases_on_opencl(request):
    """Compiling their kernels is slow, so by default one case stands for all of its kind."""

    def kind(case):
        graph = case.model.graph
        types = {x.type.tensor_type.elem_type for x in [*graph.input, *graph.output]}
        return frozenset(node.op_type for node in graph.node), frozenset(types)

    chosen = cases()
    if not request.config.getoption("every_case"):
        chosen = {kind(case): case for case in chosen if "_expanded" not in case.name}.values()
    passed = [case.name for case in chosen if passes(case, target="opencl")]
    assert len(passed) > 300
    assert passed == [case.name for case in chosen if passes(case)]


def test_the_backend_takes_arrays_in_order_or_by_name():
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["" : 18]>
        g (float[2, 3] x, int64[1] axes) => (float[] y) { y = ReduceSum<keepdims = 0>(x, axes) }""")
    assert backend.is_compatible(model)
    prepared, x = backend.prepare(model), np.ones((2, 3), np.float32)
    assert prepared.run([x, [0]]).y.tolist() == [2, 2, 2]
    assert prepared.run({"x": x, "axes": [1]})["y"].tolist() == [3, 3]
    with pytest.raises(tw.InputError, match="each of the inputs"):
        prepared.run(x)
    with pytest.raises(tw.DeviceError, match="CUDA"):
        backend.prepare(model, "CUDA")


def test_run_node():
    node = onnx.helper.make_node("Softmax", ["x"], ["y"], axis=0)
    x = np.zeros((2, 2), np.float32)
    assert set(backend.run_node(node, [x])[0].flat) == {0.5}
    assert set(backend.run_node(node, [x], opset_version=11)[0].flat) == {0.25}
