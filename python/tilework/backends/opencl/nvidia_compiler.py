"""Runs NVIDIA's compiler of OpenCL C in a process of its own, for which this file is the program.

The compiler is not thread-safe, so the driver builds one program at a time, and only in a context,
which takes a second to make. Its library needs neither. No specification covers the entry point:
it is only ever called where a crash does no harm.
"""

from __future__ import annotations

import ctypes
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

LIBRARY = "libnvidia-nvvm.so.4"


def ptx_of(source: str, options: Sequence[str], capability: tuple[int, int]) -> bytes | None:
    """None on any failure. The driver's own build then serves, or tells what is wrong."""
    if not Path(sys.executable or "").name.startswith("python"):  # An application embeds it.
        return None
    major, minor = capability
    target = f"-cl-nv-cstd=CL1.2 -nv-m64 -cl-nv-arch sm_{major}{minor}"
    command = [sys.executable, "-I", "-S", __file__, LIBRARY, target, *options]
    try:
        return subprocess.run(
            command, input=source.encode(), capture_output=True, check=True
        ).stdout
    except (OSError, subprocess.CalledProcessError):
        return None


def _main(library: str, *options: str) -> int:
    source, log, ptx = sys.stdin.buffer.read(), ctypes.c_char_p(), ctypes.c_char_p()
    texts, lengths = ctypes.c_char_p(source), ctypes.c_size_t(len(source))
    status: int = ctypes.CDLL(library).NvCliCompileProgram(
        *(ctypes.byref(texts), 1, ctypes.byref(lengths), " ".join(options).encode()),
        *(ctypes.byref(log), ctypes.byref(ptx)),
    )
    sys.stdout.buffer.write(ptx.value or b"")
    return status or not ptx.value


if __name__ == "__main__":
    sys.exit(_main(*sys.argv[1:]))
