"""Builds manylinux wheels for this Python's version, into dist/.

    python tools/build_wheels.py [x86_64|aarch64]

conda-forge's compilers link against an old glibc, for either architecture, and the C++ library goes
into the extension. Each wheel is then installed apart and runs a model on that very glibc, under
qemu if need be. Needs micromamba.
"""

from __future__ import annotations

import argparse
import os
import platform
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from builds import ROOT, run
from check_install import assert_right, write_model

GLIBC_MINOR, GCC = 28, 14  # That glibc is RHEL 8's, and older than Debian 11's or Ubuntu 20.04's.
SUBDIRS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}
VERSION = sysconfig.get_python_version()


def conda(prefix: Path, *arguments: str) -> Path:
    if not prefix.exists():
        run("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *arguments)
    return prefix


class Target:
    def __init__(self, arch: str) -> None:
        self.arch, self.home, subdir = arch, ROOT / "build/wheel" / arch, SUBDIRS[arch]
        self.triple = f"{arch}-conda-linux-gnu"
        tools = f"gxx_{subdir}={GCC}", f"sysroot_{subdir}=2.{GLIBC_MINOR}"
        self.tools = conda(self.home / "tools", *tools)
        self.python = conda(
            self.home / VERSION, f"--platform={subdir}", f"python={VERSION}", "libstdcxx"
        )

    def build(self, folder: Path) -> Path:
        suffix = sysconfig.get_config_var("EXT_SUFFIX").replace(platform.machine(), self.arch)
        definitions = {
            "CMAKE_SYSTEM_NAME": "Linux",
            "CMAKE_SYSTEM_PROCESSOR": self.arch,
            "CMAKE_MODULE_LINKER_FLAGS": "-static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL",
            "CMAKE_STRIP": self.tools / f"bin/{self.triple}-strip",
            "PYTHON_MODULE_EXTENSION": suffix,
            # Or pybind11 forgets that suffix, if another Python last used the folder.
            "PYBIND11_PYTHON_EXECUTABLE_LAST": sys.executable,
            "Python_INCLUDE_DIR": self.python / f"include/python{VERSION}",
        }
        os.environ.update(
            CC=str(self.tools / f"bin/{self.triple}-gcc"),
            CXX=str(self.tools / f"bin/{self.triple}-g++"),
            SETUPTOOLS_EXT_SUFFIX=suffix,
            _PYTHON_HOST_PLATFORM=f"linux-{self.arch}",
        )
        run(
            *(sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", folder, ROOT),
            f"-Cbuild-dir={self.home / 'build'}",
            *(f"-Ccmake.define.{name}={value}" for name, value in definitions.items()),
        )
        [plain] = folder.glob("*.whl")
        run(sys.executable, "-m", "auditwheel", "repair", "-w", folder / "repaired", plain)
        [wheel] = folder.glob("repaired/*.whl")
        return wheel

    def check(self, wheel: Path, folder: Path) -> None:
        run(
            *(sys.executable, "-m", "pip", "install", "--quiet", "--only-binary=:all:", wheel),
            *(
                f"--platform=manylinux_2_{minor}_{self.arch}"
                for minor in range(17, GLIBC_MINOR + 1)
            ),
            f"--target={folder / 'site'}",
        )
        sysroot = self.tools / self.triple / "sysroot"
        [loader] = sysroot.glob("lib64/ld-linux-*")
        emulator = [] if self.arch == platform.machine() else [f"qemu-{self.arch}"]
        libraries = f"{sysroot}/lib64:{self.python}/lib"
        python = [*emulator, str(loader), "--library-path", libraries, f"{self.python}/bin/python3"]
        expected = write_model(folder)
        command = ["-m", "tilework", "run", "net.onnx", "image.npy", "-o", "outputs.npz"]
        environment = {"PATH": os.environ["PATH"], "PYTHONPATH": "site"}
        subprocess.run([*python, *command], cwd=folder, env=environment, check=True)
        assert_right(folder / "outputs.npz", expected)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("architecture", nargs="?", choices=list(SUBDIRS))
    only = parser.parse_args().architecture
    (dist := ROOT / "dist").mkdir(exist_ok=True)
    for target in map(Target, [only] if only else SUBDIRS):
        with tempfile.TemporaryDirectory(dir=dist) as name:
            wheel = target.build(Path(name))
            target.check(wheel, Path(name))
            print(wheel.replace(dist / wheel.name))


if __name__ == "__main__":
    main()
