"""Integer products and quantised storage, against exact arithmetic."""

import pickle

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import tilework as tw
from tests.support import reference
from tests.support.harness import at_page_end, matrix_rows, model_of, run, seeds, sizes
from tilework.backends.cpu.factory import CpuBackend
from tilework.backends.cpu.machine import Machine
from tilework.graph import nodes
from tilework.graph.builder import core_of

byte_types = st.sampled_from(["uint8", "int8"])


def any_bytes(rng, dtype, *shape):
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def weights_for(kernel, rng, *shape):
    """Centred weights fit int8 only if their zero point is the middle of their type."""
    dtype = rng.choice(["uint8", "int8"])
    zero_point = 128 * (dtype == "uint8")
    if kernel.weight_type.itemsize == 2:
        zero_point += int(rng.choice([-128, -1, 127]))
    return any_bytes(rng, dtype, *shape), zero_point


def integer_product(g, op, a, b, a_zero, b_zero):
    b = b if isinstance(b, tw.Tensor) else g.constant(b, dtype=b.dtype)
    return core_of(g).add_op(nodes.IntegerProduct(op), [a, b, a_zero, b_zero])


@given(
    m=sizes(37), k=sizes(257), n=sizes(129), dtype=byte_types, constant=st.booleans(), seed=seeds
)
@example(m=1, k=67, n=801, dtype="uint8", constant=True, seed=0)
@example(m=14, k=9001, n=17, dtype="int8", constant=False, seed=0)
@example(m=3, k=0, n=5, dtype="int8", constant=True, seed=0)
def test_sums_are_exact(integer_kernel, m, k, n, dtype, constant, seed):
    rng = np.random.default_rng(seed)
    a, a_zero = any_bytes(rng, dtype, 2, m, k), np.array(any_bytes(rng, dtype), np.float32)
    b, b_zero = weights_for(integer_kernel, rng, *(2,) * (seed % 2), k, n)

    def build(g, x, fed, zero):
        return integer_product(g, nodes.MatMul(), x, b if constant else fed, zero, b_zero)

    model = model_of(build, a, b, a_zero)
    assert matrix_rows(model)[0].kernel == f"gemm {integer_kernel}"
    expected = (a.astype(np.int32) - int(a_zero)) @ (b.astype(np.int32) - b_zero)
    np.testing.assert_array_equal(model(*map(at_page_end, (a, b, a_zero))), expected, strict=True)


@pytest.mark.parametrize("rows", [1, 64])
@pytest.mark.parametrize(
    ("a", "b", "expected"), [(255, 127, 64770), (255, -128, -65280), (0, -128, 0)]
)
def test_nothing_saturates(isa, rows, a, b, expected):
    x, w = np.full((rows, 2), a, np.uint8), np.full((2, 1), b, np.int8)
    assert set(run(lambda g, x: integer_product(g, nodes.MatMul(), x, w, 0, 0), x).flat) == {
        expected
    }


def test_bytes_are_multiplied_as_they_are_unless_many_pairs_are_heavy(isa):
    x, rng = np.full((7, 64), 255, np.uint8), np.random.default_rng(0)
    light = rng.integers(-64, 65, (64, 40), np.int8)
    light[:4, :32:8] = [[64, -64, 65, -128], [64, -64, 64, -1], [127, 0, 0, 0], [-128, 0, 0, 0]]
    for w in (light, any_bytes(rng, "int8", 64, 40)):
        model = model_of(lambda g, x, w=w: integer_product(g, nodes.MatMul(), x, w, 1, 0), x)
        np.testing.assert_array_equal(model(x), (x.astype(np.int32) - 1) @ w)
        has_quads = isa in ("avx2", "avx512")
        assert ("quads" in matrix_rows(model)[0].kernel) == (has_quads and w is light)


@given(m=sizes(37), k=st.integers(2, 300), pair=st.sampled_from([127, 128, 255]), seed=seeds)
@example(m=14, k=9001, pair=255, seed=0)
def test_a_lone_heavy_pair_of_inputs_is_found(isa, m, k, pair, seed):
    rng = np.random.default_rng(seed)
    x, w = rng.integers(0, 128, (m, k), np.uint8), rng.choice(np.int8([-128, 127]), (k, 70))
    first = rng.choice([0, rng.integers(k // 2), k // 2 - 1]) * 2
    x[rng.integers(m), first : first + 2] = pair, 128 + rng.integers(128)
    got = run(lambda g, x: integer_product(g, nodes.MatMul(), x, w, 0, 0), at_page_end(x))
    np.testing.assert_array_equal(got, x.astype(np.int32) @ w)


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("is_returned", [False, True])
def test_inner_bytes_take_the_sign_that_is_multiplied(isa, dtype, is_returned):
    rng, g = np.random.default_rng(0), tw.Graph()
    x, w = rng.integers(-600, 600, (9, 40)).astype(np.float32), any_bytes(rng, "int8", 40, 5)
    q = g.quantize(g.input("x", x.shape), 2.0, 3, dtype)
    g.output("y", g.dequantize(q, 2.0, 3) @ g.constant(w, quantization=tw.Quantization(1.0)))
    if is_returned:
        g.output("q", q)
    model, limits = tw.compile(g), np.iinfo(dtype)
    got, expected = model.run({"x": x}), np.clip(np.round(x / 2) + 3, limits.min, limits.max)
    np.testing.assert_array_equal(got["y"], (expected - 3) * 2 @ w)
    wanted = None if is_returned else CpuBackend(1).multiplied_bytes
    assert model.explain()[0].storage == (dtype if wanted is None else wanted.name)


def requantized(real, how, dtype):
    limits = np.iinfo(dtype)
    return np.clip(real / np.float32(how.scale) + how.zero_point, limits.min, limits.max)


def assert_nearest(got, real, how, dtype):
    """Only a value that all but ties may round the other way."""
    assert (got.shape, got.dtype) == (real.shape, dtype)
    assert np.abs(got - requantized(real, how, dtype)).max() < 0.501


def quantized_input(g, name, rng, dtype, *shape):
    how = tw.Quantization(rng.uniform(0.01, 0.05), any_bytes(rng, dtype))
    integers = any_bytes(rng, dtype, *shape)
    real = (integers.astype(float) - how.zero_point) * how.scale
    return g.input(name, shape, dtype, quantization=how), at_page_end(integers), real


@given(
    depth=sizes(33),
    outputs=sizes(33),
    groups=st.sampled_from([1, 1, 2, "depthwise"]),
    kernel=st.sampled_from([(1, 1), (3, 3), (2, 5)]),
    stride=st.integers(1, 2),
    activation=st.sampled_from(["identity", "relu", "bounded_relu", "hard_swish"]),
    method=st.sampled_from(["gemm", "direct"]),
    dtype=byte_types,
    seed=seeds,
)
def test_convolution(
    integer_kernel, depth, outputs, groups, kernel, stride, activation, method, dtype, seed
):
    rng, g = np.random.default_rng(seed), tw.Graph()
    if groups == "depthwise":
        depth, outputs, groups = 1, 1, outputs
    order = (0, 2, 3, 1) if seed % 2 else (0, 1, 2, 3)  # In memory.
    shape, back = np.take([2, depth * groups, 6, 9], order).tolist(), np.argsort(order).tolist()
    x, integers, real = quantized_input(g, "x", rng, dtype, *shape)
    how, x, real = x.quantization, g.transpose(x, back), real.transpose(back)
    w, w_zero = weights_for(integer_kernel, rng, outputs * groups, depth, *kernel)
    scales = (rng.uniform(0.2, 1, len(w)) / 100 / w[0].size ** 0.5).astype(np.float32)
    bias, out = (
        rng.integers(-9999, 9999, len(w), np.int32),
        tw.Quantization(0.04, any_bytes(rng, dtype)),
    )
    filters = g.constant(w, quantization=tw.Quantization(scales, w_zero))
    with g.hints(conv_method=method):
        y = g.conv2d(x, filters, bias, stride, ((1, 0), (2, 1)), groups=groups)
    y = g.quantize(g.activation(y, activation), out.scale, out.zero_point, dtype)
    g.output("y", g.transpose(y, order))

    model = tw.compile(g)
    [row] = [row for row in model.explain() if row.nodes and row.kernel != "view"]
    assert (row.precision[:3], row.storage) == ("int", dtype)
    sums = reference.conv(
        real, w.astype(float) - w_zero, (stride,) * 2, ((1, 0), (2, 1)), groups=groups
    )
    expected = (sums + (bias * how.scale)[:, None, None]) * scales[:, None, None]
    assert_nearest(
        model(integers).transpose(back), reference.ACTIVATIONS[activation](expected), out, dtype
    )


def exact_convolution(method, x, zero_point, w, **window):
    """With scales of 1, against whole numbers. Gives the model too."""
    g, rank = tw.Graph(), x.ndim
    last, back = (0, *range(2, rank), 1), (0, rank - 1, *range(1, rank - 1))
    fed = at_page_end(np.ascontiguousarray(x.transpose(last)))
    image = g.input("x", fed.shape, x.dtype, quantization=tw.Quantization(1.0, zero_point))
    filters = g.constant(w, quantization=tw.Quantization(1.0))
    with g.hints(conv_method=method):
        convolve = g.conv2d if rank == 4 else g.conv3d
        g.output("y", convolve(g.dequantize(g.transpose(image, back)), filters, **window))
    model = tw.compile(g)
    expected = reference.conv(
        x.astype(float) - zero_point, w, **{"dilation": (1,) * (rank - 2)} | window
    )
    np.testing.assert_array_equal(model(fed), expected.astype(np.float32), strict=True)
    return model, fed


margins = st.tuples(st.integers(0, 5), st.integers(0, 5))


@given(
    channels=sizes(75),
    kernel=st.sampled_from([(3, 3), (5, 5), (1, 3), (4, 5), (5, 3)]),
    stride=st.tuples(st.integers(1, 3), st.integers(1, 2)),
    dilation=st.integers(1, 2),
    padding=st.tuples(margins, margins),
    width=st.integers(5, 70),
    dtype=byte_types,
    seed=seeds,
)
def test_depthwise_sums_are_exact(
    isa, channels, kernel, stride, dilation, padding, width, dtype, seed
):
    rng = np.random.default_rng(seed)
    x, w = (
        any_bytes(rng, dtype, 2, channels, 9, width),
        any_bytes(rng, "int8", channels, 1, *kernel),
    )
    window = {"stride": stride, "padding": padding, "dilation": (dilation, 1), "groups": channels}
    model, _ = exact_convolution("direct", x, int(any_bytes(rng, dtype)), w, **window)
    native = Machine(1).cpu.on_bytes
    is_served = bool(native) and native.a_type.name == dtype and kernel != (5, 3)
    assert ("in bytes" in matrix_rows(model)[0].kernel) == is_served


@given(
    quads=st.integers(1, 5),
    outputs=st.sampled_from([1, 3, 4, 8, 16, 32, 40]),
    groups=st.integers(1, 9),
    kernel=st.sampled_from([(3, 3), (5, 5), (1, 7), (2, 2)]),
    stride=st.tuples(st.integers(1, 2), st.integers(1, 3)),
    padding=st.tuples(margins, margins),
    dtype=byte_types,
    seed=seeds,
)
def test_grouped_sums_are_exact(isa, quads, outputs, groups, kernel, stride, padding, dtype, seed):
    rng = np.random.default_rng(seed)
    x = any_bytes(rng, dtype, 2, 4 * quads * groups, 7, 19)
    w = any_bytes(rng, "int8", outputs * groups, 4 * quads, *kernel)
    window = {"stride": stride, "padding": padding, "groups": groups}
    model, _ = exact_convolution("direct", x, int(any_bytes(rng, dtype)), w, **window)
    native = Machine(1).cpu.on_bytes
    is_served = bool(native) and native.a_type.name == dtype
    assert ("in bytes" in matrix_rows(model)[0].kernel) == is_served


@given(count=sizes(300), dtype=byte_types, seed=seeds)
def test_a_table_of_bytes(isa, count, dtype, seed):
    rng = np.random.default_rng(seed)
    x, table = any_bytes(rng, dtype, 3, count), any_bytes(rng, dtype, 256)

    def build(g, x):
        return core_of(g).add_op(nodes.LookUp("any"), [x, g.constant(table, dtype=table.dtype)])

    np.testing.assert_array_equal(run(build, at_page_end(x)), table[x.view(np.uint8)], strict=True)


@given(
    depth=st.integers(32, 75),
    outputs=sizes(75),
    sides=st.tuples(st.integers(3, 13), st.integers(3, 30)),
    slices=st.sampled_from([(), (), (3,)]),
    padding=margins,
    groups=st.integers(1, 2),
    gap=st.sampled_from([1, 1, 3]),
    dtype=byte_types,
    seed=seeds,
)
def test_winograd_on_bytes_is_exact(
    isa, depth, outputs, sides, slices, padding, groups, gap, dtype, seed
):
    rng, depth = np.random.default_rng(seed), depth - depth % 2 * len(slices)
    x = any_bytes(rng, dtype, 2, groups * depth, *slices, sides[0], sides[1] + 2 * (gap - 1))
    w = any_bytes(rng, "int8", groups * (outputs + 16 * (groups - 1)), depth, *slices, 3, 3)
    ones = (1,) * (x.ndim - 2)
    window = {
        "stride": ones,
        "padding": (padding,) * len(ones),
        "dilation": (*ones[1:], gap),
        "groups": groups,
    }
    model, fed = exact_convolution("winograd", x, int(any_bytes(rng, dtype)), w, **window)
    assert "winograd" in matrix_rows(model)[0].kernel
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model))(fed), model(fed))


@pytest.mark.parametrize("zero_point", [0, 255])
def test_winograd_on_bytes_takes_the_largest_transforms_and_sums(isa, zero_point):
    signs = np.outer(*2 * [[1, 1, -1, -1, 1, 1]])  # Of the input transform's heaviest rows.
    x = np.stack([np.where(signs > 0, 255, 0), np.full((6, 6), 255 - zero_point)]).astype(np.uint8)
    w = np.int8([-128, 127]).reshape(2, 1, 1, 1) * np.ones((115, 3, 3), np.int8)
    window = {"stride": (1, 1), "padding": ((0, 0), (0, 0))}
    for depth, is_exact in ((114, True), (115, False)):
        image = x[:, None].repeat(depth, 1)
        model, _ = exact_convolution("winograd", image, zero_point, w[:, :depth], **window)
        assert ("winograd" in matrix_rows(model)[0].kernel) == is_exact


@given(
    outputs=sizes(129),
    layer=st.sampled_from(["1x1", "depthwise", "winograd"]),
    activation=st.sampled_from(["identity", "relu", "hard_swish"]),
    dtypes=st.tuples(byte_types, st.sampled_from(["uint8", "int8", "float32"])),
    seed=seeds,
)
@example(outputs=64, layer="1x1", activation="relu", dtypes=("uint8", "uint8"), seed=0)
@example(outputs=64, layer="winograd", activation="relu", dtypes=("uint8", "uint8"), seed=0)
@example(outputs=64, layer="1x1", activation="identity", dtypes=("int8", "int8"), seed=0)
def test_a_fused_shortcut_changes_no_bit(integer_kernel, outputs, layer, activation, dtypes, seed):
    rng, g = np.random.default_rng(seed), tw.Graph()
    depth, groups, side = {"1x1": (20, 1, 1), "depthwise": (1, outputs, 3), "winograd": (32, 1, 3)}[
        layer
    ]
    x, integers, _ = quantized_input(g, "x", rng, dtypes[0], 1, depth * groups, 5, 7)
    if dtypes[1] == "float32":
        z, shortcut = g.input("z", (1, outputs, 5, 7)), rng.standard_normal((1, outputs, 5, 7), "f")
    else:
        z, shortcut, _ = quantized_input(g, "z", rng, dtypes[1], 1, outputs, 5, 7)
        z = g.dequantize(z)
    w, w_zero = weights_for(integer_kernel, rng, outputs, depth, side, side)
    filters = g.constant(w, quantization=tw.Quantization(0.002, w_zero))
    is_served = layer == "winograd" and integer_kernel.weight_type.itemsize == 1
    with g.hints(conv_method="winograd" if is_served else "auto"):
        y = g.conv2d(x, filters, padding=side // 2, groups=groups)
    rounded = g.quantize(y, 0.03, any_bytes(rng, dtypes[0]), dtypes[0])
    total = g.activation(g.dequantize(rounded) + z, activation)
    g.output("y", g.quantize(total, 0.05, any_bytes(rng, dtypes[0]), dtypes[0]))

    fused, apart = tw.compile(g), tw.compile(g, outputs=["y", rounded])
    assert ["residual" in matrix_rows(m)[0].op for m in (fused, apart)] == [True, False]
    np.testing.assert_array_equal(fused(integers, shortcut), apart(integers, shortcut)[0])


@given(m=sizes(19), k=sizes(65), n=sizes(129), dtype=byte_types, seed=seeds)
def test_fully_connected_with_a_residual_and_a_multiplier_above_one(
    integer_kernel, m, k, n, dtype, seed
):
    rng, g = np.random.default_rng(seed), tw.Graph()
    (x, r), integers, (real, residual) = zip(
        *(quantized_input(g, name, rng, dtype, m, size) for name, size in (("x", k), ("r", n))),
        strict=True,
    )
    w, w_zero = weights_for(integer_kernel, rng, n, k)
    y = g.fully_connected(x, g.constant(w, quantization=tw.Quantization(0.125, w_zero)))
    out = tw.Quantization(rng.choice([0.001, 5]), any_bytes(rng, dtype))
    g.output("y", g.add(y, r, quantization=out))
    expected = real @ (w.astype(float) - w_zero).T / 8 + residual
    got = tw.compile(g)(*integers)
    assert np.abs(got - requantized(expected, out, dtype)).max() < 0.6


LAYERS = {
    "add": (lambda g, a, b, **o: g.add(a, b, **o), np.add),
    "concat": (
        lambda g, a, b, **o: g.concat([a, b], 1, **o),
        lambda a, b: np.concatenate([a, b], 1),
    ),
    "pad": (
        lambda g, a, b, **o: g.pad(a, [(0, 0), (1, 2), (0, 0), (3, 0)], **o),
        lambda a, b: np.pad(a, [(0, 0), (1, 2), (0, 0), (3, 0)]),
    ),
    "avg_pool2d": (
        lambda g, a, b, **o: g.avg_pool2d(a, (1, 2), 1, (0, 1), **o),
        lambda a, b: sum(np.pad(a, [(0, 0)] * 3 + [(i, 1 - i)]) for i in (0, 1)) / 2,
    ),
    "reduce_mean": (
        lambda g, a, b, **o: g.global_avg_pool(a, **o),
        lambda a, b: a.mean((2, 3), keepdims=True),
    ),
}


@pytest.mark.parametrize("name", LAYERS)
@given(channels=sizes(37), width=sizes(37), dtype=byte_types, seed=seeds)
def test_layers_stay_in_bytes(isa, name, channels, width, dtype, seed):
    rng, g = np.random.default_rng(seed), tw.Graph()
    tensors, integers, reals = zip(
        *(quantized_input(g, x, rng, dtype, 2, channels, 3, width) for x in "ab"), strict=True
    )
    out = tw.Quantization(0.03, any_bytes(rng, dtype))
    g.output("y", LAYERS[name][0](g, *tensors, quantization=out))
    model = tw.compile(g)
    assert {row.storage for row in model.explain()} == {dtype}
    assert [row.op for row in model.explain() if row.nodes and row.kernel != "view"] == [name]
    assert_nearest(model(*integers), LAYERS[name][1](*reals), out, dtype)


@given(channels=sizes(150), width=st.integers(2, 8), dtype=byte_types, seed=seeds)
def test_a_max_pool_of_bytes_is_exact(isa, channels, width, dtype, seed):
    x = any_bytes(np.random.default_rng(seed), dtype, 1, channels, 2, width)
    g = tw.Graph()
    g.output(
        "y", g.max_pool2d(g.input("x", x.shape, dtype, quantization=tw.Quantization(0.3, 7)), 2)
    )
    expected = x[..., : width // 2 * 2].reshape(1, channels, 2, -1, 2).max((2, 4))[:, :, None]
    np.testing.assert_array_equal(tw.compile(g)(x), expected, strict=True)


@pytest.mark.parametrize("zero_point", [0, 1, -128, 127])
def test_quantizing_divides_and_rounds_before_it_adds_the_zero_point(isa, zero_point):
    scale = np.float32(0.3)
    x = np.r_[np.arange(-600, 601) / 2 * scale, np.inf, -np.inf, 1e30].astype(np.float32)
    expected = np.clip(np.rint(x / scale) + zero_point, -128, 127)
    np.testing.assert_array_equal(
        run(lambda g, x: g.quantize(x, scale, zero_point, "int8"), x), expected
    )


@given(size=st.sampled_from([1, 7, 65, 70001]), shift=st.sampled_from([-9, 0, 9]), seed=seeds)
def test_a_chosen_quantization_spans_the_values_and_zero(isa, size, shift, seed):
    x = np.random.default_rng(seed).standard_normal(size, np.float32) + shift
    scale, zero_point = run(lambda g, x: core_of(g).add_op(nodes.ChooseQuantization(), [x]), x)
    low = x.min(initial=0)
    assert scale == (x.max(initial=0) - low) / np.float32(255)
    assert zero_point == np.rint(-low / scale)
