"""The engines that run a whole ONNX file. Each sets itself up, and gives the call to be timed."""

import sys
from functools import partial

import numpy as np

import tilework as tw
from benchmarks.contest import FLUSHING, THREADS
from classify import CAT, load_photo
from tests.support.networks import onnxruntime_session
from tilework.backends.cpu.machine import Machine

HAS_BF16 = Machine(1).multiplies_bfloat16


def photo():
    return {"image": load_photo(CAT)}


def flops_of(path, feed):
    return sum(row.gflops * row.seconds for row in tw.compile(path).profile(feed, runs=1)) * 1e9


def tilework(path, feed, **options):
    return partial(tw.compile(path, **{"threads": THREADS, **options}), **feed)


def onnxruntime(path, feed, settings=(), fixed=True):
    """With the sizes fixed, which as a rule lets it optimise the most."""
    import onnx

    model = onnx.load(path)
    for x in (x for x in model.graph.input if fixed and x.name in feed):
        for dim, size in zip(x.type.tensor_type.shape.dim, feed[x.name].shape, strict=True):
            dim.dim_value = size
    session = onnxruntime_session(model, THREADS, FLUSHING | dict(settings))
    return lambda: session.run(None, feed)[0]


def openvino(path, feed, precision="f32"):
    """With the sizes fixed, and told its precision: it would pick BF16 by itself."""
    sys.modules["openvino_telemetry"] = None  # It then reports nothing.
    import openvino as ov

    core = ov.Core()
    model = core.read_model(path)
    model.reshape({name: array.shape for name, array in feed.items()})
    options = {
        "INFERENCE_PRECISION_HINT": precision,
        "INFERENCE_NUM_THREADS": THREADS,
        "PERFORMANCE_HINT": "LATENCY",
    }
    request = core.compile_model(model, "CPU", options).create_infer_request()
    return lambda: request.infer(feed, share_inputs=True, share_outputs=True)[0]


def ncnn(path, feed, winograd=True):
    """In FP32, which it would narrow by itself."""
    import ncnn

    net, [image] = ncnn.Net(), feed.values()
    net.opt.num_threads, net.opt.use_winograd_convolution = THREADS, winograd
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    net.opt.use_bf16_packed = net.opt.use_bf16_storage = False
    assert net.load_param(str(path.with_suffix(".param"))) == 0
    assert net.load_model(str(path.with_suffix(".bin"))) == 0

    def call():
        with net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(image[0]))
            return np.array(extractor.extract("out0")[1])[None]

    return call
