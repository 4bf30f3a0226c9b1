"""How many threads run by default, and that there is work for many."""

import os
import shutil
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest

import tilework as tw
from tests.support.harness import model_of, normal
from tilework import _native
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


# Each processor's core, and those that the library and Linux call efficient.
LAPTOP = [0, 0, 1, 1, 2, 3, 4, 5], (), "4-6,7"
BOARD = range(8), range(4), ""


@pytest.mark.parametrize(
    ("cpu", "mask", "quota", "expected"),
    [
        (((), (), ""), range(8), 3, 3),
        (((), (), ""), range(2), 3, 2),
        (([0, 1, 0, 1], (), ""), range(4), 9, 2),
        (([0, 1, 0, 1], (), ""), [0, 2], 9, 1),
        (LAPTOP, range(8), 9, 2),
        (LAPTOP, [5, 6, 7], 9, 3),
        (BOARD, range(8), 9, 4),
        (BOARD, range(3), 9, 3),
    ],
)
def test_the_default_counts_the_fast_cores_that_it_may_use(
    monkeypatch, tmp_path, cpu, mask, quota, expected
):
    cores, efficient, atoms = cpu
    found = [
        SimpleNamespace(id=i, core=c, is_efficient=i in efficient) for i, c in enumerate(cores)
    ]
    (tmp_path / "atoms").write_text(atoms + "\n")
    monkeypatch.delenv("TILEWORK_THREADS")
    monkeypatch.setattr(_native, "processors", lambda: found)
    monkeypatch.setattr(threads, "_ATOMS", tmp_path / "atoms")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: mask, raising=False)
    monkeypatch.setattr(threads, "cpu_quota", lambda _: quota)
    assert threads.default_threads() == expected


@pytest.mark.skipif(not shutil.which("lscpu"), reason="nothing else knows the cores")
def test_the_cores_are_those_of_lscpu():
    listing = subprocess.check_output(["lscpu", "--parse=CPU,CORE", "--online"], text=True)
    theirs = dict(map(int, row.split(",")) for row in listing.splitlines() if row[0] != "#")
    ours = {p.id: p.core for p in _native.processors()}
    assert ours.keys() == theirs.keys()
    assert (
        len({(ours[i], theirs[i]) for i in ours})
        == len({*ours.values()})
        == len({*theirs.values()})
    )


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
