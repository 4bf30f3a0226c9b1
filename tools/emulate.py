"""Runs the kernel tests through the real extension on emulated CPUs.

    python tools/emulate.py aarch64|x86_64 [options for pytest]

For the host's own architecture, qemu runs this Python. For the other, the extension is cross-built
with both GCC and Clang, against Debian's Python for that architecture. Needs a Debian or Ubuntu
host with qemu-user, clang-19 and the cross g++.

qemu has no AVX-512, AVX-VNNI or AMX. An x86 host tests those that it lacks by tests/emulation.
"""

from __future__ import annotations

import argparse
import compileall
import os
import platform
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from builds import (
    BASELINE,
    PYTHON,
    ROOT,
    build_for_this_python,
    build_package,
    few_cpu_tests,
    run,
    unoptimised,
)
from requirements import TO_RUN

from tilework.backends.cpu.machine import ISAS

EMULATION = ROOT / "tests/emulation/x86.cmake"
TABLE = "tests/kernels/test_table.py"
DISPATCH = (TABLE, "tests/runtime/test_small_network.py")
KERNELS = ("tests/kernels", "tests/runtime/test_small_network.py")
INTEGERS = "tests/kernels/test_integers.py"
BLOCKS = tuple(
    f"tests/kernels/test_blocks.py::test_{name}"
    for name in (
        "every_kernel",
        "nothing_saturates",
        "a_row_that_is_not_finite_spoils_itself_alone",
    )
)
# All that ISAs do not share, and all that a second compiler may treat differently.
INTRINSICS = (
    "tests/kernels/test_gemm.py",
    f"{INTEGERS}::test_sums_are_exact",
    f"{INTEGERS}::test_nothing_saturates",
    f"{INTEGERS}::test_a_table_of_bytes",
    f"{INTEGERS}::test_depthwise_sums_are_exact",
    f"{INTEGERS}::test_winograd_on_bytes_takes_the_largest_transforms_and_sums",
    *BLOCKS,
    "tests/kernels/test_vector.py",
    "tests/kernels/test_convolution.py::test_direct_method_in_bfloat16",
)
# The passes differ from the host's only in that BF16 arithmetic lets them narrow tensors.
PASSES = (
    "tests/passes/test_hints.py",
    "tests/passes/test_ramps.py::test_a_tail_in_16_bits_and_in_a_pickle",
    "tests/passes/test_random_graphs.py",
)
IMPORTED = {"ml_dtypes", "numpy", "rich"}  # The dependencies that those tests reach.
WHEELS = ["hypothesis", "pytest", *(str(r) for r in TO_RUN if r.name in IMPORTED)]
DEBIAN_NAMES = {"aarch64": "arm64", "x86_64": "amd64"}


@dataclass(frozen=True)
class Cpu:
    model: str
    isas: str  # All that Tilework must find there.
    tested: str  # Those whose kernels run there; other CPUs have covered the rest.
    tests: tuple[str, ...] = KERNELS
    compiler: str = "gcc"


ALL_NEON = "neon,neon_dot,neon_fhm,neon_i8mm,neon_bf16"
# A pinned OpenBLAS ignores the CPU, and NumPy's import would fault on one without AVX.
SCALAR_X86 = "Haswell,-f16c" if "OPENBLAS_CORETYPE" in os.environ else "Nehalem"
CPUS = {
    "aarch64": [
        Cpu(
            "max",
            f"scalar,{ALL_NEON}",
            "neon_fhm,neon_i8mm,neon_bf16",
            (*DISPATCH, *INTRINSICS, *PASSES),
        ),
        Cpu("cortex-a53", "scalar,neon", "neon"),
        Cpu("max", f"scalar,{ALL_NEON}", ALL_NEON, (TABLE, *INTRINSICS), "clang"),
        Cpu("neoverse-n1", "scalar,neon,neon_dot", "neon_dot", (TABLE, INTEGERS, *BLOCKS)),
    ],
    "x86_64": [Cpu("Haswell", "scalar,avx2", "avx2"), Cpu(SCALAR_X86, "scalar", "scalar")],
}


def foreign_python(arch: str) -> Path:
    """A script that runs Debian's Python for `arch`, with the wheels that the tests need."""
    home = ROOT / "build" / arch
    root, launcher = home / "root", home / "python"
    if launcher.exists():
        return launcher
    for folder in ("lists/partial", "archives/partial"):
        (home / "apt" / folder).mkdir(parents=True, exist_ok=True)
    settings = {
        "APT::Architecture": DEBIAN_NAMES[arch],
        "APT::Architectures": DEBIAN_NAMES[arch],
        "APT::Sandbox::User": "root",
        "Dir::State::Lists": home / "apt/lists",
        "Dir::State::Status": os.devnull,
        "Dir::Cache": home / "apt",
        "Debug::NoLocking": 1,
    }
    apt = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in settings.items())]
    run(*apt, "update")
    run(*apt, "install", "-d", "--no-install-recommends", "python3", "libpython3-dev", "libstdc++6")
    for package in (home / "apt/archives").glob("*.deb"):
        run("dpkg", "-x", package, root)
    for link in root.rglob("*"):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(root / target.relative_to("/"))

    python = (root / "usr/bin/python3").resolve()
    run(
        *(sys.executable, "-m", "pip", "install", "--quiet", "--only-binary=:all:", *WHEELS),
        *(f"--platform=manylinux{tag}_{arch}" for tag in ("2014", "_2_28")),
        f"--python-version={python.name.removeprefix('python')}",
        f"--target={root}/usr/lib/python3/dist-packages",
    )
    # Python would compile these as it imports them, which is slow under qemu.
    for library in (python.name, "python3/dist-packages"):
        compileall.compile_dir(root / "usr/lib" / library, rx=re.compile("/tests?/"), quiet=2)
    launcher.write_text(
        f'#!/bin/sh\nexec {shlex.join([f"qemu-{arch}", "-L", str(root), str(python)])} "$@"\n'
    )
    launcher.chmod(0o755)
    return launcher


def cross_build(arch: str, compiler: str) -> Path:
    home, triple = ROOT / "build" / arch, f"{arch}-linux-gnu"
    settings: dict[str, object] = {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": arch,
        "CMAKE_C_COMPILER": f"{triple}-gcc",
        "CMAKE_CXX_COMPILER": f"{triple}-g++" if compiler == "gcc" else "clang++-19",
        "CMAKE_CXX_COMPILER_TARGET": triple,
        "CMAKE_CXX_FLAGS": shlex.join(["-idirafter", f"{home}/root/usr/include"]),
        "Python_EXECUTABLE": foreign_python(arch),
        "Python_INCLUDE_DIR": next((home / "root/usr/include").glob("python3.*")),
    }
    # Optimising is most of a build's time, so it is kept for what no other build optimises: the
    # microkernels. The host optimises the source of the vector kernels.
    settings |= unoptimised([*BASELINE, *CPUS[arch][0].isas.split(",")])
    settings["OPTIMISED_FILES"] = ";".join(map(str, ROOT.glob("cpp/kernels/gemm/neon*.cpp")))
    return build_package(home / compiler, settings)


@dataclass(frozen=True)
class Job:
    title: str
    cpu: Cpu
    python: list[str]
    path: str = ""

    def passes(self, arguments: list[str]) -> bool:
        isas = [f"--expect-isas={self.cpu.isas}", f"--isas={self.cpu.tested}"]
        examples = ["--hypothesis-profile=fewest"] if self.cpu.model else []  # qemu is slow.
        options = [*isas, *few_cpu_tests(self.title), *examples, *arguments]
        result = subprocess.run(
            [*self.python, "-m", "pytest", "-q", *options, *self.cpu.tests],
            cwd=ROOT,
            env=os.environ | {"QEMU_CPU": self.cpu.model, "PYTHONPATH": self.path},
            capture_output=True,
            text=True,
        )
        failed = result.returncode != 0
        failure = f"failed with status {result.returncode}\n{result.stdout}{result.stderr}"
        report = failure if failed else result.stdout.splitlines()[-1]
        print(f"{self.title}: {report}", flush=True)
        return not failed


def jobs_for(arch: str) -> Iterator[Job]:
    for cpu in CPUS[arch]:
        title = f"{arch} {cpu.model}, built with {cpu.compiler}"
        if arch != platform.machine():
            yield Job(title, cpu, [str(foreign_python(arch))], str(cross_build(arch, cpu.compiler)))
        elif cpu.compiler == "gcc":
            # These are the host's own binaries. If it runs them too, only the choice is new.
            if all(ISAS[name].supported for name in cpu.tested.split(",")):
                cpu = replace(cpu, tests=DISPATCH)
            yield Job(title, cpu, [f"qemu-{arch}", sys.executable])
    lacking = [name for name, isa in ISAS.items() if not isa.supported]
    if arch == platform.machine() == "x86_64" and lacking:
        # Beside their tiles, AMX's kernels need only AVX-512.
        modelled = [name for name in lacking if name != "amx" or "avx512_bf16" in lacking]
        settings = {"CMAKE_PROJECT_INCLUDE": EMULATION, "MODELLED": ";".join(modelled)}
        cpu = Cpu("", ",".join(ISAS), ",".join(lacking), (*KERNELS, *PASSES, "-pno:faulthandler"))
        path = build_for_this_python("emulated", settings)
        yield Job(f"x86_64 with emulated {', '.join(lacking)}", cpu, PYTHON, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to pytest.")
    parser.add_argument("architecture", choices=list(CPUS))
    options, for_pytest = parser.parse_known_args()
    jobs = list(jobs_for(options.architecture))
    start = time.monotonic()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = list(pool.map(lambda job: job.passes(for_pytest), jobs))
    print(f"The emulated tests took {time.monotonic() - start:.0f} s.")
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
