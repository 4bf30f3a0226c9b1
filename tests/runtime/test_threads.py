"""The thread pool: concurrent runs, fork, and the default number of threads."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tilework as tw
from tests.runtime.test_small_network import small_network
from tests.support.harness import model_of, normal
from tilework import _native
from tilework.backends import threads


def test_many_threads_share_a_model():
    g, image, _ = small_network()
    images = [image[:, :, : 8 + i] for i in range(8)] * 6
    alone = list(map(tw.compile(g, threads=1), images))
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(tw.compile(g, threads=3), images))
    np.testing.assert_array_equal(together, alone)


FORK = """
import os, sys, numpy as np, tilework as tw
g = tw.Graph()
g.output("y", g.input("x", (256, 256)) @ np.ones((256, 256)))
model, x = tw.compile(g, threads=3), np.ones((256, 256), "f4")
model(x)
child = os.fork()
right = (model(x) == 256).all()
del model
sys.exit(not right or (child and os.waitpid(child, 0)[1] != 0))
"""


def test_fork():
    subprocess.run([sys.executable, "-W", "ignore", "-c", FORK], check=True, timeout=60)


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "250000 100000"}, 3),
        ("0::/elsewhere", {"cpu.max": "50000 100000"}, 1),
        (
            "3:cpu,cpuacct:/",
            {"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "100000"},
            2,
        ),
        (
            "3:cpu:/",
            {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"},
            _native.MAX_THREADS,
        ),
    ],
)
def test_container_quotas(tmp_path, groups, files, cores):
    tree = {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{name}": files[name] for name in files}
    for name, text in tree.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert threads.cpu_quota(tmp_path) == cores


@pytest.mark.parametrize(("mask", "quota", "expected"), [(8, 3, 3), (2, 3, 2)])
def test_the_default_follows_the_smaller_limit(monkeypatch, mask, quota, expected):
    monkeypatch.delenv("TILEWORK_THREADS")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(mask), raising=False)
    monkeypatch.setattr(threads, "cpu_quota", lambda _: quota)
    assert threads.default_threads() == expected


def test_the_environment_sets_the_default(monkeypatch):
    monkeypatch.setenv("TILEWORK_THREADS", "7")
    assert threads.default_threads() == 7
    monkeypatch.setenv("TILEWORK_THREADS", "many")
    with pytest.raises(tw.DeviceError, match=r"TILEWORK_THREADS.*'many'"):
        threads.default_threads()


@pytest.mark.parametrize(("channels", "size"), [(64, 56), (256, 14), (512, 7)])
@pytest.mark.parametrize(
    ("kernel", "method"), [(1, "direct"), (3, "gemm"), (3, "winograd"), (3, "depthwise")]
)
def test_heavy_layers_have_tasks_for_64_cores(isa, channels, size, kernel, method):
    rng, groups = np.random.default_rng(0), channels if method == "depthwise" else 1
    x, w = (
        normal(rng, 1, channels, size, size),
        normal(rng, channels, channels // groups, kernel, kernel),
    )

    def build(g, x):
        return g.conv2d(
            x, w, padding="same", groups=groups, conv_method=method if groups == 1 else "auto"
        )

    model = model_of(build, x, threads=64)
    np.testing.assert_array_equal(model(x), model_of(build, x, threads=1)(x))
    if groups == 1:
        [row] = [row for row in model.profile({"x0": x}, 1) if row.nodes]
        assert row.tasks >= 64
