"""Runs a small set of the OpenCL tests under Oclgrind, and fails on anything that it reports.

It simulates a device, and finds accesses out of bounds, misaligned ones, and races.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
from pathlib import Path

from tilework.backends.opencl.device import open_device

DRIVER = Path("/usr/lib/oclgrind/liboclgrind-rt-icd.so")
TESTS = [
    "tests/opencl/test_gemm_kernels.py::test_vector_stores_windows_and_splits",
    "tests/opencl/test_gemm_kernels.py::test_any_size",
    "tests/opencl/test_arrays.py::test_3d_views",
    "tests/opencl/test_arrays.py::test_any_strides",
    "tests/opencl/test_convolution.py::test_implicit_gemm",
    "tests/opencl/test_convolution.py::test_direct_fp16_1x1_pairs_even_depths",
    "tests/opencl/test_convolution.py::test_winograd_sums_doubtful_outputs_directly",
    "tests/opencl/test_attention.py::test_any_size_mask_and_offset[fp32]",
    "tests/opencl/test_attention.py::test_a_mask_may_replace_scores[fp32]",
    "tests/opencl/test_indexing.py::test_the_best_survive_every_round[0-65-64]",
    "tests/opencl/test_indexing.py::test_slices_are_scattered_by_tuples",
    "tests/opencl/test_vector_kernels.py::test_long_reductions_in_shares",
    "tests/kernels/test_convolution.py::test_direct_method",
    "tests/kernels/test_sampling.py",
    "tests/kernels/test_signals.py::test_a_group_norm_as_pytorch_writes_it_takes_two_steps",
    "tests/kernels/test_signals.py::test_a_formula_has_the_bits_of_its_steps",
    "tests/kernels/test_transformer.py::test_attention_in_many_blocks_with_fast_math",
    "tests/kernels/test_transformer.py::test_layer_and_rms_norm",
    "tests/kernels/test_typed.py::test_gather",
    "tests/kernels/test_typed.py::test_scans_and_reductions_of_integers",
    *(f"tests/kernels/test_vector.py::test_{name}" for name in ("softmax", "mean", "pool", "pad")),
]


def main() -> None:
    if not DRIVER.exists():
        sys.exit(f"{DRIVER} is missing; install Debian's oclgrind")
    # Not by the `oclgrind` command: it preloads a library that the launcher would not see.
    os.environ.update(OCL_ICD_VENDORS=str(DRIVER), OCLGRIND_DATA_RACES="1", PYOPENCL_NO_CACHE="1")
    if "Oclgrind" not in (name := open_device(0).name):
        sys.exit(f"the tests would run on {name}")
    pytest = [sys.executable, "-m", "pytest", "--numprocesses=logical", "--dist=worksteal"]
    examples = ["--hypothesis-profile=fewest", "--hypothesis-seed=oclgrind"]
    options = ["-m", "opencl", "--capture=sys", *examples, *sys.argv[1:]]
    tests = subprocess.run([*pytest, *options, *TESTS], stderr=subprocess.PIPE, text=True)
    reports = re.sub(r"\d+ warnings? generated\.", "", tests.stderr)  # That is its compiler.
    sys.exit(reports.strip() or tests.returncode)


if __name__ == "__main__":
    main()
