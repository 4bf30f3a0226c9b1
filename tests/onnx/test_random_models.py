"""Random ONNX models against ONNX's reference evaluator, with the passes on and off."""

import numpy as np
import pytest
from hypothesis import given
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

import tilework as tw
from tests.support.harness import assert_within, normal, seeds
from tests.support.values import QUIET_REFERENCES, floats, kinds
from tilework import passes
from tilework.runtime import compiler

pytestmark = QUIET_REFERENCES

# Without the others, no back end could run a graph.
OPTIONAL = {"simplify", "postpone_expand", "recognize", "fuse_padding", "fuse_epilogues"}
OPTIONAL |= {
    "merge_equal",
    "split_rows",
    "select_early",
    "merge_products",
    "fuse_gates",
    "concat_in_place",
    "view_slices",
}
# An outlier may swamp some elements and must leave the others alone. To tell which, the reference
# also runs a few times with far more noise on each operand than FP32's rounding gives.
NOISE, NOISY_RUNS = 2.0**-13, 4


class LeakyRelu(OpRun):
    """The evaluator's own multiplies an infinity by zero."""

    def _run(self, x, alpha):
        return (np.where(x < 0, alpha * x, x),)


class Grower:
    """Adds nodes to random tensors, and evaluates each with the reference."""

    def __init__(self, seed, values):
        self.rng = np.random.default_rng(seed)
        self.values = {"x": floats(self.rng, values, 2, self.pick([3, 8, 17]), 5, 6)}
        self.noisy = [{} for _ in range(NOISY_RUNS)]
        self.nodes, self.weights, self.tensors = [], [], ["x"]

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def add(self, op, *operands, **attributes):
        names = []
        for operand in operands:
            names.append(operand if isinstance(operand, str) else f"w{len(self.values)}")
            if not isinstance(operand, str):
                self.values[names[-1]] = np.asarray(operand)
                self.weights.append(numpy_helper.from_array(np.asarray(operand), names[-1]))
        name = f"t{len(self.values)}"
        self.nodes.append(helper.make_node(op, names, [name], **attributes))
        evaluator = ReferenceEvaluator(self.nodes[-1], opsets={"": 20}, new_ops=[LeakyRelu])
        self.values[name] = evaluator.run(None, {n: self.values[n] for n in names})[0]
        for noisy in self.noisy:
            feed = {n: self.shaken(noisy.get(n, self.values[n]), op) for n in names}
            noisy[name] = evaluator.run(None, feed)[0]
        self.tensors.append(name)
        return name

    def shaken(self, x, op):
        if x.dtype.kind != "f" or op == "Pow":
            return x
        # Winograd's error does not shrink with the weight that an outlier happens to meet.
        size = np.maximum(abs(x), 0.1) if op == "Conv" else abs(x)
        return np.where(np.isfinite(x), x + NOISE * size * normal(self.rng, *x.shape), x)

    def tolerance(self, name):
        exact = self.values[name]
        spread = np.max([abs(noisy[name] - exact) for noisy in self.noisy], 0)
        return spread + 3e-5 * (1 + abs(exact))

    def grow(self):
        x = self.pick(self.tensors[-1:] * 20 + self.tensors)
        moves = [self.unary, self.binary, self.binary, self.move, self.reduce, self.project]
        moves += [self.spelled_out, self.attend, self.convolve, self.convolve]
        moves += [self.gate, self.project_and_attend, self.rotate, self.pick_rows]
        if self.values[x].size < 3000:
            self.pick(moves)(x, self.values[x].shape)

    def unary(self, x, shape):
        self.add(self.pick(["Relu", "Tanh", "Sigmoid", "Neg", "Abs", "Erf", "LeakyRelu"]), x)

    def binary(self, x, shape):
        alike = [name for name in self.tensors if self.values[name].shape == shape]
        constant = normal(self.rng, *(self.pick([n, 1, 1]) for n in shape))
        other = self.pick([self.pick(alike), constant, constant])
        if self.pick([True, False, False]):
            other = self.add("Expand", other, shape)
        self.add(self.pick(["Add", "Sub", "Mul", "Max"]), *self.pick([(x, other), (other, x)]))

    def move(self, x, shape):
        axis = int(self.rng.integers(4))
        self.pick(
            [
                lambda: self.add("Transpose", x, perm=self.rng.permutation(4).tolist()),
                lambda: self.add("Reshape", x, self.rng.permutation(shape)),
                lambda: self.add("Concat", x, x, axis=axis),
                lambda: self.add("Slice", x, [-1], [-99], [axis], [self.pick([-1, -2])]),
                lambda: self.add("Gather", x, self.rng.integers(shape[axis], size=3), axis=axis),
            ]
        )()

    def reduce(self, x, shape):
        axis = int(self.rng.integers(4))
        if self.pick([True, False]):
            self.add(self.pick(["Softmax", "LogSoftmax"]), self.add("Tanh", x), axis=axis)
        else:
            self.add(self.pick(["ReduceMean", "ReduceMax"]), x, [axis])

    def project(self, x, shape):
        self.add("MatMul", x, normal(self.rng, shape[-1], self.pick([shape[-1], 7])) / shape[-1])

    def spelled_out(self, x, shape):
        # At -inf, swish is NaN by its formula and 0 by its limit.
        if self.pick([True, False]) and -np.inf not in self.values[x]:
            self.add("Mul", x, self.add("Sigmoid", x))
            return
        centred = self.add("Sub", x, self.add("ReduceMean", x, [-1]))
        variance = self.add("ReduceMean", self.add("Pow", centred, np.float32(2)), [-1])
        self.add("Div", centred, self.add("Sqrt", self.add("Add", variance, np.float32(0.1))))

    def attend(self, x, shape):
        q = self.add("Tanh", x)
        scores = self.add("MatMul", q, self.add("Transpose", q, perm=[0, 1, 3, 2]))
        self.add("MatMul", self.add("Softmax", self.add("Mul", scores, np.float32(0.3))), x)

    def projected(self, x, width):
        depth = self.values[x].shape[-1]
        y = self.add("MatMul", x, normal(self.rng, depth, width) / depth)
        return self.pick([lambda: y, lambda: self.add("Add", y, normal(self.rng, width))])()

    def halves(self, x):
        half = self.values[x].shape[-1] // 2
        return [self.add("Slice", x, [start], [start + half], [3]) for start in (0, half)]

    def gate(self, x, shape):
        width = self.pick([3, 16])
        apart = self.pick([True, False])
        sides = (
            [self.projected(x, width) for _ in "ab"]
            if apart
            else self.halves(self.projected(x, 2 * width))
        )
        gate, factor = self.rng.permutation(sides).tolist()
        self.add("Mul", self.add(self.pick(["Relu", "Sigmoid"]), gate), factor)

    def project_and_attend(self, x, shape):
        x = self.add("Tanh", x)
        q, k, v = (self.projected(x, width) for width in (4, 4, 5))
        scores = self.add("MatMul", q, self.add("Transpose", k, perm=[0, 1, 3, 2]))
        self.add("MatMul", self.add("Softmax", scores), v)

    def rotate(self, x, shape):
        x, (cos, sin) = self.projected(x, 6), normal(self.rng, 2, shape[2], 6)
        a, b = self.halves(x)
        turned = self.add("Concat", self.add("Neg", b), a, axis=-1)
        self.add("Add", self.add("Mul", x, cos), self.add("Mul", turned, sin))

    def pick_rows(self, x, shape):
        y, axis = self.projected(x, shape[-1]), int(self.rng.integers(4))
        y = self.add("Add", y, x) if self.pick([True, False]) else y
        self.pick(
            [
                lambda: self.add("Slice", y, [-1], [99], [axis]),
                lambda: self.add("Gather", y, [0], axis=axis),
            ]
        )()

    def convolve(self, x, shape):
        channels, size = shape[1], self.pick([1, 3])
        groups, outputs = self.pick([(1, channels), (1, 8), (channels, channels)])
        w = normal(self.rng, outputs, channels // groups, size, size)
        padded = self.add("Pad", x, [0, 0, size // 2, size // 2] * 2)
        strides = [self.pick([1, 1, 2])] * 2
        self.add("Conv", padded, w / w[0].size ** 0.5, w[:, 0, 0, 0], group=groups, strides=strides)

    def model(self, outputs):
        def info(name):
            return helper.make_tensor_value_info(name, TensorProto.FLOAT, self.values[name].shape)

        graph = helper.make_graph(self.nodes, "g", [info("x")], [*map(info, outputs)], self.weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)])


@pytest.mark.parametrize(
    ("target", "skipped"),
    [
        pytest.param("cpu", set(), id="passes on"),
        pytest.param("cpu", OPTIONAL, id="passes off"),
        pytest.param("opencl", set(), id="opencl", marks=pytest.mark.opencl),
        pytest.param("gles", set(), id="gles", marks=pytest.mark.gles),
    ],
)
@given(values=kinds, seed=seeds)
def test_random_model(monkeypatch, target, skipped, values, seed):
    parts = "CANONICAL", "PORTABLE", "FOR_THIS_MACHINE"
    assert skipped <= {rewrite.__name__ for part in parts for rewrite in getattr(passes, part)}
    for part in parts:
        kept = [rewrite for rewrite in getattr(passes, part) if rewrite.__name__ not in skipped]
        monkeypatch.setattr(compiler, part, kept)
    grower = Grower(seed, values)
    for _ in range(12):
        grower.grow()
    outputs = dict.fromkeys([grower.tensors[-1], *(grower.pick(grower.tensors[1:]) for _ in "ab")])
    results = tw.compile(grower.model(outputs), target=target).run({"x": grower.values["x"]})
    for name, got in results.items():
        assert got.dtype == np.float32
        assert_within(got, grower.values[name], grower.tolerance(name))
