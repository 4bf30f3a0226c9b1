"""Runs tests on a build with GCC's sanitizers.

    python tools/sanitize.py address|thread [options for pytest]

What is checked is not optimised, so no access is hidden.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys

from builds import BASELINE, PYTHON, ROOT, build_for_this_python, few_cpu_tests, unoptimised

from tilework.backends.cpu.machine import ISAS

# The scalar kernels are the same source, so they are checked only where there are no others.
CHECKED = [name for name, isa in ISAS.items() if isa.supported and name != "scalar"] or ["scalar"]
MEMORY_TESTS = [
    "tests/kernels",
    "tests/passes",
    "tests/onnx/test_control_flow.py",
    "tests/onnx/test_damaged_files.py",
]
# The checks, their library, the targets that get them, and the tests.
SANITIZERS = {
    "address": (
        "address,undefined",
        "libasan.so",
        [*BASELINE, *CHECKED],
        [*MEMORY_TESTS, f"--isas={','.join(CHECKED)}"],
    ),
    # Kernels know nothing of threads, and the bindings hold the GIL.
    "thread": ("thread", "libtsan.so", ["engine"], ["tests/runtime/test_concurrency.py"]),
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
    checks, library, targets, tests = SANITIZERS[options.sanitizer]
    settings = unoptimised(targets, f"-fsanitize={checks}", "-fno-sanitize-recover=all")
    path = build_for_this_python(options.sanitizer, settings)
    # Python has neither, and the first must find the second to intercept exceptions.
    preloaded = [
        subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip()
        for name in (library, "libstdc++.so")
    ]
    environment = SETTINGS | {"PYTHONPATH": path, "LD_PRELOAD": ":".join(preloaded)}
    pytest = [*PYTHON, "-m", "pytest", "-q", "--capture=sys", *few_cpu_tests(options.sanitizer)]
    command = [*pytest, *tests, *for_pytest]
    sys.exit(subprocess.run(command, cwd=ROOT, env=os.environ | environment).returncode)


if __name__ == "__main__":
    main()
