"""ONNX Runtime's options. Most only tune that engine, and mean nothing to this one."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, fields
from enum import IntEnum
from typing import Any, NoReturn

import numpy as np
import onnx

from tilework import _native
from tilework.ort.errors import NATIVE_MODULE, lacking

# The session's entries that change results, unless they are "0".
_INEXACT_ENTRIES = (
    "optimization.enable_cast_chain_elimination",
    "optimization.enable_gelu_approximation",
    "session.set_denormal_as_zero",
)
_FROM_FILES = "all operators and weights must come from the model's files"
_OLD_OPSET = onnx.helper.make_opsetid("", 13)


class GraphOptimizationLevel(IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


def _refusal(name: str) -> Callable[..., NoReturn]:
    def refuse(*arguments: object, **keywords: object) -> NoReturn:
        raise lacking(name, _FROM_FILES)

    return refuse


class SessionRefusals:
    """The methods that change the model. `install()` puts them over ONNX Runtime's too."""

    __slots__ = ()
    add_initializer = _refusal("add_initializer")
    add_external_initializers = _refusal("add_external_initializers")
    add_external_initializers_from_files_in_memory = add_external_initializers
    register_custom_ops_library = _refusal("register_custom_ops_library")


class RunRefusals:
    __slots__ = ()
    add_active_adapter = _refusal("add_active_adapter")


@dataclass(slots=True)  # As there, setting an unknown field is an error.
class _Options:
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    def _add_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def _get_entry(self, key: str) -> str:
        if key not in self._entries:
            raise RuntimeError(f"the options have no entry {key!r}")
        return self._entries[key]


@dataclass(slots=True)
class SessionOptions(SessionRefusals, _Options):
    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: str = ""
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True

    add_session_config_entry = _Options._add_entry
    get_session_config_entry = _Options._get_entry

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Each shape gets its own plan anyway."""

    add_free_dimension_override_by_denotation = add_free_dimension_override_by_name


@dataclass(slots=True)
class RunOptions(RunRefusals, _Options):
    terminate: bool = False
    only_execute_path_to_fetches: bool = False

    add_run_config_entry = _Options._add_entry
    get_run_config_entry = _Options._get_entry


def as_ours(options: object) -> SessionOptions:
    """ONNX Runtime's own cannot be pickled."""
    if isinstance(options, SessionOptions):
        return options
    names = [each.name for each in fields(SessionOptions) if each.init]
    return SessionOptions(**{name: getattr(options, name) for name in names})


def require_no_weights(options: Any, names: Iterable[str]) -> None:
    """Of ONNX Runtime's own, made without `install()`. They do not list their weights, but refuse a
    name twice, which is tried on a copy. Only a session makes one."""
    native = sys.modules[NATIVE_MODULE]
    empty = onnx.helper.make_model(onnx.GraphProto(), ir_version=7, opset_imports=[_OLD_OPSET])
    holder = native.InferenceSession(options, empty.SerializeToString(), False, False)
    copy = holder.session_options
    value = sys.modules["onnxruntime"].OrtValue.ortvalue_from_numpy(np.zeros(1))
    for name in names:
        try:
            copy.add_initializer(name, value)
            copy.add_external_initializers([name], [value])
        except RuntimeError as error:
            raise lacking(f"way of replacing the weights {name!r}", _FROM_FILES) from error


def require_supported(options: SessionOptions) -> None:
    if options.optimized_model_filepath:
        raise lacking("optimized_model_filepath", "to keep a compiled session, pickle it")
    for key in _INEXACT_ENTRIES:
        with suppress(RuntimeError):
            if options.get_session_config_entry(key) != "0":
                raise lacking(key, "it changes results, so it cannot be ignored")


def threads_in(options: SessionOptions) -> int | None:
    count = options.intra_op_num_threads
    return min(count, _native.MAX_THREADS) if count > 0 else None
