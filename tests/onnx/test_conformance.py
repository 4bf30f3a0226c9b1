"""ONNX's own node cases: each gives the right result, or is refused as unsupported."""

import warnings

import numpy as np
import onnx
import pytest
from onnx.backend.test.case.node import collect_testcases

import tilework as tw
from tilework.onnx.converters import CONVERTERS


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return collect_testcases(None)


def passes(case):
    """Integer inputs, which are shapes and axes here, become initializers."""
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    [(inputs, outputs)] = case.data_sets
    feed = {}
    for info, value in zip(model.graph.input, inputs, strict=True):
        if isinstance(value, onnx.TensorProto):
            value = onnx.numpy_helper.to_array(value)
        if isinstance(value, (np.ndarray, np.generic)) and value.dtype.kind == "i":
            model.graph.initializer.append(onnx.numpy_helper.from_array(value, info.name))
        else:
            feed[info.name] = value
    try:
        results = tw.compile(model).run(feed)
    except tw.UnsupportedError:
        return False
    for got, expected in zip(results.values(), outputs, strict=True):
        if isinstance(expected, onnx.TensorProto):
            expected = onnx.numpy_helper.to_array(expected)
        assert (got.shape, got.dtype) == (expected.shape, expected.dtype), case.name
        np.testing.assert_allclose(got, expected, case.rtol, 1e-6, err_msg=case.name)
    return True


@pytest.mark.parametrize("op", CONVERTERS)
def test_operator(cases, op):
    own = [case for case in cases if [node.op_type for node in case.model.graph.node] == [op]]
    assert sum(map(passes, own)) > 0


def test_expanded_functions(cases):
    assert sum(passes(case) for case in cases if len(case.model.graph.node) > 1) > 0
