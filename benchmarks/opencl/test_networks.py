"""Whole networks from host array to host array, against PyTorch under CUDA graphs."""

import concurrent.futures
import functools

import pytest

import tilework as tw
from benchmarks.opencl import networks
from benchmarks.opencl.engine import Engine, Host, Hosted
from benchmarks.opencl.pytorch import PyTorch

PARAMETERS = "name", "mode", "batch"
BATCHES = (1, 32)
# Our options, the peer's type, and the error that docs/precision.md promises.
MODES = {
    "fast math": ({"fast_math": True}, "float16", 2e-2),
    "FP16": ({"precision": "float16"}, "float16", 3e-3),
    "FP32": ({}, "float32", 1e-4),
}
CASES = [(name, mode) for mode in ("fast math", "FP16") for name in networks.BUILDERS]
CASES.append(("ResNet-50", "FP32"))


class Tilework:
    """One model, with a dynamic batch, serves both sizes."""

    def __init__(self, name, mode, path):
        self.model = tw.compile(networks.export(name, path), target="opencl", **MODES[mode][0])
        self.engines = {}
        for batch in BATCHES:
            call = functools.partial(self.model, **networks.inputs(name, batch))
            self.engines[batch] = Engine(call)
            call()


@pytest.fixture(scope="module")
def hosts(request, torch, tmp_path_factory):
    """Ours and the peer of each case that will run, all ready."""
    start = functools.cache(Host)
    folder = functools.cache(lambda *_: tmp_path_factory.mktemp("onnx"))
    pairs = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TILEWORK_TUNING_FILE", str(folder() / "absent.json"))
        for item in request.session.items:
            if item.function is test_network:
                case = name, mode, batch = tuple(map(item.callspec.params.get, PARAMETERS))
                ours = start(Tilework, name, mode, folder(name, mode) / "network.onnx")
                pairs[case] = ours, start(PyTorch, name, batch, MODES[mode][1])
    everyone = {host for pair in pairs.values() for host in pair}
    concurrent.futures.wait(host.made for host in everyone)
    yield pairs
    for host in everyone:
        host.close()


@functools.cache
def captured(peer):
    return {name: Hosted(peer, name) for name in peer.ask(PyTorch.capture)}


@pytest.mark.parametrize(PARAMETERS, [(*case, batch) for case in CASES for batch in BATCHES])
def test_network(race, hosts, name, mode, batch):
    ours, peer = hosts[name, mode, batch]
    engines = captured(peer)
    expected, flops = peer.ask(PyTorch.reference)
    peers = {
        form: {name: engine for name, engine in engines.items() if name.startswith(form)}
        for form in ("eager", "torch.compile")
    }
    race(
        f"Networks in {mode}",
        f"{name}, batch {batch}",
        Hosted(ours, batch),
        {**peers, "the faster": engines},
        flops=flops,
        expected=expected,
        tolerance=MODES[mode][2],
    )
