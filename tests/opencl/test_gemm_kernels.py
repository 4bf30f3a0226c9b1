"""Every GEMM kernel against float64, through `ops.gemm` and on exact integers."""

import numpy as np
import pyopencl.array as cla
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import tilework as tw
from tests.support import reference
from tests.support.harness import assert_sum, matrix_rows, model_of, normal, run, seeds, sizes
from tests.support.reference import wide
from tilework.backends.opencl import choice, configs, gemm
from tilework.backends.opencl.cost import costs_for
from tilework.backends.opencl.gemm import Method
from tilework.backends.opencl.output import Output
from tilework.backends.opencl.problem import Problem
from tilework.backends.opencl.stream import Recording, Stream, new_queue
from tilework.backends.opencl.trial import Trial
from tilework.graph.dtypes import BFLOAT16, FLOAT16, FLOAT32

pytestmark = pytest.mark.opencl

# Between them: every block size, and each side plain, interleaved and transposed.
CONFIGS = [
    ("native", "float32", dict(m0=1, n0=2, k0=16)),
    ("native", "float16", dict(m0=5, n0=3, k0=3, group_m=3, group_n=5)),
    ("reshaped", "float32", dict(m0=6, n0=8, k0=2, v0=3, h0=2, interleave_lhs=True)),
    ("reshaped", "float16", dict(m0=3, n0=4, k0=3, v0=2, h0=4, interleave_rhs=True)),
    ("reshaped", "float32", dict(m0=2, n0=3, k0=8, v0=2, h0=3, transpose_rhs=True)),
    ("reshaped_only_rhs", "float32", dict(m0=7, n0=16, k0=2, h0=2, interleave_rhs=True)),
    ("reshaped_only_rhs", "float16", dict(m0=4, n0=2, k0=4, h0=5, transpose_rhs=True)),
    ("tiled", "float32", dict(tile_m=32, tile_n=32, m0=4, n0=4, k0=16)),
    ("tiled", "float16", dict(tile_m=64, tile_n=128, m0=8, n0=8, k0=8)),
    ("few_rows", "float16", dict(tile_m=8, tile_n=32)),
    ("mma", "float16", dict(tile_m=64, tile_n=128, m0=32, n0=64, stages=3)),
    ("mma", "bfloat16", dict(tile_m=16, tile_n=64, m0=16, n0=32, stages=4)),
    ("wgmma", "float16", dict(tile_m=128, tile_n=256, stages=4, tensor_map=False)),
    ("wgmma", "bfloat16", dict(tile_m=64, tile_n=64, stages=2, tensor_map=False)),
    ("wgmma", "float16", dict(tile_m=128, tile_n=256, stages=4, tensor_map=True)),
    ("wgmma", "bfloat16", dict(tile_m=64, tile_n=64, stages=2, tensor_map=True)),
    ("wgmma", "bfloat16", dict(tile_m=192, tile_n=192, stages=4, tensor_map=True)),
    ("wgmma", "float16", dict(tile_m=128, tile_n=128, stages=4, tensor_map=True, ping_pong=True)),
    ("wgmma", "bfloat16", dict(tile_m=64, tile_n=192, stages=3, tensor_map=False, ping_pong=True)),
]
ON_TENSOR_CORES = [entry for entry in CONFIGS if configs.KERNELS[entry[0]].on_tensor_cores]
each_config = pytest.mark.parametrize(("kernel", "dtype", "config"), CONFIGS, ids=str)


def skip_unless_it_runs(device, config):
    if reason := config.refusal(device):
        pytest.skip(reason)


@each_config
@settings(max_examples=4 * settings().max_examples)
@given(
    batches=st.integers(1, 2),
    m=sizes(211),
    k=sizes(211),
    n=sizes(257).map(lambda n: n | 1),
    full_c=st.booleans(),
    seed=seeds,
)
@example(batches=1, m=10, k=64, n=501, full_c=False, seed=0)
def test_any_size(device, kernel, dtype, config, batches, m, k, n, full_c, seed):
    """An odd N keeps to one program, whose stores are scalar."""
    skip_unless_it_runs(device, configs.KERNELS[kernel](**config))
    rng, given_type = np.random.default_rng(seed), "float16" if dtype == "float16" else "float32"
    m = min(m, 19) if kernel == "few_rows" else m
    shapes = (batches, m, k), (batches, k, n), (m, n) if full_c else (n,)
    a, b, c = (normal(rng, *shape, dtype=given_type) for shape in shapes)
    options = {"kernel": kernel, "config": config, "fast_math": dtype == "bfloat16"}
    got = tw.ops.gemm(a, b, c, 0.25, 0.35, activation="leaky_relu", **options)
    a, b = wide(a.astype(dtype)), wide(b.astype(dtype))
    expected = reference.ACTIVATIONS["leaky_relu"](0.25 * a @ b + 0.35 * wide(c))
    assert got.dtype == given_type
    assert_sum(got, expected, abs(a) @ abs(b) + abs(wide(c)), k)


@each_config
def test_vector_stores_windows_and_splits(device, kernel, dtype, config):
    config, dtype = configs.KERNELS[kernel](**config), np.dtype(dtype)
    skip_unless_it_runs(device, config)
    problem = Problem(2, 35, 48, 72, dtype, dtype, taps=3 * config.takes_windows)
    assert Trial(Stream(device), problem).is_right(Method(config, dtype, max(config.splits[:3])))


@pytest.mark.parametrize(("kernel", "dtype", "config"), ON_TENSOR_CORES, ids=str)
@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[:, :, :70],
        lambda x: x[:1, :, ::2, 8:],
        lambda x: x[:, :1],
        lambda x: x.transpose((0, 2, 1, 3))[:, :3],
    ],
    ids=["planes", "outer broadcast", "inner broadcast", "batches within rows"],
)
@pytest.mark.parametrize("b_batches", [(), (2, 3)], ids=str)
def test_tensor_cores_read_views_of_a(device, kernel, dtype, config, view, b_batches):
    skip_unless_it_runs(device, configs.KERNELS[kernel](**config))
    rng, queue = np.random.default_rng(0), new_queue(device)
    whole = rng.integers(-2, 3, (2, 3, 150, 80)).astype(dtype)
    a = view(cla.to_device(queue, whole.view(np.uint16)).view(whole.dtype))
    b = rng.integers(-1, 2, (*b_batches, a.shape[-1], 40)).astype(dtype)
    on_device = cla.to_device(queue, b.view(np.uint16)).view(b.dtype)
    got = tw.ops.gemm(a, on_device, kernel=kernel, config=config).view(np.uint16).get()
    np.testing.assert_array_equal(wide(got.view(dtype)), wide(view(whole)) @ wide(b))


@pytest.mark.parametrize(("kernel", "dtype", "config"), ON_TENSOR_CORES, ids=str)
@pytest.mark.parametrize("columns", [200, 199])
def test_many_tiles_with_a_residual(device, kernel, dtype, config, columns):
    config, dtype = configs.KERNELS[kernel](**config), np.dtype(dtype)
    skip_unless_it_runs(device, config)
    rng, stream, method = np.random.default_rng(0), Stream(device), Method(config, dtype)
    shapes = (30000, 72), (72, columns), (30000, columns)
    a, b, c = (rng.integers(-2, 3, shape).astype(FLOAT32) for shape in shapes)
    c[7, 9], c[-1, -1] = np.nan, np.inf
    recording, out = Recording(stream), stream.allocate(FLOAT32, c.shape)
    packed = gemm.prepare_rhs(recording, method, stream.upload(b))
    output = Output(out, stream.upload(c.astype(dtype)), beta=-0.5)
    gemm.matmul(recording, method, stream.upload(a), packed, output)
    recording.replay()
    np.testing.assert_array_equal(stream.read(out.slot, FLOAT32, c.size), (a @ b - c / 2).ravel())


def test_all_defaults_of_this_device(device):
    """With more tiles than resident work-groups, if the device is a GPU."""
    rows = 37 if device.kind == "cpu" else 5000
    for dtype in (FLOAT32, FLOAT16)[: 1 + choice.Chooser(device).has_tensor_cores]:
        trial = Trial(Stream(device), problem := Problem(1, rows, 1152, 200, dtype, dtype))
        for entry in costs_for(device.kind, device.units).entries:
            wanted = entry.config.on_tensor_cores == (dtype == FLOAT16)
            if wanted and not entry.config.refusal(device):
                assert trial.is_right(Method(entry.config, dtype)), (entry.config, problem)


@pytest.mark.parametrize("kind", ["cpu", "gpu", "desktop_gpu"])
def test_the_defaults_serve_every_kind_of_product(kind):
    costs = costs_for(kind, 8)
    automatic = [e.config for e in costs.entries if e.config.name in costs.automatic]
    assert any(config.takes_windows and not config.on_tensor_cores for config in automatic)
    assert {"native", "reshaped", "reshaped_only_rhs"} <= {e.config.name for e in costs.entries}
    assert ("tiled" in costs.automatic) == (kind == "desktop_gpu")


@pytest.mark.parametrize(
    ("kernel", "config", "message"),
    [
        ("fastest", None, "unknown kernel 'fastest'"),
        (None, {"m0": 4}, "expected a kernel"),
        ("native", [4], "mapping"),
        ("native", {"m0": 9}, "m0 1 to 8, got 9"),
        ("native", {"n0": 5}, r"n0 in \(2, 3, 4, 8, 16\), got 5"),
        ("native", {"k0": "4;"}, "k0"),
        ("native", {"h0": 2}, "unknown setting 'h0'"),
        ("native", {"group_m": 1024, "group_n": 1024}, "work-group"),
        ("reshaped", {"m0": 1}, "m0 2 to 8"),
        ("reshaped", {"transpose_lhs": True, "transpose_rhs": True}, "exactly one"),
        ("reshaped_only_rhs", {"interleave_rhs": 2}, "interleave_rhs"),
        ("tiled", {"tile_m": 16, "m0": 16}, "at least 4 blocks"),
        ("wgmma", None, "Hopper|float16"),
    ],
)
def test_illegal_configurations(kernel, config, message):
    a = np.ones((4, 4), np.float32)
    with pytest.raises((tw.InputError, tw.UnsupportedError), match=message):
        tw.ops.gemm(a, a, kernel=kernel, config=config)


@pytest.mark.parametrize("options", [{}, {"precision": "float16"}, {"fast_math": True}], ids=str)
class TestKnownFaults:
    def test_beta_zero_ignores_nan(self, options):
        a, c = np.ones((7, 8), np.float32), np.full((7, 16), np.nan, np.float32)
        got = run(lambda g, x, z: g.gemm(x, np.ones((8, 16)), z, beta=0), a, c, **options)
        np.testing.assert_array_equal(got, np.full((7, 16), 8))

    def test_a_column_broadcasts_along_odd_rows(self, options):
        a, c = np.ones((7, 8), np.float32), np.arange(7, dtype=np.float32)[:, None]
        got = run(lambda g, x, z: g.gemm(x, np.ones((8, 5)), z), a, c, **options)
        np.testing.assert_array_equal(got, np.tile(8 + c, 5))

    def test_the_activation_waits_for_the_whole_sum(self, options):
        a = np.ones((13, 4096), np.float32)
        b = np.repeat([-1, 1], 2048)[:, None] * np.array([1, -1] * 8)
        got = run(lambda g, x: g.gemm(x, b, activation="relu"), a, **options)
        np.testing.assert_array_equal(got, np.zeros((13, 16)))

    def test_an_empty_depth_gives_the_bias(self, options):
        a, b, bias = np.ones((16, 0), np.float32), np.ones((0, 16), np.float32), np.arange(16)
        for build in (lambda g, x, y: g.gemm(x, y, bias), lambda g, x, y: g.gemm(x, b, bias)):
            np.testing.assert_array_equal(run(build, a, b, **options), np.tile(bias, (16, 1)))

    def test_long_sums_are_kept_in_fp32(self, options):
        a = np.ones((1024, 1024), np.float32)
        np.testing.assert_array_equal(run(lambda g, x: x @ a, a, **options), 1024 * a)


def test_bf16_rounds_to_nearest_and_keeps_nan_and_finite_values():
    b = np.array([[0.269140877, 0, -3.4028235e38]], np.float32)
    b.view(np.uint32)[0, 1] = 0x7F800001
    [got] = tw.ops.gemm(np.ones((1, 1), np.float32), b, fast_math=True, kernel="reshaped_only_rhs")
    assert got[0] == 0.26953125
    assert np.isnan(got[1])
    assert -np.inf < got[2] < -3e38


def test_tensor_cores_serve_only_after_their_self_check(device, monkeypatch):
    if not choice.Chooser(device).has_tensor_cores:
        pytest.skip("the device has no tensor cores")
    a = np.ones((512, 512), np.float16)
    assert "mma" in matrix_rows(model_of(lambda g, x: x @ a, a))[0].kernel
    fast = model_of(lambda g, x: x @ np.ones((512, 4096)), a.astype(FLOAT32), fast_math=True)
    assert matrix_rows(fast)[0].precision == BFLOAT16.name

    monkeypatch.setattr(Trial, "is_right", lambda *_: False)
    monkeypatch.setattr(choice, "_works", choice._works.__wrapped__)
    with pytest.warns(RuntimeWarning, match="self-check gave a wrong result"):
        model = model_of(lambda g, x: x @ a, a)
    assert "mma" not in matrix_rows(model)[0].kernel
    np.testing.assert_array_equal(model(a), 512 * a)
