"""What `compile` returns."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tilework.errors import DeviceError, InputError, concerning, expected_one_of
from tilework.graph import arguments
from tilework.graph.dtypes import Array
from tilework.graph.tensor import TensorInfo
from tilework.runtime import reports
from tilework.runtime.pipeline import Pipeline

_SECONDS = (int, float, np.integer, np.floating)


class Signature(NamedTuple):
    inputs: dict[str, TensorInfo]
    outputs: dict[str, TensorInfo]
    pruned_inputs: frozenset[str]
    metadata: dict[str, str]


class Model:
    """A compiled network. Many threads may run it at once, and it can be pickled."""

    def __init__(
        self, pipeline: Pipeline, signature: Signature, pickled: Callable[[], tuple[Any, ...]]
    ) -> None:
        self._pipeline, self._pickled = pipeline, pickled
        self._inputs, self._outputs, self._pruned_inputs, self._metadata = signature
        self._devices = [device for program in pipeline.programs for device in program.devices]

    def __reduce__(self) -> tuple[Any, ...]:
        self._check_devices()
        return self._pickled()

    @property
    def inputs(self) -> Mapping[str, TensorInfo]:
        return MappingProxyType(self._inputs)

    @property
    def outputs(self) -> Mapping[str, TensorInfo]:
        return MappingProxyType(self._outputs)

    @property
    def metadata(self) -> Mapping[str, str]:
        return MappingProxyType(self._metadata)

    def __repr__(self) -> str:
        return f"Model({list(self._inputs)} -> {list(self._outputs)})"

    def run(
        self, inputs: Mapping[str, ArrayLike], timeout: float | None = None
    ) -> dict[str, Array]:
        """Takes and gives arrays by name. The outputs are new, and the caller's.

        After `timeout` seconds, the run stops at the end of its step with a `RunTimeoutError`.
        """
        seconds: Any = math.inf if timeout is None else timeout
        if not (isinstance(seconds, _SECONDS) and seconds >= 0):
            raise InputError(f"expected a number of seconds for timeout, got {timeout!r}")
        results = self._run(self._in_order(inputs), None, float(min(seconds, 10**9)))
        return dict(zip(self._outputs, results, strict=True))

    def __call__(self, /, *by_position: ArrayLike, **by_name: ArrayLike) -> Any:
        """Gives the output, or a tuple of them in their declared order."""
        arrays: tuple[object, ...] = by_position
        if by_name or len(by_position) != len(self._inputs):
            if len(by_position) > len(self._inputs):
                raise InputError(
                    f"expected the inputs {list(self._inputs)}, got {len(arrays)} arrays"
                )
            named = dict(zip(self._inputs, by_position, strict=False))
            if twice := sorted(named.keys() & by_name.keys()):
                raise InputError(f"input {twice[0]!r} is given both by position and by name")
            arrays = self._in_order(named | by_name)
        outputs = self._run(arrays)
        return outputs[0] if len(outputs) == 1 else outputs

    def explain(self) -> reports.Explanation:
        """A row for each step: its nodes, target, kernel and precision, and any unused hint."""
        return reports.explain(self._pipeline.programs)

    def profile(self, inputs: Mapping[str, ArrayLike], runs: int = 10) -> reports.Profile:
        """Each step's median time over `runs` runs, its GFLOP/s and its share of the whole."""
        with concerning("profile"):
            self._check_devices()
            count = arguments.integer(runs, "runs", 1)
            return reports.profile(list(self._pipeline.calls(self._in_order(inputs), {})), count)

    def _in_order(self, inputs: Mapping[str, ArrayLike]) -> tuple[object, ...]:
        if not isinstance(inputs, Mapping):
            raise InputError(
                f"expected a mapping from the names {list(self._inputs)} to arrays, "
                f"got {type(inputs).__name__}"
            )
        for name in inputs:
            if name not in self._inputs and name not in self._pruned_inputs:
                raise InputError(expected_one_of("input", name, self._inputs))
        for name, info in self._inputs.items():
            if name not in inputs:
                raise InputError(f"input {name!r} is missing; expected {info.dtype} {info.shape}")
        return tuple([inputs[name] for name in self._inputs])

    def _check_devices(self) -> None:
        for device in self._devices:
            device.check_usable()

    def _run(
        self,
        inputs: tuple[object, ...],
        outputs: tuple[Array, ...] | None = None,
        timeout: float = math.inf,
    ) -> tuple[Array, ...]:
        if self._devices:
            self._check_devices()
        try:
            return self._pipeline.run(inputs, outputs, (), timeout)
        except MemoryError as error:
            raise DeviceError("not enough memory to run the model on these inputs") from error
