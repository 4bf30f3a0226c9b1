"""Drivers unlike the one at hand. Stand-ins give their answers."""

from types import SimpleNamespace

import numpy as np
import pyopencl as cl
import pytest

import tilework as tw
from tests.support.harness import normal, run
from tests.support.networks import relative_error
from tilework.backends.opencl import drivers, programs
from tilework.backends.opencl.device import Device

pytestmark = pytest.mark.opencl
RNG = np.random.default_rng(0)


class StandIn:
    name, driver_version, vendor = "Stand-in", "1.0", "ARM"
    version, opencl_c_version, profile = "OpenCL 3.0 v1.r32", "OpenCL C 1.2", "FULL_PROFILE"
    available = compiler_available = host_unified_memory = True
    type, local_mem_type = cl.device_type.GPU, cl.device_local_mem_type.GLOBAL
    single_fp_config = cl.device_fp_config.INF_NAN | cl.device_fp_config.ROUND_TO_NEAREST
    extensions, platform = "", SimpleNamespace(vendor="ARM")

    def __init__(self, **answers):
        vars(self).update(answers)


POCL = SimpleNamespace(vendor="The pocl project")
PIPS_POCL = {"platform": POCL, "driver_version": "3.0-rc2", "vendor": "AuthenticAMD"}
UNUSABLE = {
    "lacks OpenCL C 1.2": {"version": "OpenCL 1.1 Mesa", "opencl_c_version": "OpenCL C 1.1 "},
    "has no compiler": {"compiler_available": False},
    "lacks 64-bit integers": {"profile": "EMBEDDED_PROFILE"},
    "lacks infinity": {"single_fp_config": cl.device_fp_config.ROUND_TO_ZERO},
    "is a PoCL before 3.1": PIPS_POCL,
}


@pytest.fixture
def install(monkeypatch):
    def install(*devices):
        platform = SimpleNamespace(version="OpenCL 3.0", get_devices=lambda: devices)
        monkeypatch.setattr(cl, "get_platforms", lambda: [platform])

    monkeypatch.setattr(drivers, "_devices", drivers._devices.__wrapped__)
    monkeypatch.setattr(drivers, "_host_has_avx512", lambda: True)
    return install


@pytest.mark.parametrize("reason", UNUSABLE)
def test_a_device_that_cannot_serve_is_passed_over_or_refused_by_name(device, install, reason):
    gpu = StandIn(**UNUSABLE[reason])
    install(gpu, device.handle)
    assert drivers.usable_devices() == [device.handle]
    install(gpu)
    with pytest.raises(tw.DeviceError, match=f"Stand-in, driver .* {reason}.*pocl-opencl-icd$"):
        run(lambda g, x: g.relu(x), np.ones(1, np.float32))
    with pytest.raises(tw.DeviceError, match=reason):  # As for arrays of the user's own context.
        Device(None, gpu)


def test_devices_that_only_resemble_those_are_used(install, monkeypatch):
    devices = [
        StandIn(profile="EMBEDDED_PROFILE", extensions="cles_khr_int64"),
        StandIn(**PIPS_POCL | {"driver_version": "3.1+debian"}),
        StandIn(**PIPS_POCL | {"vendor": "GenuineIntel"}),
    ]
    install(*devices)
    assert drivers.usable_devices() == devices
    monkeypatch.setattr(drivers, "_host_has_avx512", lambda: False)
    assert drivers.refusal(StandIn(**PIPS_POCL)) is None


def test_only_nvidias_own_driver_gets_ptx():
    hopper = {"compute_capability_major_nv": 9, "compute_capability_minor_nv": 0}
    gpu = StandIn(extensions="cl_nv_device_attribute_query", platform=POCL, **hopper)
    assert drivers.compute_capability(gpu) == (0, 0)
    gpu.platform = SimpleNamespace(vendor="NVIDIA Corporation")
    assert drivers.compute_capability(gpu) == (9, 0)


@pytest.fixture
def unbuilt(device, monkeypatch):
    """The device's programs, none of which is built yet or kept afterwards."""
    monkeypatch.setattr(device.programs, "_known", {})
    return device.programs


def test_kernels_that_allow_smaller_groups_than_their_device(unbuilt, monkeypatch):
    monkeypatch.setattr(unbuilt, "largest_group", lambda *_: 6)
    x = normal(RNG, 1, 300)

    def build(g, x):
        return g.softmax(x), g.mean(x), g.layer_norm(x, np.ones(300), np.zeros(300))

    for got, expected in zip(run(build, x), run(build, x, target="cpu"), strict=True):
        np.testing.assert_allclose(got, expected, 1e-4, 1e-5)
    a, b, config = normal(RNG, 37, 8), normal(RNG, 8, 70), {"group_m": 2, "group_n": 8}
    assert relative_error(tw.ops.gemm(a, b, kernel="native", config=config), a @ b) < 1e-6
    with pytest.raises(tw.DeviceError, match=r"gemm_tiled\.cl in work-groups of at most 6"):
        tw.ops.gemm(a, b, kernel="tiled")


def test_exact_quotients_and_roots_where_the_device_rounds_them_wrongly(unbuilt, monkeypatch):
    def rough(name, source=programs._source):
        head, tail = source(name).split("#if CORRECTLY_ROUNDED")
        for exact, less in (("guess = x / y", 3), ("guess = sqrt(x)", 2)):
            assert exact in tail
            tail = tail.replace(exact, f"{exact} * (1 - {less} * 0x1p-24f)")
        return f"{head}#if CORRECTLY_ROUNDED{tail}"

    monkeypatch.setattr(programs, "_source", rough)
    monkeypatch.setattr(unbuilt, "_rounds_correctly", False)
    q, y = np.mgrid[1:65, 1:65].astype(np.float32)
    rows = np.repeat(q[:, :1], 41, 1)

    def build(g, x, y, squares, rows):
        return x / y, g.apply("sqrt", squares), g.mean(rows, 1, keepdims=True)

    quotients, roots, means = run(build, q * y, y, (q * y) ** 2, rows)
    np.testing.assert_array_equal(quotients, q)
    np.testing.assert_array_equal(roots, q * y)
    np.testing.assert_array_equal(means, q[:, :1])
    x, y = np.meshgrid(*[np.float32([0, -0.0, 2, -4, 2**100, np.inf, -np.inf, np.nan])] * 2)
    with np.errstate(all="ignore"):
        got, expected = run(lambda g, x, y: x / y, x, y), x / y
    np.testing.assert_array_equal(got, expected)
    np.testing.assert_array_equal(np.signbit(got[got == 0]), np.signbit(expected[got == 0]))


def test_denormals_are_kept_outside_matrix_products(device):
    if not device.handle.single_fp_config & cl.device_fp_config.DENORM:
        pytest.skip("the device always flushes them")
    x = np.full((3, 8), 1e-40, np.float32)
    logs, ones, sums = run(lambda g, x: (g.apply("log", x), x / x, g.reduce(x, "sum", 1)), x)
    np.testing.assert_allclose(logs, np.log(x.astype(float)), 1e-6)
    np.testing.assert_array_equal(ones, 1)
    np.testing.assert_array_equal(sums.ravel(), x.sum(1))
