"""Runs single steps while a model is compiled, for the passes that fold constants."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from tilework import _native
from tilework.backends import Backends
from tilework.errors import concerning
from tilework.graph.dataflow import Dataflow, Epilogue, Step, Value
from tilework.graph.dtypes import Array
from tilework.graph.hints import Hints
from tilework.graph.weights import SMALL_CONSTANT
from tilework.passes import Services
from tilework.passes.choose import choose_kernels
from tilework.passes.layout import choose_layouts
from tilework.runtime.options import DEFAULT_HINTS
from tilework.runtime.program import Host, Program


def services_of(backends: Backends) -> Services:
    return Services(backends, _Evaluator(backends))


class _Evaluator:
    def __init__(self, backends: Backends) -> None:
        self._backends = backends
        self._runners: dict[Hashable, _native.Runner] = {}  # Layers repeat their small steps.

    def __call__(self, step: Step, arrays: Sequence[Array]) -> Sequence[Array]:
        kinds = ((x.shape, x.dtype) for x in (*step.inputs, *step.outputs))
        key = repr(step.op), *kinds  # Unlike equality, its text tells 0.0 from -0.0.
        is_small = all(x.size <= SMALL_CONSTANT for x in arrays)
        # Only a step that picks or places elements can fail by its values, and names itself then.
        is_shared = is_small and step.epilogue == Epilogue() and not step.op.own_ports
        with concerning(step.label):
            runner = (is_shared and self._runners.get(key)) or self._runner(step)
            if is_shared:
                self._runners[key] = runner
            return runner.run(tuple(arrays))

    def _runner(self, step: Step) -> _native.Runner:
        services = Services(self._backends, self)
        alone = choose_layouts(choose_kernels(_isolated(step), services), services)
        return Program(alone, Host(self._backends)).runner()


def _isolated(step: Step) -> Dataflow:
    """The step alone, at full precision on the CPU, with an input for each operand."""
    inputs: list[Value] = []

    def fed(value: Value) -> Value:
        inputs.append(Value(value.shape, value.dtype))
        return inputs[-1]

    outputs = [Value(y.shape, y.dtype) for y in step.outputs]
    alone = Step(step.op, step.inputs, outputs, step.origins, DEFAULT_HINTS, Hints(), step.epilogue)
    alone.replace_operands(fed)
    numbered = [{str(i): value for i, value in enumerate(values)} for values in (inputs, outputs)]
    return Dataflow(numbered[0], numbered[1], [alone])
