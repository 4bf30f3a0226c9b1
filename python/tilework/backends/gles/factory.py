"""The factory of OpenGL ES: convolutions, with their epilogues. The rest runs on the CPU."""

from __future__ import annotations

import math
from collections.abc import Sequence
from operator import itemgetter

from tilework import _native
from tilework.backends.conv_methods import chosen, window_refusal
from tilework.backends.gles.convolution import Convolution, direct_choice, packed_shape
from tilework.backends.gles.device import usable_devices
from tilework.backends.gles.memory import Memory
from tilework.backends.interface import Backend, Locate, Primitive
from tilework.errors import DeviceError
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Layout, Step
from tilework.graph.dims import Sizes

_MOST_TRIPS = 60_000  # Mesa's software driver silently ends a shader's loops after 65,535.
_LACKING = "gles has only the direct method"


class GlesBackend(Backend):
    memory: Memory
    convolves_groups = False

    def __init__(self, index: int, threads: int | None, cache: object) -> None:
        devices = usable_devices()
        if index >= len(devices):
            listed = ", ".join(f"'gles:{i}' ({device.name})" for i, device in enumerate(devices))
            raise DeviceError(f"there is no target 'gles:{index}'; expected one of {listed}")
        self.memory = Memory(devices[index])
        self.identity = str((devices[index].name, devices[index].limits))

    def refusal(self, step: Step) -> str | None:
        if not isinstance(step.op, nodes.Conv):
            return None if step.is_view else "it has only convolutions"
        if step.on_integers:
            return "it has no integer products"
        if reason := window_refusal(step.op.window):
            return reason
        if not step.inputs[1].is_static:
            return "it needs filters of a fixed shape"
        filters, window = Sizes({}).shape(step.inputs[1].shape), step.op.window
        if 4 * math.prod(packed_shape(filters, False)) > self.memory.device.limits.buffer_bytes:
            return "the filters are larger than its buffers"
        if window.taps * (filters[1] + 3) > _MOST_TRIPS:
            return f"its sums have at most {_MOST_TRIPS} terms"
        return None

    def choose(self, step: Step, nominal: Sizes) -> Choice:
        if isinstance(step.op, nodes.Transfer):
            return Choice("transfer", step.output.storage)
        methods: dict[str, list[Choice] | str] = {
            "direct": [direct_choice(step, nominal)],
            "gemm": _LACKING,
            "winograd": _LACKING,
        }
        if step.hints.fast_math:
            step.notes.append("fast math unused: gles has no BF16")
        return chosen(step, methods, lambda offer: offer, itemgetter(0))

    def build(self, step: Step) -> Primitive:
        return (Transfer if isinstance(step.op, nodes.Transfer) else Convolution)(step, self.memory)


class Transfer(Primitive):
    def __init__(self, step: Step, memory: Memory) -> None:
        super().__init__(step)
        self._memory = memory

    def layout(self) -> Layout:
        return Layout(self.step.inputs[0].order)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        move = self._memory.download if self.step.output.memory is None else self._memory.upload
        return [move(locate(self.step.inputs[0]), locate(self.step.output))]


open_backend = GlesBackend


def device_names() -> list[str]:
    return [device.name for device in usable_devices()]
