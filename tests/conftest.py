import os

import pytest
from hypothesis import HealthCheck, settings

from tilework.backends.cpu import matrix
from tilework.backends.cpu.machine import ISAS, Machine

SUPPORTED = [name for name, isa in ISAS.items() if isa.supported]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    max_examples=40,
)
settings.register_profile("emulated", settings.get_profile("seeded"), max_examples=6)
settings.register_profile("thorough", settings.get_profile("seeded"), max_examples=300)
settings.load_profile("seeded")

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# More threads than a small machine has cores, so that work is always split.
os.environ["TILEWORK_THREADS"] = "3"


def pytest_addoption(parser):
    parser.addoption("--expect-isas", help="the ISAs that this CPU must be found to run")
    parser.addoption("--isas", help="test only the kernels of these ISAs")


def pytest_generate_tests(metafunc):
    option = metafunc.config.getoption("isas")
    isas = option.split(",") if option else SUPPORTED
    if "isa" in metafunc.fixturenames:
        metafunc.parametrize("isa", isas, indirect=True)
    if "microkernel" in metafunc.fixturenames:
        rows = [(isa, kernel.name) for isa in isas for kernel in ISAS[isa].gemm_kernels]
        metafunc.parametrize("microkernel", rows, indirect=True, ids="-".join)


@pytest.fixture
def isa(request, monkeypatch):
    """Each ISA that this CPU runs."""
    monkeypatch.setenv("TILEWORK_ISA", request.param)
    return request.param


@pytest.fixture
def microkernel(request, monkeypatch):
    """Each row of the GEMM kernel table, as the only one that factories can choose."""
    isa, name = request.param
    monkeypatch.setenv("TILEWORK_ISA", isa)
    kernel, construct = Machine(1).microkernels[name], Machine.__init__

    def restricted(machine, threads):
        construct(machine, threads)
        machine.microkernels = {name: kernel}

    monkeypatch.setattr(Machine, "__init__", restricted)
    monkeypatch.setattr(matrix, "_holds_input", lambda *_: True)
    return kernel
