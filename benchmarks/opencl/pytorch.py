"""PyTorch as the peer: on the GPU, at its best, and from host array to host array."""

import contextlib
import copy
import functools

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.opencl import networks
from benchmarks.opencl.engine import Engine
from tilework.backends.threads import default_threads

LAYOUTS = {"NCHW": torch.contiguous_format, "NHWC": torch.channels_last}


def configure():
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    torch.set_num_threads(default_threads())  # For its copies, as many as ours have.


class PyTorch:
    """One network at one batch size. Making it compiles, but runs nothing: cuDNN and Inductor pick
    their kernels by timing them, which has to wait until the GPU is otherwise idle."""

    def __init__(self, name, batch, dtype):
        torch.set_grad_enabled(False)
        self._network, self._output = networks.build(name), networks.output(name)
        self._host = {n: torch.from_numpy(x) for n, x in networks.inputs(name, batch).items()}
        self._pinned = {n: x.pin_memory() for n, x in self._host.items()}
        self._uploaded = {n: x.cuda() for n, x in self._host.items()}
        self._forwards, self.engines = {}, {}
        for title, layout in LAYOUTS.items():
            self._forwards[f"eager, {title}"] = self._forward(getattr(torch, dtype), layout)
        configure()
        self._forwards["torch.compile"] = _compiled(self._forwards["eager, NHWC"])

    def capture(self):
        """Gives the names of its engines: a CUDA graph of each form, with two ways to upload."""
        uploads = {"direct": self._upload_directly, "pinned": self._upload_through_pinned}
        for form, forward in self._forwards.items():
            for _ in range(2):
                forward()
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                result = forward()
            for way, upload in uploads.items():
                call = functools.partial(_replay, upload, graph, result)
                self.engines[f"{form}, {way}"] = Engine(call)
        return list(self.engines)

    def reference(self):
        """The result in float64, and the operations that it took."""
        with FlopCounterMode(display=False) as counter:
            result = self._forward(torch.float64, torch.contiguous_format, torch.float64)()
        return result.cpu().numpy(), counter.get_total_flops()

    def _forward(self, dtype, layout, result_type=torch.float32):
        network = copy.deepcopy(self._network).to("cuda", dtype, memory_format=layout)
        uploaded, output = self._uploaded, self._output

        def forward():
            inputs = {
                name: x.to(dtype, memory_format=layout) if x.is_floating_point() else x
                for name, x in uploaded.items()
            }
            return network(**inputs)[output].to(result_type)

        return forward

    def _upload_directly(self):
        for name, x in self._host.items():
            self._uploaded[name].copy_(x, non_blocking=True)

    def _upload_through_pinned(self):
        for name, x in self._host.items():
            self._uploaded[name].copy_(self._pinned[name].copy_(x), non_blocking=True)


def _replay(upload, graph, result):
    upload()
    graph.replay()
    return result.cpu().numpy()


class _CompiledError(Exception):
    pass


def _compiled(forward):
    """`torch.compile` works within the first call, so that call stops short of its kernels."""

    def inductor(graph, inputs):
        kernels, stops = torch._dynamo.lookup_backend("inductor")(graph, inputs), [_CompiledError]

        def run(*tensors):
            if stops:
                raise stops.pop()
            return kernels(*tensors)

        return run

    compiled = torch.compile(forward, backend=inductor, fullgraph=True)
    with contextlib.suppress(_CompiledError):
        compiled()
    return compiled
