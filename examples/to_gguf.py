"""Writes a Llama or Qwen model of the Hugging Face hub, or of a folder, as a GGUF file."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  It teaches NumPy the checkpoints' BF16.
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
TYPES = ("F32", "F16", "BF16", "Q8_0", "Q5_1", "Q5_0", "Q4_1", "Q4_0")
ARCHITECTURES = {
    "llama": gguf.MODEL_ARCH.LLAMA,
    "qwen2": gguf.MODEL_ARCH.QWEN2,
    "qwen3": gguf.MODEL_ARCH.QWEN3,
}


def download(repository: str) -> Path:
    from huggingface_hub import snapshot_download

    files = ["config.json", "tokenizer*.json", "chat_template.jinja", "model*.safetensors"]
    return Path(snapshot_download(repository, allow_patterns=files))


def convert(folder: Path, path: Path, matrices: str, pre: str) -> Path:
    """`matrices` is one of TYPES, and `pre` llama.cpp's name for the byte-level tokenizer."""
    config = json.loads((folder / "config.json").read_bytes())
    if config["model_type"] not in ARCHITECTURES:
        raise SystemExit(f"expected one of {list(ARCHITECTURES)}, got {config['model_type']!r}")
    heads = config["num_attention_heads"]
    depth = config.get("head_dim") or config["hidden_size"] // heads

    partial = path.with_name(f"{path.name}.partial")
    writer = gguf.GGUFWriter(partial, config["model_type"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(depth)
    writer.add_value_length(depth)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    add_rotary(writer, config, depth)
    add_tokenizer(writer, folder, config, pre)
    for name, weights in tensors(folder, config, depth):
        kind = gguf.GGMLQuantizationType[matrices if weights.ndim == 2 else "F32"]
        writer.add_tensor(name, gguf.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return partial.replace(path)


def tensors(folder: Path, config: Any, depth: int) -> Iterator[tuple[str, NDArray[np.float32]]]:
    names = gguf.TensorNameMap(ARCHITECTURES[config["model_type"]], config["num_hidden_layers"])
    for file in sorted(folder.glob("*.safetensors")):
        with safe_open(file, "numpy") as checkpoint:
            for key in checkpoint.keys():  # noqa: SIM118  It is no mapping.
                name = names.get_name(key, (".weight", ".bias")) or key
                weights = checkpoint.get_tensor(key).astype(np.float32)
                if config["model_type"] == "llama" and name.split(".")[-2] in ("attn_q", "attn_k"):
                    # Each rotary pair becomes neighbours.
                    rows = np.arange(len(weights)).reshape(-1, 2, depth // 2)
                    weights = weights[rows.transpose(0, 2, 1).ravel()]
                yield name, weights


def add_rotary(writer: gguf.GGUFWriter, config: Any, depth: int) -> None:
    rope = config | (config.get("rope_parameters") or config.get("rope_scaling") or {})
    base, kind = rope.get("rope_theta", 1e4), rope.get("rope_type", rope.get("type", "default"))
    writer.add_rope_dimension_count(depth)
    writer.add_rope_freq_base(base)
    if kind == "linear":
        writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
        writer.add_rope_scaling_factor(rope["factor"])
    elif kind == "llama3":  # Pairs that made few turns in training are slowed down.
        turns = rope["original_max_position_embeddings"] / (2 * np.pi)
        turns *= base ** (np.arange(0, depth, 2) / -depth)
        bounds = rope["low_freq_factor"], rope["high_freq_factor"]
        speeds = np.interp(turns, bounds, (1 / rope["factor"], 1))
        writer.add_tensor("rope_freqs.weight", (1 / speeds).astype(np.float32))
    elif kind != "default":
        raise SystemExit(f"cannot write the rope scaling {kind!r}")


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: Any, pre: str) -> None:
    described = json.loads((folder / "tokenizer.json").read_bytes())
    entries = {
        id: (text, gguf.TokenType.NORMAL) for text, id in described["model"]["vocab"].items()
    }
    for token in described["added_tokens"]:
        kind = gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        entries[token["id"]] = token["content"], kind
    padding = gguf.TokenType.UNUSED
    rows = [entries.get(id, (f"[PAD{id}]", padding)) for id in range(config["vocab_size"])]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre)
    writer.add_token_list([text for text, _ in rows])
    writer.add_token_types([kind for _, kind in rows])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--model", default=SMOLLM, help="a repository or a folder")
    parser.add_argument("--pre", help="its tokenizer's name in GGUF, such as llama-bpe or qwen2")
    parser.add_argument("--type", choices=TYPES, default="Q8_0", help="of the matrices")
    options = parser.parse_args()
    if options.pre is None and options.model != SMOLLM:
        parser.error("another model needs --pre")
    if options.output.exists():
        parser.error(f"{options.output} exists")
    folder = Path(options.model) if Path(options.model).is_dir() else download(options.model)
    convert(folder, options.output, options.type, options.pre or "smollm")


if __name__ == "__main__":
    main()
