"""What `compile` returns."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from tilework.backends.interface import DeviceMemory
from tilework.errors import (
    DeviceError,
    InputError,
    ModelError,
    concerning,
    expected_one_of,
    memory_for,
)
from tilework.graph import arguments
from tilework.graph.dtypes import Array, real_array
from tilework.graph.tensor import TensorInfo
from tilework.runtime.inputs import AssumptionError
from tilework.runtime.outputs import Outputs, filled, given_outputs, offered
from tilework.runtime.pipeline import Pipeline
from tilework.runtime.program import Program
from tilework.runtime.resident import Resident, lies_on_a_device
from tilework.runtime.variants import Variants

if TYPE_CHECKING:
    from tilework.runtime import reports
    from tilework.runtime.context import Context

_R = TypeVar("_R")
_SECONDS = (int, float, np.integer, np.floating)


class Signature(NamedTuple):
    inputs: dict[str, TensorInfo]
    outputs: dict[str, TensorInfo]
    pruned_inputs: frozenset[str]
    optional_inputs: frozenset[str]  # An ONNX file's that have a default.
    metadata: dict[str, str]
    is_whole: bool  # Otherwise its graph awaits the facts of a call, and only its variants run.


class Model:
    """A compiled network. Many threads may run it at once, and it can be pickled."""

    def __init__(
        self,
        pipeline: Pipeline,
        signature: Signature,
        pickled: Callable[[], tuple[Any, ...]],
        variants: Variants[Model] | None,
    ) -> None:
        self._pipeline, self._pickled, self._variants = pipeline, pickled, variants
        self._inputs, self._outputs = signature.inputs, signature.outputs
        self._pruned_inputs, self._optional_inputs = (
            signature.pruned_inputs,
            signature.optional_inputs,
        )
        self._metadata, self._is_whole = signature.metadata, signature.is_whole
        self._devices = pipeline.devices
        exchange = next(filter(None, (device.exchange for device in self._devices)), None)
        self._resident = Resident(pipeline, exchange) if exchange else None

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
        self,
        inputs: Mapping[str, ArrayLike],
        timeout: float | None = None,
        *,
        out: Mapping[str, Array] | None = None,
    ) -> dict[str, Array]:
        """Takes and gives arrays by name. The outputs are new, except those that `out` has.

        After `timeout` seconds, the run stops with a `RunTimeoutError`.
        """
        limit = limit_of(timeout)
        if out is None:
            results = self._serve(inputs, lambda model, arrays: model._run(arrays, None, limit))
        else:
            given = given_outputs(out, self._outputs)
            results = self._serve(inputs, lambda model, x: model._run_into(x, given, limit))
        return dict(zip(self._outputs, results, strict=True))

    def __call__(self, /, *by_position: ArrayLike, **by_name: ArrayLike) -> Any:
        """Gives the output, or a tuple of them in their declared order."""
        if by_position and type(first := by_position[0]) is not np.ndarray:
            _refuse_mapping(first)
        if not by_name and len(by_position) == len(self._inputs) and self._variants is None:
            outputs = self._run(by_position)
        else:
            if len(by_position) > len(self._inputs):
                raise InputError(
                    f"expected the inputs {list(self._inputs)}, got {len(by_position)} arrays"
                )
            named = dict(zip(self._inputs, by_position, strict=False))
            if twice := named.keys() & by_name.keys():
                raise InputError(f"input {min(twice)!r} is given both by position and by name")
            outputs = self._serve(named | by_name, Model._run)
        return outputs[0] if len(outputs) == 1 else outputs

    def memory(self, shapes: Mapping[str, Sequence[int]]) -> int:
        """The bytes that a run on inputs of these shapes takes, besides those and the weights."""
        with concerning("memory"), memory_for("plan it"):
            self._check_devices()
            return self._memory(_stand_ins(shapes))

    def _memory(self, inputs: Mapping[str, Array]) -> int:
        return self._serve(inputs, lambda model, arrays: model._pipeline.memory(arrays))

    def context(self) -> Context:
        """A new, empty state, for one conversation or stream."""
        raise ModelError("the model has no state; compile it with state='auto' or {input: output}")

    def explain(self) -> reports.Explanation:
        """A row for each step: its nodes, target, kernel and precision, and any unused hint."""
        from tilework.runtime import reports

        if self._is_whole:
            return reports.explain(self._pipeline.listing())
        latest = self._variants and self._variants.latest
        return latest.explain() if latest else reports.Explanation()

    def profile(self, inputs: Mapping[str, ArrayLike], runs: int = 10) -> reports.Profile:
        """Each step's median time over `runs` runs, its GFLOP/s and its share of the whole."""
        from tilework.runtime import reports

        with concerning("profile"):
            self._check_devices()
            count = arguments.integer(runs, "runs", 1)
            calls = self._serve(inputs, lambda model, arrays: model._pipeline.calls(arrays))
            return reports.profile(calls, count)

    def _serve(
        self, inputs: Mapping[str, ArrayLike], use: Callable[[Model, tuple[object, ...]], _R]
    ) -> _R:
        """`use` gets this model, or else the variant that the inputs need, and its arrays."""
        arrays, fed = self._in_order(inputs), self._optional_inputs.intersection(inputs)
        if self._variants is None:
            return use(self, arrays)

        def attempt(model: Model) -> _R:
            if model is self:
                return use(self, arrays)
            return use(model, model._in_order({n: inputs[n] for n in model._inputs if n in inputs}))

        names = *self._inputs, *fed
        return self._dispatch(fed, lambda: shapes_of({n: inputs[n] for n in names}), attempt)

    def _dispatch(
        self,
        fed: frozenset[str],
        shapes: Callable[[], Mapping[str, tuple[int, ...]]],
        attempt: Callable[[Model], _R],
    ) -> _R:
        """`fed` are the optional inputs of the call."""
        if self._variants is None:
            return attempt(self)
        sizes: Mapping[str, int] = {}
        if self._is_whole and not fed:
            try:
                return attempt(self)
            except AssumptionError as error:
                sizes = error.sizes
        self._check_devices()
        return self._variants.serve(shapes(), fed, sizes, attempt)

    def _in_order(self, inputs: Mapping[str, ArrayLike]) -> tuple[object, ...]:
        if type(inputs) is dict and inputs.keys() == self._inputs.keys():  # The rule, made quick.
            return tuple(map(inputs.__getitem__, self._inputs))
        if not isinstance(inputs, Mapping):
            raise InputError(
                f"expected a mapping from the names {list(self._inputs)} to arrays, "
                f"got {type(inputs).__name__}"
            )
        for name in inputs:
            if not (
                name in self._inputs or name in self._pruned_inputs or name in self._optional_inputs
            ):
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
        outputs: Outputs | None = None,
        timeout: float = math.inf,
    ) -> tuple[Array, ...]:
        if self._devices:
            self._check_devices()
        try:
            if self._resident and any(map(lies_on_a_device, inputs)):
                return self._resident.run(inputs, timeout)
            return self._pipeline.run(inputs, outputs, (), timeout)
        except MemoryError as error:
            raise DeviceError("not enough memory to run the model on these inputs") from error

    def _run_into(
        self, inputs: tuple[object, ...], given: Outputs, timeout: float = math.inf
    ) -> tuple[Array, ...]:
        return filled(
            given, list(self._outputs), self._run(inputs, offered(given, inputs), timeout)
        )


def _refuse_mapping(argument: object) -> None:
    if isinstance(argument, Mapping):
        raise InputError(
            "expected arrays, got a mapping; call `model.run(feed)` or `model(**feed)`"
        )


def limit_of(timeout: object) -> float:
    seconds: Any = math.inf if timeout is None else timeout
    if not (isinstance(seconds, _SECONDS) and seconds >= 0):
        if isinstance(timeout, Mapping):
            raise InputError(
                "expected the inputs first, as in `run(feed)`; `run(names, feed)` is ONNX "
                "Runtime's form, which `tilework.ort` has"
            )
        got = timeout if isinstance(timeout, _SECONDS) else type(timeout).__name__
        raise InputError(f"expected a number of seconds for timeout, got {got}")
    return float(min(seconds, 10**9))


def _stand_ins(shapes: Mapping[str, Sequence[int]]) -> dict[str, Array]:
    """Arrays of ones that take no memory."""
    if not isinstance(shapes, Mapping):
        raise InputError(f"expected a mapping from names to shapes, got {type(shapes).__name__}")
    arrays = {}
    for name, shape in shapes.items():
        try:
            sizes = [arguments.integer(n, "a size", 0) for n in arguments.items(shape, "its shape")]
            arguments.integer(math.prod(filter(None, sizes)), "its elements")
            arrays[name] = np.broadcast_to(True, sizes)
        except (ModelError, ValueError) as error:
            raise InputError(f"input {name!r}: {error}") from error
    return arrays


def shapes_of(feed: Mapping[str, Any]) -> dict[str, tuple[int, ...]]:
    shapes = {}
    for name, value in feed.items():
        with concerning(f"input {name!r}"):
            array = value if lies_on_a_device(value) else real_array(value, InputError)
            shapes[name] = tuple(array.shape)
    return shapes


# The inner interface. These are no methods, since all of those are public.

# On arrays in the order of the inputs.
run_in_order, run_in_order_into = Model._run, Model._run_into


def devices_of(model: Model) -> Collection[DeviceMemory]:
    return model._devices


def first_program_of(model: Model) -> Program:
    return model._pipeline.first


def optional_inputs_of(model: Model) -> frozenset[str]:
    return model._optional_inputs
