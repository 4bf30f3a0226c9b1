"""What the primitives on OpenCL share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar, cast

from tilework import _native
from tilework.backends.interface import Locate, Primitive
from tilework.backends.opencl.choice import Chooser
from tilework.backends.opencl.output import IDENTITY, Output
from tilework.backends.opencl.stream import Recording, Stream
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Step
from tilework.graph.dims import Sizes

_Op = TypeVar("_Op", bound=nodes.Op)


class Target(NamedTuple):
    stream: Stream
    chooser: Chooser
    staging: _native.Staging


class OpenClPrimitive(Primitive, Generic[_Op]):
    kernel: str  # For reports, unless it chooses among several.

    @classmethod
    def choose(cls, step: Step, target: Target, nominal: Sizes) -> Choice:
        return Choice(cls.kernel)

    def __init__(self, step: Step, target: Target) -> None:
        super().__init__(step)
        self.op = cast(_Op, step.op)
        self.stream, self.chooser = target.stream, target.chooser

    @abstractmethod
    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None: ...

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        recording = Recording(self.stream, locate.scratch)
        self.record(recording, locate, sizes)
        return recording.launches

    def output(self, locate: Locate, view: Callable[[Region], Region] = lambda x: x) -> Output:
        """The step's output and epilogue. `view` gives a tensor the axes that the kernel has."""
        terms, out = self.step.epilogue, locate(self.step.output)
        return Output(
            view(out),
            view(locate(terms.residual).broadcast(out.shape)) if terms.residual else None,
            locate(terms.scale) if terms.scale else None,
            locate(terms.bias) if terms.bias else None,
            terms.alpha,
            terms.beta,
            terms.activation or IDENTITY,
            locate(terms.numbers) if terms.numbers else None,
        )
