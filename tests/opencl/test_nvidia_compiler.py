"""NVIDIA's compiler in a process of its own. A small library stands in for it."""

import subprocess
import sys
import threading

import pytest

from tilework.backends.opencl import nvidia_compiler, ptx
from tilework.errors import DeviceError

pytestmark = pytest.mark.opencl

ECHO = r"""
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
int NvCliCompileProgram(char** texts, unsigned n, size_t* lengths, char* options,
                        char** log, char** ptx) {
  if (**texts == '!') abort();
  return **texts == '?' || asprintf(ptx, "%s: %.*s", options, (int)lengths[n - 1], *texts) < 0;
}
"""


@pytest.fixture
def echo(tmp_path, monkeypatch):
    path = tmp_path / "libecho.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", path], input=ECHO.encode(), check=True
    )
    monkeypatch.setattr(nvidia_compiler, "LIBRARY", str(path))


def test_the_source_and_options_arrive_whole(echo):
    source = "é 'a' $b\n" * 50_000
    options, text = nvidia_compiler.ptx_of(source, ["-w", "-x"], (8, 6)).decode().split(": ")
    assert options.endswith("-cl-nv-arch sm_86 -w -x")
    assert text == source


@pytest.mark.parametrize("source", ["? is refused", "! crashes it"])
def test_a_failure_is_left_to_the_driver(echo, source):
    assert nvidia_compiler.ptx_of(source, [], (9, 0)) is None


@pytest.mark.parametrize("executable", [None, "", "/bin/echo", "/absent/python"])
def test_only_python_is_started(echo, monkeypatch, executable):
    monkeypatch.setattr(sys, "executable", executable)
    assert nvidia_compiler.ptx_of("kernel", [], (9, 0)) is None


@pytest.fixture
def race(monkeypatch):
    monkeypatch.delenv("CUDA_CACHE_DISABLE", raising=False)
    return ptx.PtxRace()


def test_a_hit_in_the_drivers_cache_starts_no_process(race, monkeypatch):
    monkeypatch.setattr(ptx, "_HIT_SECONDS", 60)
    assert race.first(lambda: b"hit", pytest.fail, is_kept=False) == b"hit"


def test_a_slow_driver_still_fills_its_cache(race):
    may_end, ended = threading.Event(), threading.Event()
    assert race.first(lambda: may_end.wait(60) and ended.set(), lambda: b"a", False) == b"a"
    may_end.set()
    assert ended.wait(60)


def test_the_driver_is_not_asked_for_what_our_cache_will_keep(race):
    assert race.first(pytest.fail, lambda: b"a", is_kept=True) == b"a"


@pytest.mark.parametrize("is_kept", [False, True])
def test_the_driver_tells_what_is_wrong(race, is_kept):
    def refuse():
        raise DeviceError("line 3")

    with pytest.raises(DeviceError, match="line 3"):
        race.first(refuse, lambda: None, is_kept)


def test_it_gives_what_the_driver_gives(device):
    if not device.cuda:
        pytest.skip("it needs NVIDIA's driver")
    program = device.programs.get("locate", {})
    ptx = nvidia_compiler.ptx_of(program.source, program.options, device.capability)
    assert ptx == device.programs._driver_binary(program).rstrip(b"\0")
