"""From a new process to ResNet-50's first result, with each cache off, empty or warm."""

import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest

from benchmarks.contest import NOTES, Stopwatch
from benchmarks.opencl import networks
from tilework.backends.opencl.device import open_device

PROCESS = """import sys, numpy as np, tilework as tw
model = tw.compile(sys.argv[1], target="opencl", fast_math=True, cache=sys.argv[2] or False)
print(*model(np.ones((1, 3, 224, 224), "f4"))[0, :8], flush=True)"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return networks.export("ResNet-50", tmp_path_factory.mktemp("starting") / "resnet50.onnx")


# Tilework's cache, and the driver's. By default ours is off, and theirs is on.
STATES = [
    *(("off", "off"), ("empty", "empty"), ("off", "empty")),
    *(("warm", "off"), ("warm", "warm"), ("off", "warm")),
]


@pytest.mark.parametrize(("ours", "theirs"), STATES)
def test_first_result(benchmark, path, tmp_path, ours, theirs):
    if not open_device(0).cuda:
        pytest.skip("only NVIDIA's cache is put aside")
    folder, is_warm = "" if ours == "off" else tmp_path / "ours", "warm" in (ours, theirs)
    driver = {
        "CUDA_CACHE_PATH": str(tmp_path / "theirs"),
        "CUDA_CACHE_DISABLE": str(int(theirs == "off")),
    }
    seconds, results = [], []

    def start():
        for cache in () if is_warm else tmp_path.iterdir():
            shutil.rmtree(cache)
        command, begun = [sys.executable, "-c", PROCESS, path, folder], time.perf_counter()
        with subprocess.Popen(command, env=os.environ | driver, stdout=subprocess.PIPE) as process:
            results.append(np.float32(process.stdout.readline().split()))
            seconds.append(time.perf_counter() - begun)
        Stopwatch.now += seconds[-1]

    benchmark.pedantic(start, rounds=3, warmup_rounds=int(is_warm))
    assert all(x.size and np.array_equal(x, results[0]) for x in results)
    state = f"our cache {ours} and the driver's {theirs}"
    NOTES.append(f"ResNet-50's first result with {state}: {np.median(seconds[-3:]):.2f} s")
