"""Files as ONNX Runtime's optimiser and quantisers write them. They last as long as the process."""

import functools

from tests.support import networks


@functools.cache
def optimised_minilm():
    """After the transformer optimiser. Its inputs are those of `networks.tokens`."""
    from onnxruntime.transformers import optimizer

    path = networks.scratch("minilm_optimised.onnx")
    model = optimizer.optimize_model(networks.minilm(), "bert", num_heads=12, hidden_size=384)
    model.save_model_to_file(str(path))
    return path


@functools.cache
def qoperator_resnet50():
    """With uint8 activations, as ONNX Runtime advises for this format. Its input is "image"."""
    path = networks.scratch("resnet50_qoperator.onnx")
    exact = networks.exported(networks.resnet50)
    return networks.quantized(exact, path, signed=False, form="QOperator")
