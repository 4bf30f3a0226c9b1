"""Runs clang-tidy on every C++ source of a build, and on each ISA's own header."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def main() -> None:
    entries = json.loads((Path(sys.argv[1]) / "compile_commands.json").read_bytes())
    entries = [e for e in entries if "/third_party/" not in e["file"]]
    # A kernel body is built for each ISA. Once is enough, since the microkernels bring in every
    # vector header.
    chosen = {(e["file"], e["output"] if "/gemm/" in e["file"] else ""): e for e in entries}

    def tidy(entry: dict[str, str]) -> bool:
        gcc_only = r" -Wno-maybe-uninitialized| -fno-schedule-insns| -fno-tree-pre"
        entry["command"] = re.sub(gcc_only, "", entry["command"])
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "compile_commands.json").write_text(json.dumps([entry]))
            command = ["clang-tidy", "--quiet", "-p", folder, entry["file"]]
            result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sys.exit(not all(list(pool.map(tidy, chosen.values()))))


if __name__ == "__main__":
    main()
