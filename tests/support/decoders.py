"""Decoders of `transformers` as ONNX files, with their caches named as optimum names them."""

import warnings


def export_decoder(network, path, *, dynamo=False):
    """A causal language model. Its inputs are input_ids, attention_mask, position_ids and
    past_key_values.N.key and .value, and its outputs logits and present.N.key and .value."""
    import torch
    from transformers import DynamicCache

    class Decoder(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.network = network

        def forward(self, ids, mask, positions, past):
            cache = DynamicCache()
            for layer, (key, value) in enumerate(zip(past[::2], past[1::2], strict=True)):
                cache.update(key, value, layer)
            result = self.network(
                ids, attention_mask=mask, position_ids=positions, past_key_values=cache
            )
            return result.logits, *_tensors_of(result.past_key_values)

    with torch.no_grad():
        past = _tensors_of(network.eval()(torch.ones(2, 5, dtype=torch.int64)).past_key_values)
    ids, mask = torch.ones(2, 3, dtype=torch.int64), torch.ones(2, 8, dtype=torch.int64)
    positions = torch.arange(5, 8).repeat(2, 1)

    names = [f"{layer}.{part}" for layer in range(len(past) // 2) for part in ("key", "value")]
    inputs = ["input_ids", "attention_mask", "position_ids"]
    inputs += [f"past_key_values.{name}" for name in names]
    axes = [{0: "batch", 1: length} for length in ("sequence", "total", "sequence")]
    past_axes = [{0: "batch", 2: "past"} for _ in past]
    dynamic = (
        {"dynamic_shapes": (*axes, past_axes)}
        if dynamo
        else {"dynamic_axes": dict(zip(inputs, axes + past_axes, strict=True))}
    )
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            Decoder().eval(),
            (ids, mask, positions, past),
            path,
            input_names=inputs,
            output_names=["logits", *(f"present.{name}" for name in names)],
            dynamo=dynamo,
            verbose=False,
            **dynamic,
        )
    return path


def _tensors_of(cache):
    return [tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]


def in_four_bits(source, path):
    """By ONNX Runtime's quantiser: blocks of 32, and activations that may be rounded to 8 bits."""
    import onnx
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantizer = MatMulNBitsQuantizer(
        onnx.load(source), block_size=32, is_symmetric=True, accuracy_level=4
    )
    quantizer.process()
    onnx.save(quantizer.model.model, path)
    return path
