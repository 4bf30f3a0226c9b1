"""Checks that the code of each ISA defines nothing outside that ISA's namespace.

    python tools/check_symbols.py build/host

The linker keeps one copy of an inline function, and could give a wide ISA's to a CPU that lacks it.
"""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

from tilework.backends.cpu.machine import ISAS


def strays(build: Path, isa: str) -> list[str]:
    first, *others = (build / f"CMakeFiles/{isa}.dir").rglob("*.o")
    command = ["nm", "--demangle", "--defined-only", "--extern-only", "--print-file-name"]
    symbols = subprocess.check_output([*command, first, *others], text=True).splitlines()
    return [symbol for symbol in symbols if f"tilework::{isa}::" not in symbol]


def main() -> None:
    found = [symbol for isa in ISAS if isa != "scalar" for symbol in strays(Path(sys.argv[1]), isa)]
    sys.exit("\n".join(found) or 0)


if __name__ == "__main__":
    main()
