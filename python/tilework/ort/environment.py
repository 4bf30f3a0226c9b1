"""ONNX Runtime's functions that concern the whole process."""

from __future__ import annotations

from typing import NoReturn

from tilework.ort.errors import lacking

API_VERSION = "1.32.0"  # The release whose API this follows. Packages check it for features.
CPU_PROVIDER = "CPUExecutionProvider"


def get_available_providers() -> list[str]:
    return [CPU_PROVIDER]


def get_device() -> str:
    return "CPU"


def set_seed(seed: int) -> NoReturn:
    raise lacking("set_seed", "give each random node a `seed` attribute")


def _ignored(*arguments: object, **keywords: object) -> None:
    """Tilework has no log, no telemetry and no provider's libraries."""


get_all_providers = get_available_providers
set_default_logger_severity = set_default_logger_verbosity = _ignored
disable_telemetry_events = enable_telemetry_events = preload_dlls = _ignored
