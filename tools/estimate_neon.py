"""Checks the inner loops of the Arm kernels: no spills, and llvm-mca's share of the peak.

    python tools/estimate_neon.py build/aarch64/gcc

The peak is what the same model gives for the loop's multiplies alone. It is an estimate: every
load is taken to hit L1.
"""

from __future__ import annotations

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

LEAST_SHARE = 0.9
NEWER = ["neoverse-n2", "neoverse-v1", "neoverse-v2"]
# The ISA, the full tile's function, its multiply, and the cores that choose this kernel.
KERNELS = [
    ("neon", r"multiply_tiles<.*Float32Step>, 12, 2>", "fmla", ["neoverse-n1", *NEWER]),
    ("neon", r"multiply_tiles<.*PairedHalfStep>, 12, 2>", "fmla", ["neoverse-n1", *NEWER]),
    ("neon_fhm", r"multiply_tiles<.*FmlalStep>, 12, 2>", "fmlal", NEWER),
    ("neon_bf16", r"multiply_tiles<.*MatrixStep>, 8, 3>", "bfmmla", NEWER),
    ("neon_dot", r"multiply_tiles<.*SdotStep>, 12, 2>", "sdot", ["neoverse-n1"]),
    ("neon_i8mm", r"multiply_tiles<.*MatrixStep>, 8, 3>", "smmla", NEWER),
    ("neon_dot", r"convolve_row<.*1, 3, 1, 2>", "sdot", ["neoverse-n1", *NEWER]),
    ("neon_dot", r"accumulate_groups<.*LaneDot, 32, 8>", "sdot", ["neoverse-n1"]),
    ("neon_i8mm", r"accumulate_groups<.*MatrixDot, 32, 8>", "smmla", NEWER),
]
# The kernels on block-quantised weights keep their FP32 sums in L1. Their loop has an ending for
# schemes with offsets and one for those without: the estimate is of the one that comes first.
IN_BLOCKS = "accumulate_groups"
# These widen, scale or broadcast on the multiply pipes too, so their share is only reported. The
# first serves where the FMLAL kernel cannot: on a core without that instruction, or on FP32 inputs.
WIDENING = f"PairedHalfStep|{IN_BLOCKS}|convolve_row"
# The file and the function of the vector kernels, whose share is of all their arithmetic.
VECTOR_KERNELS = {
    "depthwise": [
        r"convolve_rows<3, 1, 2, float>",
        r"convolve_rows<3, 2, 2, float>",
        r"convolve_rows<5, 1, 2, float>",
    ],
    "winograd": [
        r"transform_input_as<4, 3, float, float>",
        r"FloatTile<4, 3> ?>::finish_channels<2>",
    ],
}
ARITHMETIC = "fmla", "fmls", "fmul", "fadd", "fsub"
FEATURES = "+bf16,+fp16fml,+dotprod,+i8mm"
BRANCH = r"^(?:b|b\.\w+|[ct]bn?z)\s.*0x(\w+)$"


def output_of(*command: str | Path, given: str = "") -> str:
    return subprocess.run(command, input=given, check=True, capture_output=True, text=True).stdout


def inner_loop(code: Path, function: str, multiply: str | tuple[str, ...]) -> list[str]:
    """The straightest and shortest backward branch around the multiplies."""
    listing = output_of("llvm-objdump-19", "-dC", "--no-show-raw-insn", f"--mattr={FEATURES}", code)
    [body] = [b for b in listing.split("\n\n") if re.match(rf"\w+ <void .*?::{function}", b)]
    lines = {
        int(at, 16): text for at, text in re.findall(r"^ *(\w+):\s+(.+?)(?: <.*)?$", body, re.M)
    }
    loops = [
        [
            re.sub(BRANCH, "b.ne .", text)
            for at, text in lines.items()
            if int(to[1], 16) <= at <= end
        ]
        for end, last in lines.items()
        if (to := re.match(BRANCH, last))
    ]
    around = (loop for loop in loops if sum(t.startswith(multiply) for t in loop) >= 24)
    return min(around, key=lambda loop: (loop.count("b.ne ."), len(loop)))


def cycles(loop: list[str], core: str) -> float:
    options = ["-mtriple=aarch64", f"-mcpu={core}", f"-mattr={FEATURES}", "-iterations=1000"]
    report = output_of("llvm-mca-19", *options, given="\n".join(loop))
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / 1000


def optimised(build: Path, name: str) -> Path:
    """The emulated build leaves the vector kernels unoptimised."""
    entries = json.loads((build / "compile_commands.json").read_bytes())
    wanted = f"neon.dir/cpp/kernels/{name}.cpp.o"
    [command] = [shlex.split(e["command"]) for e in entries if e["output"].endswith(wanted)]
    command[command.index("-o") + 1] = str(code := build / f"{name}.o")
    output_of(*command, "-O3", "-DNDEBUG")
    return code


def report(title: str, loop: list[str], multiply: str | tuple[str, ...], cores: list[str]) -> float:
    """Gives the best share."""
    counted = [text for text in loop if text.startswith(multiply)]
    shares = {core: cycles(counted, core) / cycles(loop, core) for core in cores}
    print(
        f"{title.replace('.*', '')}: {len(counted)} of {len(loop)} instructions;",
        ", ".join(f"{core} {share:.0%}" for core, share in shares.items()),
    )
    return max(shares.values())


def main() -> None:
    build, faults = Path(sys.argv[1]), []
    for isa, function, multiply, cores in KERNELS:
        code = build / f"CMakeFiles/{isa}.dir/cpp/kernels/gemm/{isa}.cpp.o"
        loop = inner_loop(code, function, multiply)
        share = report(f"{isa} {function}", loop, multiply, cores)
        stray = r"\bsp\b" if re.search(IN_BLOCKS, function) else r"\bsp\b|^st|^mov\s+v"
        if any(re.search(stray, text) for text in loop):
            faults.append(f"{isa} {function} spills or moves its sums")
        if share < LEAST_SHARE and not re.search(WIDENING, function):
            faults.append(f"{isa} {function} is slow")
    for name, functions in VECTOR_KERNELS.items():
        code = optimised(build, name)
        for function in functions:
            loop = inner_loop(code, function, ARITHMETIC)
            report(f"neon {function}", loop, ARITHMETIC, ["neoverse-n1", *NEWER])
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
