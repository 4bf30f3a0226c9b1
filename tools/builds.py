"""Builds the package apart from the installed one."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pybind11

ROOT = Path(__file__).resolve().parent.parent
WERROR = "ON" if os.environ.get("CI") else "OFF"  # As in the Makefile, or no cache would hit.
BASELINE = ["engine", "_native"]  # The targets that belong to no ISA.
PYTHON = [sys.executable, "-S"]  # With -S, the installed package does not hide another build.


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def few_cpu_tests(seed: str) -> list[str]:
    """Options for pytest."""
    return [
        "--hypothesis-profile=few",
        f"--hypothesis-seed={seed}",
        "-m",
        "not opencl and not gles",
    ]


def unoptimised(targets: list[str], *flags: str) -> dict[str, object]:
    """The settings that compile these targets quickly, and with more flags."""
    return {
        "CMAKE_PROJECT_INCLUDE": ROOT / "tools/unoptimised.cmake",
        "UNOPTIMISED": ";".join(targets),
        "EXTRA_FLAGS": ";".join(flags),
    }


def build_package(build: Path, settings: dict[str, object]) -> Path:
    """Gives the folder that holds the package."""
    settings = {
        "CMAKE_BUILD_TYPE": "Release",
        "TILEWORK_WERROR": WERROR,
        "pybind11_DIR": pybind11.get_cmake_dir(),
    } | settings
    run("cmake", "-GNinja", "-S", ROOT, "-B", build, *(f"-D{k}={v}" for k, v in settings.items()))
    subprocess.run(["cmake", "--build", build, "--", "--quiet"], check=True)
    shutil.rmtree(build / "site", ignore_errors=True)
    shutil.copytree(ROOT / "python", build / "site")
    run("cmake", "--install", build, "--prefix", build / "site")
    return build / "site"


def build_for_this_python(name: str, settings: dict[str, object]) -> str:
    """Gives the PYTHONPATH under which `PYTHON` finds it, and all that this Python finds."""
    own = {"CMAKE_CXX_COMPILER": "g++", "Python_EXECUTABLE": sys.executable}
    site = build_package(ROOT / "build" / name, settings | own)
    return os.pathsep.join([str(site), *sys.path[1:]])
