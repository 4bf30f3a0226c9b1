import functools
import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support import harness
from tilework import backends
from tilework.backends.cpu import matrix
from tilework.backends.cpu.machine import ISAS, Machine

DEVICES = ("opencl", "gles")
# These bring only GEMM microkernels, and borrow the rest.
GEMM_ONLY = {"avx_vnni", "avx512_vnni", "amx", "neon_dot", "neon_fhm", "neon_i8mm"}
SUPPORTED = [name for name, isa in ISAS.items() if isa.supported]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    max_examples=40,
)
settings.register_profile("few", settings.get_profile("seeded"), max_examples=6)
settings.register_profile("fewest", settings.get_profile("seeded"), max_examples=2)
settings.register_profile("thorough", settings.get_profile("seeded"), max_examples=300)
settings.load_profile("seeded")

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# More threads than a small machine has cores, so that work is always split.
os.environ["TILEWORK_THREADS"] = "3"


def pytest_addoption(parser):
    parser.addoption("--expect-isas", help="the ISAs that this CPU must be found to run")
    parser.addoption("--isas", help="test only the kernels of these ISAs")
    parser.addoption("--every-case", action="store_true", help="of ONNX's, on a device too")


@pytest.hookimpl(trylast=True)
def pytest_configure(config):
    if config.getoption("hypothesis_seed"):  # It would lose to the seed that each test derives.
        settings.register_profile("given seed", settings(), derandomize=False)
        settings.load_profile("given seed")


def pytest_generate_tests(metafunc):
    option = metafunc.config.getoption("isas")
    isas = option.split(",") if option else SUPPORTED
    whole = [isa for isa in isas if isa not in GEMM_ONLY]
    if "isa" in metafunc.fixturenames:
        metafunc.parametrize("isa", isas, indirect=True)
    if "backend" in metafunc.fixturenames:
        opencl = pytest.param("opencl", marks=pytest.mark.opencl)
        metafunc.parametrize("backend", [*whole, opencl], indirect=True)
    if "convolver" in metafunc.fixturenames:
        devices = [pytest.param(name, marks=getattr(pytest.mark, name)) for name in DEVICES]
        metafunc.parametrize("convolver", [*whole, *devices], indirect=True)
    rows = [(isa, kernel.name) for isa in isas for kernel in ISAS[isa].gemm_kernels]
    rows = [row for row in rows if row[1] != "fp32 dots"]  # It serves only some convolutions.
    for fixture, on_integers in (("microkernel", False), ("integer_kernel", True)):
        if fixture in metafunc.fixturenames:
            own = [row for row in rows if row[1].startswith("int") == on_integers]
            metafunc.parametrize(fixture, own, indirect=True, ids="-".join)


def pytest_runtest_setup(item):
    for device in DEVICES:
        if item.get_closest_marker(device) and (fault := device_faults().get(device)):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(fault)


@functools.cache
def device_faults():
    return backends.devices()[1]


@pytest.fixture(autouse=True)
def tuning_file(tmp_path, monkeypatch):
    """No test sees the user's own."""
    path = tmp_path / "tunings" / "tuning.json"
    monkeypatch.setenv("TILEWORK_TUNING_FILE", str(path))
    return path


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    """Nor the user's cache."""
    monkeypatch.setenv("TILEWORK_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("TILEWORK_CACHE_LIMIT", raising=False)
    return tmp_path / "cache"


@pytest.fixture
def backend(request, monkeypatch):
    """Each ISA that this CPU runs and that has vector kernels of its own, and OpenCL."""
    return choose(request.param, monkeypatch)


@pytest.fixture
def convolver(request, monkeypatch):
    """Those, and OpenGL ES."""
    return choose(request.param, monkeypatch)


def choose(backend, monkeypatch):
    if backend in DEVICES:
        monkeypatch.setitem(harness.COMPILE_OPTIONS, "target", backend)
    else:
        monkeypatch.setenv("TILEWORK_ISA", backend)
    return backend


@pytest.fixture
def isa(request, monkeypatch):
    """Each ISA that this CPU runs."""
    monkeypatch.setenv("TILEWORK_ISA", request.param)
    return request.param


@pytest.fixture
def integer_kernel(request, monkeypatch):
    """Each integer row of the GEMM kernel table. The operands decide between an ISA's two."""
    isa, name = request.param
    monkeypatch.setenv("TILEWORK_ISA", isa)
    monkeypatch.setattr(matrix, "_seldom_saturates", lambda _: name.endswith("quads"))
    monkeypatch.setattr(matrix, "_MOST_WIDENED_WEIGHTS", -1)
    return Machine(1).microkernels[name]


@pytest.fixture
def microkernel(request, monkeypatch):
    """Each float row of the GEMM kernel table, as the only one that factories can choose."""
    isa, name = request.param
    monkeypatch.setenv("TILEWORK_ISA", isa)
    kernel, construct = Machine(1).microkernels[name], Machine.__init__

    def restricted(machine, threads):
        construct(machine, threads)
        machine.microkernels, machine.dots_kernel = {name: kernel}, None

    monkeypatch.setattr(Machine, "__init__", restricted)
    monkeypatch.setattr(matrix, "_holds_input", lambda *_: True)
    return kernel
