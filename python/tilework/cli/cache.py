"""`tilework cache`."""

from __future__ import annotations

import argparse
import json
import time
from pathlib import Path

from tilework.cache.folder import Folder
from tilework.cli.options import Commands, add_command, add_json
from tilework.errors import printable


def add_commands(commands: Commands) -> None:
    cache = add_command(commands, "cache", "list or clear the compiled models on disk", _cache)
    cache.add_argument("action", nargs="?", choices=["list", "clear"], default="list")
    cache.add_argument("--folder", type=Path, help="default: that of cache=True")
    add_json(cache)


def _cache(options: argparse.Namespace) -> None:
    folder = Folder.at(options.folder) or Folder.default()
    entries = [(listed, listed.label) for listed in folder.entries()]
    if clears := options.action == "clear":
        folder.clear()
    if options.json:
        rows = [
            {"file": str(x.path), "bytes": x.size, "last_used": x.last_used, "holds": label}
            for x, label in entries
        ]
        print(json.dumps({"folder": str(folder.path), "limit": folder.limit, "entries": rows}))
        return
    for listed, label in () if clears else entries:
        used = time.strftime("%Y-%m-%d %H:%M", time.localtime(listed.last_used))
        print(f"{listed.size / 2**20:9.1f} MiB  {used}  {printable(label)}")
    total, place = sum(x.size for x, _ in entries) / 2**20, printable(str(folder.path))
    summary = f"{len(entries)} entries, {total:.1f} MiB"
    if clears:
        print(f"Removed {summary}, from {place}")
    else:
        print(f"{summary} of at most {folder.limit / 2**20:.0f}, in {place}")
