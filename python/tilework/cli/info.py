"""`tilework info`."""

from __future__ import annotations

import argparse
import json
import platform

from tilework.backends import devices
from tilework.backends.cpu.machine import ISAS, Machine
from tilework.cli.options import Commands, add_command, add_json
from tilework.errors import printable
from tilework.version import VERSION


def add_commands(commands: Commands) -> None:
    add_json(
        add_command(commands, "info", "show the CPU's features, its kernels and the devices", _info)
    )


def _info(options: argparse.Namespace) -> None:
    machine, (found, absent) = Machine(None), devices()
    features = [name for name, isa in ISAS.items() if isa.supported]
    kernels = list(map(str, machine.microkernels.values()))
    if options.json:
        cpu = {"features": features, "isa": machine.isa, "threads": machine.threads}
        print(json.dumps({"version": VERSION, "cpu": cpu, "kernels": kernels, "devices": found}))
        return
    print(f"Tilework {VERSION}, Python {platform.python_version()}, {platform.machine()}")
    print(f"CPU features: {', '.join(features)}")
    print(f"In use: {machine.isa}, {machine.threads} threads")
    print("GEMM kernels:", *kernels, sep="\n  ")
    print(
        "Devices:",
        *(printable(f"{t}: {about}") for t, about in (found | absent).items()),
        sep="\n  ",
    )
