import pyopencl as cl
import pytest

from tests.support import harness
from tilework.backends.opencl.device import open_device


@pytest.fixture(autouse=True)
def on_opencl(monkeypatch):
    monkeypatch.setitem(harness.COMPILE_OPTIONS, "target", "opencl")


@pytest.fixture(scope="session")
def device():
    return open_device(0)


@pytest.fixture(scope="session")
def queue(device):
    return cl.CommandQueue(device.context)


@pytest.fixture
def torch(device):
    torch = pytest.importorskip("torch") if device.cuda else None
    if not (torch and torch.cuda.is_available()):
        pytest.skip("it needs NVIDIA's driver, and PyTorch with CUDA")
    return torch
