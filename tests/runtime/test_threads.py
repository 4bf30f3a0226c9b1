"""How many threads run by default, and that there is work for many."""

import os

import numpy as np
import pytest

import tilework as tw
from tests.support.harness import model_of, normal
from tilework.backends import threads

UNIFIED = "/ /sys/fs/cgroup rw - cgroup2 cgroup2 rw"


def limit(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("group", "mount", "files", "cores"),
    [
        (
            "0::/a/b",
            UNIFIED,
            {"sys/fs/cgroup/a/b/cpu.max": "max 100000", "sys/fs/cgroup/a/cpu.max": "250000 100000"},
            3,
        ),
        ("0::/elsewhere", UNIFIED, {"sys/fs/cgroup/cpu.max": "50000 100000"}, 1),
        (
            "3:cpu,cpuacct:/a",
            r"/ /my\040groups/cpu,cpuacct rw shared:9 - cgroup cgroup rw,cpu,cpuacct",
            limit("my groups/cpu,cpuacct/a", "200000"),
            2,
        ),
        (
            "3:cpu:/docker/abc/job",
            "/docker/abc /sys/fs/cgroup/cpu ro - cgroup cgroup rw,cpu",
            limit("sys/fs/cgroup/cpu/job", "400000"),
            4,
        ),
        ("3:cpu:/", "/ /cpu rw - cgroup cgroup rw,cpu", limit("cpu", "-1"), np.inf),
        ("3:cpu:/", "/ /set rw - cgroup cgroup rw,cpuset", limit("set", "1"), np.inf),
    ],
)
def test_container_quotas(tmp_path, group, mount, files, cores):
    mounts = f"1 0 8:1 / / rw - ext4 /dev/sda1 rw\n30 1 0:26 {mount}"
    for name, text in {"proc/self/cgroup": group, "proc/self/mountinfo": mounts, **files}.items():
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
