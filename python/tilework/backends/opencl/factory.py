"""OpenCL's factory: a primitive for each kind of step."""

from __future__ import annotations

from tilework.backends import copies
from tilework.backends.conv_methods import window_refusal
from tilework.backends.interface import Backend, Maker, Primitive
from tilework.backends.opencl import indexed, pointwise, reduction, typed
from tilework.backends.opencl.attention import Attentions
from tilework.backends.opencl.choice import Chooser
from tilework.backends.opencl.conv_methods import Convolutions
from tilework.backends.opencl.device import open_device
from tilework.backends.opencl.drivers import identity, usable_devices
from tilework.backends.opencl.matmul import MatMul
from tilework.backends.opencl.primitive import Target
from tilework.backends.opencl.sampling import Resample
from tilework.backends.opencl.sorting import TopK
from tilework.backends.opencl.stream import Stream
from tilework.backends.threads import default_threads
from tilework.backends.typed import computing_type
from tilework.cache.folder import Folder
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Step, Value
from tilework.graph.dims import Shape, Sizes
from tilework.graph.dtypes import BFLOAT16, FLOAT16, FLOAT64

# What a dynamic batch counts as there. At a batch of one, every method waits for its launches.
_DESKTOP_BATCH = 8

_PRIMITIVES: dict[type[nodes.Op], Maker[Target]] = {
    **dict.fromkeys(copies.OPS, pointwise.Copies),
    **dict.fromkeys((nodes.Activation, nodes.Binary, nodes.Formula), pointwise.Formula),
    nodes.Attention: Attentions(),
    nodes.ChannelMoments: reduction.ChannelMoments,
    nodes.Conv: Convolutions(),
    nodes.Gather: indexed.Gather,
    nodes.Map: typed.Map,
    nodes.MatMul: MatMul,
    nodes.Normalize: reduction.Normalize,
    nodes.Pool: reduction.Pool,
    nodes.Range: typed.Range,
    nodes.Reduce: reduction.Reduce,
    nodes.Resample: Resample,
    nodes.Accumulate: typed.Accumulate,
    nodes.Scatter: indexed.Scatter,
    nodes.Softmax: reduction.Softmax,
    nodes.TopK: TopK,
    nodes.Transfer: pointwise.Transfer,
}


class OpenClBackend(Backend):
    has_formulas = True

    def __init__(self, index: int, threads: int | None, cache: Folder | None) -> None:
        device = open_device(index)
        device.programs.cache = cache or device.programs.cache
        stream = self.memory = Stream(device)
        chooser = Chooser(device, stream.replays)
        self.identity = str((device.identity, stream.replays, chooser.tuned))
        self._target = Target(stream, chooser, stream.staging(threads or default_threads()))
        if chooser.has_tensor_cores:
            self.fast_math_storage, self.copies_operands_to = BFLOAT16, (BFLOAT16, FLOAT16)

    def refusal(self, step: Step) -> str | None:
        if not step.is_view and type(step.op) not in _PRIMITIVES:
            return f"it has no kernel for {step.op.kind}"
        if step.on_integers:
            return "it has no integer products"
        types = {x.dtype for x in (*step.inputs, *step.outputs)}
        if FLOAT64 in types or (isinstance(step.op, nodes.Map) and computing_type(step) == FLOAT64):
            return "it has no float64"
        if isinstance(step.op, (nodes.Gather, nodes.Scatter)) and not step.op.how.indexed:
            return "it indexes along at least one axis"
        if isinstance(step.op, (nodes.Conv, nodes.Pool)):
            return window_refusal(step.op.window)
        return None

    def takes_strides(self, step: Step, x: Value, strides: Shape) -> bool:
        if isinstance(step.op, nodes.Attention):
            return step.only_reads(x, 3)
        return type(step.op) in copies.OPS and x in step.inputs

    def choose(self, step: Step, nominal: Sizes) -> Choice:
        if self._target.stream.device.kind == "desktop_gpu":
            sizes = {name: max(size, _DESKTOP_BATCH) for name, size in nominal.named.items()}
            nominal = type(nominal)(sizes)
        return _PRIMITIVES[type(step.op)].choose(step, self._target, nominal)

    def build(self, step: Step) -> Primitive:
        return _PRIMITIVES[type(step.op)](step, self._target)


open_backend = OpenClBackend


def device_names() -> list[str]:
    return list(map(identity, usable_devices()))
