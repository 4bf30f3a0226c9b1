"""The tuner's results on disk. `docs/opencl.md` describes the format."""

from __future__ import annotations

import json
import math
import os
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import platformdirs

from tilework.backends.opencl.configs import kernel_named, with_settings
from tilework.backends.opencl.gemm import Method
from tilework.backends.opencl.problem import Problem
from tilework.backends.opencl.structs import TYPE_NAMES
from tilework.errors import DeviceError, ModelError, TileworkError
from tilework.files import replacing
from tilework.graph import arguments

VERSION = 1
Tuned: TypeAlias = dict[Problem, Method]

_TYPES = {dtype.name: dtype for dtype in TYPE_NAMES}
_SIZES = ("batches", "rows", "columns", "depth")
_NEAR = math.sqrt(2)


def path() -> Path:
    chosen = os.environ.get("TILEWORK_TUNING_FILE")
    return Path(chosen) if chosen else platformdirs.user_data_path("tilework") / "tuning.json"


def load() -> dict[str, Tuned]:
    """By device and driver. A file that cannot be used gives a warning, and nothing."""
    try:
        return _read(path())
    except _UnusableError as error:
        warnings.warn(f"{error}; the defaults apply", RuntimeWarning, stacklevel=1)
        return {}


def save(device: str, results: Tuned) -> None:
    """Adds to what the file holds. One that cannot be used is kept beside the new one."""
    target = path().resolve()
    try:
        try:
            devices = _read(target)
        except _UnusableError as error:
            devices, kept = {}, _set_aside(target)
            warnings.warn(f"{error}; it is kept as {kept}", RuntimeWarning, stacklevel=1)
        devices.setdefault(device, {}).update(results)
        entries = {
            name: [entry(*item) for item in tuned.items()] for name, tuned in devices.items()
        }
        _write_atomically(target, json.dumps({"version": VERSION, "devices": entries}, indent=1))
    except OSError as error:
        raise DeviceError(f"cannot write the tuning file {target}: {error}") from error


def nearest(tuned: Tuned, problem: Problem) -> Method | None:
    """Of the entries of the same kind whose sizes are all near the problem's."""

    def distance(other: Problem) -> float:
        pairs = zip(problem[:4], other[:4], strict=True)
        return max(max(a, b) / max(min(a, b), 1) for a, b in pairs)

    alike = (other for other in tuned if other[4:] == problem[4:])
    found = min(alike, key=distance, default=None)
    return tuned[found] if found and distance(found) <= _NEAR else None


class _UnusableError(Exception):
    pass


def _read(file: Path) -> dict[str, Tuned]:
    try:
        content = json.loads(file.read_bytes())
        if content["version"] != VERSION:
            raise ModelError(f"expected version {VERSION}, got {content['version']!r}")
        return {name: dict(map(parsed, entries)) for name, entries in content["devices"].items()}
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise _UnusableError(f"the tuning file {file} is damaged ({error!r})") from error
    except TileworkError as error:
        raise _UnusableError(f"the tuning file {file} cannot be used ({error})") from error


def entry(problem: Problem, method: Method) -> dict[str, object]:
    types = {"a_type": problem.a_type.name, "b_type": problem.b_type.name}
    return {
        "problem": problem._asdict() | types,
        "kernel": method.config.name,
        "config": method.config.settings(),
        "splits": method.splits,
    }


def parsed(stored: Mapping[str, Any]) -> tuple[Problem, Method]:
    given = stored["problem"]
    batches, rows, columns, depth = (arguments.integer(given[name], name, 1) for name in _SIZES)
    problem = Problem(
        *(batches, rows, columns, depth),
        a_type=_TYPES[given["a_type"]],
        b_type=_TYPES[given["b_type"]],
        taps=arguments.integer(given["taps"], "taps", 0),
        constant_b=arguments.flag(given["constant_b"], "constant_b"),
    )
    config = with_settings(kernel_named(stored["kernel"])(), stored["config"])
    splits = arguments.integer(stored["splits"], "splits", 1)
    if not problem.admits(config) or splits not in config.splits:
        raise ModelError(f"{config} cannot serve {problem} with splits={splits}")
    return problem, Method(config, problem.b_type, splits)


def _set_aside(file: Path) -> Path:
    if not file.is_file():
        raise OSError("it is not a file")
    handle, name = tempfile.mkstemp(".unused", f"{file.name}.", file.parent)
    os.close(handle)
    return file.replace(name)


def _write_atomically(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with replacing(file) as draft, draft.open("w", encoding="utf-8") as stream:
        stream.write(text)
        stream.flush()
        os.fsync(stream.fileno())
