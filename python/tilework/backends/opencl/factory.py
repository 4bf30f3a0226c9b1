"""OpenCL's factory: a function for each kind of step."""

from __future__ import annotations

from collections.abc import Callable

from tilework.backends import copies
from tilework.backends.conv_methods import window_refusal
from tilework.backends.interface import Backend, Function
from tilework.backends.opencl import pointwise, reduction, typed
from tilework.backends.opencl.attention import choose_attention
from tilework.backends.opencl.choice import Chooser
from tilework.backends.opencl.conv_methods import choose_convolution
from tilework.backends.opencl.device import open_device
from tilework.backends.opencl.drivers import identity, usable_devices
from tilework.backends.opencl.function import Target
from tilework.backends.opencl.matmul import choose_matmul
from tilework.backends.opencl.sampling import Resample
from tilework.backends.opencl.stream import Stream
from tilework.backends.threads import default_threads
from tilework.backends.typed import computing_type
from tilework.graph import nodes
from tilework.graph.dataflow import Step
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import BFLOAT16, FLOAT64

# What a dynamic batch counts as there. At a batch of one, every method waits for its launches.
_DESKTOP_BATCH = 8

_FUNCTIONS: dict[type[nodes.Op], Callable[[Step, Target, Sizes], Function]] = {
    **dict.fromkeys(copies.OPS, pointwise.Copies),
    nodes.Activation: pointwise.Activation,
    nodes.Attention: choose_attention,
    nodes.Binary: pointwise.Binary,
    nodes.Conv: choose_convolution,
    nodes.Gather: typed.Gather,
    nodes.Map: typed.Map,
    nodes.MatMul: choose_matmul,
    nodes.Normalize: reduction.Normalize,
    nodes.Pool: reduction.Pool,
    nodes.Range: typed.Range,
    nodes.Reduce: reduction.Reduce,
    nodes.Resample: Resample,
    nodes.Scan: typed.Scan,
    nodes.Softmax: reduction.Softmax,
    nodes.Transfer: pointwise.Transfer,
}


class OpenClBackend(Backend):
    def __init__(self, index: int, threads: int | None) -> None:
        device = open_device(index)
        stream = self.memory = Stream(device)
        self._target = Target(stream, Chooser(device), stream.staging(threads or default_threads()))
        self.copies_wide_operands = self._target.chooser.has_tensor_cores
        self.fast_math_storage = BFLOAT16 if self.copies_wide_operands else None

    def refusal(self, step: Step) -> str | None:
        if not step.is_view and type(step.op) not in _FUNCTIONS:
            return f"it has no kernel for {step.op.kind}"
        if step.on_integers:
            return "it has no integer products"
        types = {x.dtype for x in (*step.inputs, step.output)}
        if FLOAT64 in types or (isinstance(step.op, nodes.Map) and computing_type(step) == FLOAT64):
            return "it has no float64"
        if isinstance(step.op, nodes.Gather) and not step.op.how.indexed:
            return "it gathers along at least one axis"
        if isinstance(step.op, (nodes.Conv, nodes.Pool)):
            return window_refusal(step.op.window)
        return None

    def function(self, step: Step, nominal: Sizes) -> Function:
        if self._target.stream.device.kind == "desktop_gpu":
            sizes = {name: max(size, _DESKTOP_BATCH) for name, size in nominal.values.items()}
            nominal = type(nominal)(sizes)
        return _FUNCTIONS[type(step.op)](step, self._target, nominal)


open_backend = OpenClBackend


def device_names() -> list[str]:
    return list(map(identity, usable_devices()))
