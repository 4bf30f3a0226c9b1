"""`torch.compile` with our back end, against Inductor with freezing."""

import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import pytest

from benchmarks.contest import RESULTS, THREADS
from benchmarks.engines import photo
from benchmarks.zoo import bert
from tests.support import networks


def pixels():
    [image] = photo().values()
    return {"pixel_values": image}


NETWORKS = {
    "ResNet-50": (networks.resnet50, pixels),
    "BERT-base, 128 tokens": (bert, partial(networks.tokens, 1, 128)),
    "ViT-B/16": (networks.vit, pixels),
}


def pytorch(name, backend, cache, channels_last=False):
    os.environ.update(TORCHINDUCTOR_FREEZING="1", TORCHINDUCTOR_CACHE_DIR=str(cache))
    import torch

    torch.set_num_threads(THREADS)
    torch.set_grad_enabled(False)
    make, feed = NETWORKS[name]
    module, inputs = make().eval(), {key: torch.tensor(x) for key, x in feed().items()}
    if channels_last:
        module.to(memory_format=torch.channels_last)
        inputs = {key: x.to(memory_format=torch.channels_last) for key, x in inputs.items()}
    module = torch.compile(module, backend=backend) if backend else module
    return lambda: module(**inputs)[0].numpy()


def time_to_first_result(engine):
    call, start = engine(), time.perf_counter()
    call()
    return time.perf_counter() - start


def in_a_new_process(engine):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(time_to_first_result, engine).result()


@pytest.mark.parametrize("name", NETWORKS)
def test_compiled(contest, name):
    with tempfile.TemporaryDirectory() as cache:
        ours, theirs, eager = (
            partial(pytorch, name, x, cache) for x in ("tilework", "inductor", "")
        )
        row = {"case": name, "ours": in_a_new_process(ours)}
        for state in ("empty", "full"):
            peer = {"peer": "Inductor", "theirs": in_a_new_process(theirs)}
            RESULTS[f"torch.compile's first result, with Inductor's cache {state}"].append(
                row | peer
            )
        settings = {"Inductor": theirs}
        if NETWORKS[name][1] is pixels:
            settings["Inductor, channels last"] = partial(theirs, channels_last=True)
        peers = {"eager PyTorch": {"eager": eager}, "Inductor with freezing": settings}
        contest(
            "torch.compile", name, ours, peers, flops=0, expected=None, tolerance=1e-4, rounds=9
        )
