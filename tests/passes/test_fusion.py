"""What fuses and folds, and what must not."""

import numpy as np
import pytest

import tilework as tw
from tests.support import reference
from tests.support.harness import model_of, normal
from tests.support.networks import relative_error

RNG = np.random.default_rng(0)
X, W, ONES = normal(RNG, 2, 8, 5, 5), normal(RNG, 8, 8, 1, 1), np.ones(8)


def steps(model):
    return [(row.op, row.nodes) for row in model.explain() if row.nodes]


def test_a_residual_block_is_one_step():
    def build(g, x):
        padded = g.pad(x, [(0, 0), (0, 0), (1, 0), (0, 0)], name="pad")
        y = g.conv2d(padded, W.repeat(2, axis=2), name="conv")
        return g.relu(g.add(x, g.batch_norm(y, mean=ONES, var=ONES, name="norm"), name="add"))

    nodes = ("conv", "pad", "norm", "add", "relu")
    assert steps(model_of(build, X)) == [("conv2d + scale + bias + residual + relu", nodes)]


def test_a_fused_tensor_that_is_also_an_output_keeps_its_negatives():
    def build(g, x):
        first = g.conv2d(x, W)
        second = g.relu(first)
        return first, second, g.conv2d(second, W)

    first, second, third = model_of(build, X)(X)
    assert first.min() < 0
    np.testing.assert_array_equal(second, np.maximum(first, 0))
    np.testing.assert_allclose(third, reference.conv(second, W), atol=1e-5)


def test_uneven_padding_moves_into_a_convolution_side_by_side():
    widths = ((0, 0), (0, 0), (2, 0), (1, 3))
    model = model_of(lambda g, x: g.conv2d(g.pad(x, widths), W), X)
    assert [op for op, _ in steps(model)] == ["conv2d"]
    np.testing.assert_allclose(model(X), reference.conv(np.pad(X, widths), W), atol=1e-5)


def test_padding_with_other_values_stays_a_step():
    widths = ((0, 0), (0, 0), (1, 1), (1, 1))
    model = model_of(lambda g, x: g.conv2d(g.pad(x, widths, value=3), W), X)
    assert [op for op, _ in steps(model)] == ["pad", "conv2d"]
    np.testing.assert_allclose(
        model(X), reference.conv(np.pad(X, widths, constant_values=3), W), atol=1e-5
    )


def test_division_by_zero_is_not_regrouped():
    x = np.array([[1, 0], [-3, 0]], np.float32)
    model = model_of(lambda g, x: g.fully_connected(x, np.eye(2), [-2, 1]) / 0.0, x)
    np.testing.assert_array_equal(model(x), [[-np.inf, np.inf], [-np.inf, np.inf]])


def test_constants_fold_and_dead_nodes_go():
    def build(g, x):
        g.softmax(x)
        return g.conv2d(x, g.relu(g.transpose(g.constant(W), (1, 0, 2, 3))) * 2, name="conv")

    model = model_of(build, X)
    assert steps(model) == [("conv2d", ("conv",))]
    expected = reference.conv(X, 2 * np.maximum(W.transpose(1, 0, 2, 3), 0))
    np.testing.assert_allclose(model(X), expected, atol=1e-5)


def test_a_long_chain_of_large_constants_folds():
    def build(g, x):
        c = g.constant(np.zeros(20000))
        for _ in range(60):
            c = (c + c) / 2 + 1
        return x + c

    assert set(model_of(build, np.ones(1, np.float32))([1])) == {61}


def test_images_change_layout_only_at_the_borders():
    def build(g, x):
        y = g.max_pool2d(g.conv2d(x, W), 2)
        y = g.concat(g.split(g.activation(y, "gelu") * y, 2, axis=1)[::-1], axis=1)
        return g.conv_transpose2d(y, W, stride=2)

    ops = [row.op for row in model_of(build, X).explain()]
    assert ops.count("relayout") == 2
    assert ops[0] == ops[-1] == "relayout"


def test_the_arena_is_reused():
    def build(g, x):
        for _ in range(20):
            x = g.softmax(x)
        return x

    x = np.ones((512, 512), np.float32)
    assert (
        model_of(build, x)._pipeline.programs[0].schedule([x.shape]).plan.arena_bytes
        < 2.1 * x.nbytes
    )


def test_an_absent_target_is_an_error():
    with pytest.raises(tw.DeviceError, match=r"relu 'r'.*unknown target 'tpu'"):
        model_of(lambda g, x: g.relu(x, target="tpu", name="r"), X)


def test_shared_weights_stay_shared_through_a_fold():
    def weight_bytes(layers):
        def build(g, x):
            shared = g.constant(np.ones((8, 8, 3, 3)))
            for _ in range(layers):
                x = g.conv_transpose2d(x, shared, stride=2, conv_method="gemm")
            return x

        return model_of(build, X).explain().weight_bytes

    assert weight_bytes(3) == weight_bytes(1)


@pytest.mark.parametrize("mode", [{"fast_math": True}, {"precision": "float16"}], ids=str)
def test_a_formula_takes_narrow_tensors(mode):
    def build(g, x):
        y = g.conv2d(x, W)
        return g.conv2d(g.maximum(y, 0.5) + g.minimum(y, 0.5) * X[0, :, :1, :1], W)

    model = model_of(build, X, **mode)
    assert len(steps(model)) == 3
    assert relative_error(model(X), model_of(build, X)(X)) < 1e-2


@pytest.mark.parametrize("parts", [2, 3, 4])
def test_a_formula_reads_the_slices_of_a_product_where_they_lie(parts):
    w = normal(RNG, 8 * parts, 8, 1, 1)

    def build(g, x):
        first, *others = g.split(g.conv2d(x, w), parts, axis=1)
        for part in others:
            first = g.relu(first) * part
        return first

    expected, *others = np.split(reference.conv(X, w), parts, axis=1)
    for part in others:
        expected = expected.clip(0) * part
    model = model_of(build, X)
    assert relative_error(model(X), expected) < 1e-6
    copied = [row.op == "slice" and row.kernel.startswith("copy") for row in model.explain()]
    assert any(copied) == (parts == 4)  # The operands could then lie in too many ways.


def test_shifted_windows_take_two_copies():
    """As Swin cuts them: one for the roll, and one to gather each window."""

    def windows(g, x):
        padded = g.pad(x, [(0, 0)] * 4)
        rolled = (g.concat if g is not np else np.concatenate)([padded[:, 1:], padded[:, :1]], 1)
        cut = g.transpose(g.reshape(rolled, (1, 2, 3, 2, 3, 8)), (0, 1, 3, 2, 4, 5))
        return g.reshape(g.reshape(cut, (4, 3, 3, 8)), (4, 9, 8))

    x = normal(RNG, 1, 6, 6, 8)
    model = model_of(lambda g, x: g.relu(windows(g, g.relu(x))), x)
    np.testing.assert_array_equal(model(x), windows(np, np.maximum(x, 0)))
    copies = [row.op for row in model.explain() if row.kernel.startswith("copy")]
    assert copies == ["concat", "relayout"]
