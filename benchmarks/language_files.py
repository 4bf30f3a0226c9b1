"""The language models that the benchmarks run. Each file is made once, in the folder given."""

import json
import logging
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

import to_gguf
from tests.support import decoders

# Llama 3.2 1B's layers, with SmolLM2's vocabulary.
ONE_BILLION = {
    "num_hidden_layers": 16,
    "hidden_size": 2048,
    "intermediate_size": 8192,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 64,
}


class LanguageFiles:
    def __init__(self, folder):
        self._folder = folder

    def gguf(self, model, kind):
        """`model` is "135M" or "1B". llama.cpp quantises it."""
        import llama_cpp

        path = self._folder / f"{model}_{kind}.gguf"
        if not path.exists():
            with self._writing(path) as partial:
                if kind == "F16":
                    source = to_gguf.download(to_gguf.SMOLLM)
                    source = source if model == "135M" else _enlarged(source, partial.parent)
                    to_gguf.convert(source, partial, kind, "smollm")
                else:
                    options = llama_cpp.llama_model_quantize_default_params()
                    options.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{kind}")
                    exact = self.gguf(model, "F16")
                    assert not llama_cpp.llama_model_quantize(bytes(exact), bytes(partial), options)
        return path

    def onnx(self, kind):
        """SmolLM2 in "FP32" from PyTorch's exporter, that file in "4 bits", or in 4 bits from ONNX
        Runtime's model "builder"."""
        folder = self._folder / kind
        if not folder.exists():
            with self._writing(folder) as partial:
                partial.mkdir()
                if kind == "FP32":
                    _export(partial / "model.onnx")
                elif kind == "4 bits":
                    logging.getLogger("onnxruntime").setLevel(logging.WARNING)
                    decoders.in_four_bits(self.onnx("FP32"), partial / "model.onnx")
                else:
                    _build(partial)
        return folder / "model.onnx"

    @contextmanager
    def _writing(self, path):
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            yield Path(scratch, path.name)
            Path(scratch, path.name).rename(path)


def _enlarged(source, folder):
    """With random weights."""
    for file in source.glob("tokenizer*.json"):
        shutil.copy(file, folder)
    config = json.loads((source / "config.json").read_bytes()) | ONE_BILLION
    (folder / "config.json").write_text(json.dumps(config))
    width, hidden = config["hidden_size"], config["intermediate_size"]
    narrow = config["num_key_value_heads"] * config["head_dim"]
    layer = {"input_layernorm": (width,), "post_attention_layernorm": (width,)}
    layer |= {f"self_attn.{x}_proj": (width if x in "qo" else narrow, width) for x in "qkvo"}
    layer |= {f"mlp.{x}_proj": (hidden, width) for x in ("gate", "up")}
    layer |= {"mlp.down_proj": (width, hidden)}
    shapes = {"embed_tokens": (config["vocab_size"], width), "norm": (width,)}
    for number in range(config["num_hidden_layers"]):
        shapes |= {f"layers.{number}.{name}": shape for name, shape in layer.items()}
    rng = np.random.default_rng(0)

    def drawn(shape):
        weights = (
            rng.standard_normal(shape, "f") / shape[-1] ** 0.5 if shape[1:] else np.ones(shape)
        )
        return weights.astype(np.float16)

    tensors = {f"model.{name}.weight": drawn(shape) for name, shape in shapes.items()}
    save_file(tensors, folder / "model.safetensors")
    return folder


def _export(path):
    from transformers import AutoModelForCausalLM

    network = AutoModelForCausalLM.from_pretrained(to_gguf.SMOLLM, dtype="float32")
    decoders.export_decoder(network, path)


def _build(folder):
    command = [sys.executable, "-m", "onnxruntime_genai.models.builder", "-p", "int4", "-e", "cpu"]
    command += ["-i", to_gguf.download(to_gguf.SMOLLM), "-o", folder, "-c", folder / "cache"]
    subprocess.run([*command, "--extra_options", "hf_token=false"], check=True, capture_output=True)
