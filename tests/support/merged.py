"""The decoder of an encoder-decoder as optimum exports it: a branch on whether there is a past."""

import io
import warnings

import onnx
from onnx import helper

_PARTS = [f"{side}.{part}" for side in ("decoder", "encoder") for part in ("key", "value")]


def export_merged(network, width):
    import torch
    from transformers import DynamicCache, EncoderDecoderCache

    class Decoder(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.network = network

        def forward(self, ids, mask, heard, *past):
            own, cross = DynamicCache(), DynamicCache()
            for layer in range(len(past) // 4):
                own.update(*past[4 * layer :][:2], layer)
                cross.update(*past[4 * layer :][2:4], layer)
            cache = EncoderDecoderCache(own, cross)
            result = self.network(
                decoder_input_ids=ids,
                attention_mask=mask,
                encoder_outputs=(heard,),
                past_key_values=cache,
            )
            layers = zip(own.layers, cross.layers, strict=True)
            return result.logits, *(x for both in layers for c in both for x in (c.keys, c.values))

    decoder = Decoder().eval()
    fed = torch.ones(2, 3, dtype=torch.int64), torch.ones(2, 5, dtype=torch.int64)
    fed += (torch.ones(2, 5, width),)
    with torch.no_grad():
        past = decoder(*fed)[1:]
    names = [f"{layer}.{part}" for layer in range(len(past) // 4) for part in _PARTS]
    axes = {"input_ids": {0: "n", 1: "new"}, "encoder_attention_mask": {0: "n", 1: "heard"}}
    axes["encoder_hidden_states"] = {0: "n", 1: "heard"}
    axes |= {f"past_key_values.{name}": {0: "n", 2: name.split(".")[1]} for name in names}
    outputs = ["logits", *(f"present.{name}" for name in names)]

    def exported(arguments, prefix):
        file, inputs = io.BytesIO(), list(axes)[: len(arguments)]
        with warnings.catch_warnings(), torch.no_grad():
            warnings.simplefilter("ignore")
            dynamic = {name: axes[name] for name in inputs}
            torch.onnx.export(
                decoder, arguments, file, input_names=inputs, dynamic_axes=dynamic, dynamo=False
            )
        model = onnx.load_from_string(file.getvalue())
        return onnx.compose.add_prefix(model, prefix, rename_inputs=False)

    first, later = exported(fed, "first/"), exported((*fed, *past), "later/")
    declared = {x.name: x for model in (first, later) for x in model.graph.input}
    flag = helper.make_tensor_value_info("use_cache_branch", onnx.TensorProto.BOOL, [1])
    then, otherwise = (
        helper.make_graph(g.node, "branch", [], g.output, g.initializer)
        for g in (later.graph, first.graph)
    )
    branch = helper.make_node("If", [flag.name], outputs, then_branch=then, else_branch=otherwise)
    results = [helper.make_tensor_value_info(y, onnx.TensorProto.FLOAT, None) for y in outputs]
    graph = helper.make_graph([branch], "merged", [*declared.values(), flag], results)
    return helper.make_model(graph, opset_imports=first.opset_import, ir_version=first.ir_version)
