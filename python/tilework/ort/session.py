"""ONNX Runtime's session, around a compiled model."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tilework.errors import TileworkError, expected_one_of
from tilework.graph.dtypes import Array
from tilework.ort.binding import IOBinding, OrtValue
from tilework.ort.description import ModelMetadata, NodeArg, describe
from tilework.ort.environment import CPU_PROVIDER
from tilework.ort.errors import Fail, InvalidArgument, MissingInput, error_of, lacking, translated
from tilework.ort.options import (
    RunOptions,
    RunRefusals,
    SessionOptions,
    SessionRefusals,
    as_ours,
    require_no_weights,
    require_supported,
    threads_in,
)
from tilework.runtime.compile import compile


class InferenceSession:
    """Any providers may be named, and all mean the CPU, as in ONNX Runtime's build for it."""

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Sequence[Any] | None = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
        **kwargs: object,
    ) -> None:
        if not isinstance(path_or_bytes, (str, bytes, os.PathLike)):
            raise TypeError(f"expected a path or bytes, got {type(path_or_bytes).__name__}")
        # Packages read these three.
        self._model_path = None if isinstance(path_or_bytes, bytes) else os.fspath(path_or_bytes)
        self._model_bytes = path_or_bytes if isinstance(path_or_bytes, bytes) else None
        options: Any = sess_options or SessionOptions()
        self._sess_options: SessionOptions = options
        require_supported(options)
        try:
            # The others are mangled, since subclasses have names of their own.
            self.__model = compile(path_or_bytes, threads=threads_in(options))
            self.__description = describe(path_or_bytes, self.__model)
        except TileworkError as error:
            raise translated(error) from error
        if not isinstance(options, SessionRefusals):
            require_no_weights(options, self.__description.weights)
        self.__outputs = [y.name for y in self.__description.outputs]  # A file may repeat one.
        self.__dtypes = {name: info.dtype for name, info in self.__model.inputs.items()}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_sess_options": as_ours(self._sess_options)}

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Array]:
        feed = self.__checked(input_feed)
        if run_options is not None:
            self.__check_options(run_options)
        try:
            results = self.__model.run(feed)
        except TileworkError as error:
            raise translated(error) from error
        try:
            return [results[name] for name in output_names or self.__outputs]
        except KeyError as error:
            message = expected_one_of("output", error.args[0], results)
            raise error_of(InvalidArgument, message) from None

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        arrays = InferenceSession.run(self, output_names, input_dict_ort_values, run_options)
        return list(map(OrtValue, arrays))

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        if not (names := list(iobinding._outputs)):
            raise error_of(InvalidArgument, "expected at least one output to be bound")
        iobinding._receive(InferenceSession.run(self, names, iobinding._inputs, run_options))

    def get_inputs(self) -> list[NodeArg]:
        return self.__description.inputs

    def get_outputs(self) -> list[NodeArg]:
        return self.__description.outputs

    def get_overridable_initializers(self) -> list[NodeArg]:
        return self.__description.optional_inputs

    def get_modelmeta(self) -> ModelMetadata:
        return self.__description.metadata

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    def get_providers(self) -> list[str]:
        return [CPU_PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {CPU_PROVIDER: {}}

    def set_providers(
        self,
        providers: Sequence[Any] | None = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
    ) -> None:
        pass

    def disable_fallback(self) -> None:
        """There is no other provider to fall back on."""

    enable_fallback = disable_fallback

    def end_profiling(self) -> str:
        if self._sess_options.enable_profiling:
            raise lacking("profile files", "use `tilework.compile(path).profile(inputs)`")
        return ""

    def __check_options(self, options: Any) -> None:
        if options.terminate:
            raise error_of(Fail, "the run was terminated by its RunOptions")
        if self.__description.optional_inputs and not isinstance(options, RunRefusals):
            # They would not tell of an adapter, which feeds those inputs.
            raise lacking("RunOptions for this model", "make them after tilework.ort.install()")

    def __checked(self, feed: Mapping[str, Any]) -> Mapping[str, Any]:
        """ONNX Runtime converts lists but never arrays, and takes None for an input's default."""
        dtypes = self.__dtypes
        for name, dtype in dtypes.items():
            value = feed.get(name)
            if value is None:
                raise MissingInput(f"input {name!r} is missing; expected all of {list(dtypes)}")
            if isinstance(value, np.ndarray) and value.dtype != dtype:
                message = f"input {name!r}: expected dtype {dtype}, got {value.dtype}"
                raise error_of(InvalidArgument, message)
        if len(feed) == len(dtypes):
            return feed
        return {name: value for name, value in feed.items() if value is not None}
