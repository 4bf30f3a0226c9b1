"""Builds the package apart from the installed one."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pybind11

ROOT = Path(__file__).resolve().parent.parent
FEW_CPU_TESTS = ["--hypothesis-profile=few", "-m", "not opencl and not gles"]
PYTHON = [sys.executable, "-S"]  # With -S, the installed package does not hide another build.


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def build_package(build: Path, settings: dict[str, object]) -> Path:
    """Gives the folder that holds the package."""
    settings = {"CMAKE_BUILD_TYPE": "Release", "pybind11_DIR": pybind11.get_cmake_dir()} | settings
    run("cmake", "-GNinja", "-S", ROOT, "-B", build, *(f"-D{k}={v}" for k, v in settings.items()))
    subprocess.run(["cmake", "--build", build, "--", "--quiet"], check=True)
    shutil.rmtree(build / "site", ignore_errors=True)
    shutil.copytree(ROOT / "python", build / "site")
    run("cmake", "--install", build, "--prefix", build / "site")
    return build / "site"


def build_for_this_python(name: str, settings: dict[str, object]) -> str:
    """Gives the PYTHONPATH under which `PYTHON` finds it.

    Without optimisation the kernels build several times faster, and no access is hidden.
    """
    own = {"CMAKE_BUILD_TYPE": "None", "Python_EXECUTABLE": sys.executable}
    site = build_package(ROOT / "build" / name, settings | own)
    return os.pathsep.join([str(site), sysconfig.get_path("platlib")])
