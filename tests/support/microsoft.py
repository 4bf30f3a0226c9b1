"""Models of one of ONNX Runtime's own operators, and their comparison with it."""

import ml_dtypes
import numpy as np
from onnx import helper, numpy_helper

import tilework as tw
from tests.support.networks import onnxruntime_session

RNG = np.random.default_rng(1)


def integers(dtype, *shape):
    limits = ml_dtypes.iinfo(dtype)
    return np.asarray(RNG.integers(limits.min, limits.max + 1, shape)).astype(dtype)


def scales(*shape):
    return np.asarray(RNG.uniform(0.01, 0.03, shape), np.float32)


class Fed:
    """Marks an operand as an input of the model. Its sizes are dynamic where they have names."""

    def __init__(self, array, *names):
        self.array = np.asarray(array)
        self.shape = [*names, *self.array.shape[len(names) :]]
        self.shape = [n or size for n, size in zip(self.shape, self.array.shape, strict=True)]


def single(operator, operands, outputs="y", domain="com.microsoft", version=21, **attributes):
    """The model and its feed. An operand is a constant or `Fed`; None and "_" are left out."""
    names = ["" if x is None else f"x{i}" for i, x in enumerate(operands)]
    given = {name: x for name, x in zip(names, operands, strict=True) if name}
    fed = {name: x for name, x in given.items() if isinstance(x, Fed)}
    results = [name.strip("_") for name in outputs.split()]
    graph = helper.make_graph(
        [helper.make_node(operator, names, results, domain=domain, **attributes)],
        "g",
        [
            helper.make_tensor_value_info(
                n, helper.np_dtype_to_tensor_dtype(x.array.dtype), x.shape
            )
            for n, x in fed.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in results if name],
        [numpy_helper.from_array(np.asarray(x), n) for n, x in given.items() if n not in fed],
    )
    opsets = [helper.make_opsetid("", version), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    return model, {name: x.array for name, x in fed.items()}


def ours(*arguments, **keywords):
    model, feed = single(*arguments, **keywords)
    return list(tw.compile(model).run(feed).values())


def agree(*arguments, tolerance=2e-5, **keywords):
    """Integers may differ by a step, in a few places. Gives the compiled model."""
    model, feed = single(*arguments, **keywords)
    compiled = tw.compile(model)
    theirs = onnxruntime_session(model, 1).run(None, feed)
    for got, expected in zip(compiled.run(feed).values(), theirs, strict=True):
        if got.dtype.itemsize == 1:
            np.testing.assert_allclose(got, expected, 0, 1, strict=True)
            assert np.mean(got != expected) < 0.1
            assert len(np.unique(got)) > 2
        else:
            np.testing.assert_allclose(got, expected, tolerance, tolerance, strict=True)
    return compiled
