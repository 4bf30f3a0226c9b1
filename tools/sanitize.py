"""Runs tests on a build with GCC's sanitizers.

python tools/sanitize.py address|thread [options for pytest]
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys

from builds import FEW_CPU_TESTS, PYTHON, ROOT, build_for_this_python

# The checks, their library, and the tests.
SANITIZERS = {
    "address": (
        "address,undefined",
        "libasan.so",
        ["tests/kernels", "tests/passes", "tests/onnx/test_damaged_files.py", "--numprocesses=2"],
    ),
    "thread": ("thread", "libtsan.so", ["tests/runtime/test_concurrency.py"]),
}
SETTINGS = {
    "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1",  # Python frees little at exit.
    "UBSAN_OPTIONS": "print_stacktrace=1",
    "TSAN_OPTIONS": "halt_on_error=1:suppressions=tools/thread_suppressions.txt",
    "OPENBLAS_NUM_THREADS": "1",  # Its own threads would be reported.
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to pytest.")
    parser.add_argument("sanitizer", choices=list(SANITIZERS))
    options, for_pytest = parser.parse_known_args()
    checks, library, tests = SANITIZERS[options.sanitizer]
    flags = f"-fsanitize={checks} -fno-sanitize-recover=all"
    settings: dict[str, object] = {"CMAKE_CXX_COMPILER": "g++", "CMAKE_CXX_FLAGS": flags}
    path = build_for_this_python(options.sanitizer, settings)
    # Python has neither, and the first must find the second to intercept exceptions.
    preloaded = [
        subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip()
        for name in (library, "libstdc++.so")
    ]
    environment = SETTINGS | {"PYTHONPATH": path, "LD_PRELOAD": ":".join(preloaded)}
    command = [*PYTHON, "-m", "pytest", "-q", "--capture=sys", *FEW_CPU_TESTS, *tests, *for_pytest]
    sys.exit(subprocess.run(command, cwd=ROOT, env=os.environ | environment).returncode)


if __name__ == "__main__":
    main()
