"""Checks the inner loops of the Arm microkernels: no spills, and llvm-mca's share of the peak.

    python tools/estimate_neon.py build/aarch64/gcc

The peak is what the same model gives for the loop's multiplies alone. It is an estimate: every
load is taken to hit L1.
"""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path

LEAST_SHARE = 0.9
NEWER = ["neoverse-n2", "neoverse-v1", "neoverse-v2"]
# The ISA, the full tile's function, its multiply, and the cores that choose this kernel.
KERNELS = [
    ("neon", r"Float32Step>, 12, 2>", "fmla", ["neoverse-n1", *NEWER]),
    ("neon", r"PairedHalfStep>, 12, 2>", "fmla", ["neoverse-n1", *NEWER]),
    ("neon_fhm", r"FmlalStep>, 12, 2>", "fmlal", NEWER),
    ("neon_bf16", r"MatrixStep>, 8, 3>", "bfmmla", NEWER),
    ("neon_dot", r"SdotStep>, 12, 2>", "sdot", ["neoverse-n1"]),
    ("neon_i8mm", r"MatrixStep>, 8, 3>", "smmla", NEWER),
]
# Its conversions run on the multiply pipes too, so its share is only reported. It serves where the
# FMLAL kernel cannot: on a core without that instruction, or on FP32 inputs.
WIDENING = "PairedHalfStep"
FEATURES = "+bf16,+fp16fml,+dotprod,+i8mm"


def output_of(*command: str | Path, given: str = "") -> str:
    return subprocess.run(command, input=given, check=True, capture_output=True, text=True).stdout


def inner_loop(code: Path, function: str, multiply: str) -> list[str]:
    """The shortest backward branch around the multiplies."""
    listing = output_of("llvm-objdump-19", "-dC", "--no-show-raw-insn", f"--mattr={FEATURES}", code)
    [body] = [
        b
        for b in listing.split("\n\n")
        if re.match(rf"\w+ <void \S+multiply_tiles<.*{function}", b)
    ]
    lines = {
        int(at, 16): text for at, text in re.findall(r"^ *(\w+):\s+(.+?)(?: <.*)?$", body, re.M)
    }
    loops = [
        [text for at, text in lines.items() if int(branch[1], 16) <= at < end] + ["b.ne ."]
        for end, last in lines.items()
        if (branch := re.match(r"(?:b\.\w+|cbn?z)\s.*0x(\w+)$", last))
    ]
    return min((loop for loop in loops if sum(t.startswith(multiply) for t in loop) >= 24), key=len)


def cycles(loop: list[str], core: str) -> float:
    options = ["-mtriple=aarch64", f"-mcpu={core}", f"-mattr={FEATURES}", "-iterations=1000"]
    report = output_of("llvm-mca-19", *options, given="\n".join(loop))
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / 1000


def main() -> None:
    build, passed = Path(sys.argv[1]), True
    for isa, function, multiply, cores in KERNELS:
        code = build / f"CMakeFiles/{isa}.dir/cpp/kernels/gemm/{isa}.cpp.o"
        loop = inner_loop(code, function, multiply)
        multiplies = [text for text in loop if text.startswith(multiply)]
        spills = sum(bool(re.search(r"\bsp\b|^st", text)) for text in loop)
        shares = {core: cycles(multiplies, core) / cycles(loop, core) for core in cores}
        print(
            f"{isa} {function.split('>')[0].split(',')[0]}: {len(multiplies)} multiplies in "
            f"{len(loop)} instructions, {spills} spills;",
            ", ".join(f"{core} {share:.0%}" for core, share in shares.items()),
        )
        passed &= spills == 0 and (WIDENING in function or max(shares.values()) >= LEAST_SHARE)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
