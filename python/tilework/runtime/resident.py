"""Runs on tensors that other libraries hold on the model's device. The results stay there too.

A dense tensor of the declared type that only the device reads or writes is copied within it. Any
other passes through the host.
"""

from __future__ import annotations

import functools
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from tilework import _native
from tilework.backends.interface import DeviceTensor, Exchange
from tilework.backends.region import NATIVE_TYPES, dense_strides
from tilework.errors import concerning
from tilework.graph.dtypes import DType
from tilework.notices import LOG
from tilework.runtime.inputs import as_plain_array
from tilework.runtime.pipeline import Pipeline
from tilework.runtime.program import Program

_ON_THE_HOST = (1, 3, 11)  # DLPack's types of device: the CPU, and CUDA's and ROCm's pinned memory.
_ADDRESS = np.dtype(np.uint64)


def lies_on_a_device(value: Any) -> bool:
    try:
        return type(value) is not np.ndarray and value.__dlpack_device__()[0] not in _ON_THE_HOST
    except (AttributeError, BufferError, RuntimeError, TypeError, ValueError):
        return False  # Taking it as an array will tell what it is.


class _Planned(NamedTuple):
    runner: _native.Runner
    outputs: list[tuple[DType, tuple[int, ...]] | None]  # Of those that are addressed.


class Resident:
    def __init__(self, pipeline: Pipeline, exchange: Exchange) -> None:
        self._pipeline, self._exchange, self._inputs = pipeline, exchange, pipeline.first.inputs
        self._is_whole = len(pipeline.programs) == 1
        self._addressable = pipeline.first.addressable if self._is_whole else frozenset[int]()
        self._planned = functools.lru_cache(maxsize=32)(functools.partial(_planned, pipeline.first))

    def run(self, inputs: Sequence[object], timeout: float) -> tuple[Any, ...]:
        taken = [self._taken(port, value) for port, value in enumerate(inputs)]
        if not self._is_whole:
            return tuple(
                map(self._exchange.uploaded, self._pipeline.run(tuple(taken), None, (), timeout))
            )
        addressed = frozenset(i for i, x in enumerate(taken) if not isinstance(x, np.ndarray))
        runner, described = self._planned(tuple(x.shape for x in taken), addressed)
        outputs = [each and self._exchange.empty(*each) for each in described]
        try:
            made = runner.run(tuple(map(_port, taken)), tuple(map(_port, outputs)), (), timeout)
        finally:
            for device in self._pipeline.devices:  # No copy may outlast its tensor.
                device.finish()
        return tuple(
            own or self._exchange.uploaded(y) for own, y in zip(outputs, made, strict=True)
        )

    def _taken(self, port: int, value: object) -> Any:
        """A tensor to address, or else an array."""
        declared = self._inputs[port]
        if lies_on_a_device(value):
            with concerning(f"input {declared.name!r}"):
                value = tensor = self._exchange.borrow(value)
            if port in self._addressable and tensor.dtype == declared.dtype and _is_dense(tensor):
                return tensor
            LOG.debug("input %r passes through the host", declared.name)
        return as_plain_array(value, declared)


def _planned(
    program: Program, shapes: Sequence[tuple[int, ...]], inputs: Collection[int]
) -> _Planned:
    count = len(program.inputs)
    addressed = {*inputs, *(port for port in program.addressable if port >= count)}
    plan, sizes, *_ = program.checked_schedule(shapes, (), addressed)
    types = [_ADDRESS if port in inputs else x.dtype for port, x in enumerate(program.inputs)]
    runner = _native.Runner(
        [NATIVE_TYPES[x] for x in types], lambda _, x: np.asarray(x), lambda *_: plan
    )
    outputs = [
        (y.dtype, sizes.shape(y.shape)) if port in addressed else None
        for port, y in enumerate(program.outputs, count)
    ]
    return _Planned(runner, outputs)


def _port(x: Any) -> Any:
    return x if x is None or isinstance(x, np.ndarray) else np.array(x.address, _ADDRESS)


def _is_dense(tensor: DeviceTensor) -> bool:
    axes = zip(
        tensor.shape,
        tensor.strides,
        dense_strides(tensor.shape, range(len(tensor.shape))),
        strict=True,
    )
    return all(size == 1 or stride == dense for size, stride, dense in axes)
