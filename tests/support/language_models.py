"""Tiny language models as GGUF files, written with the `gguf` package."""

import functools
import json
from itertools import pairwise

import gguf
import numpy as np
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

TEXTS = [
    "The capital of France is Paris. It's what they'd say, and I'LL agree; we've won't",
    "Größere Füße, déjà vu, naïve señor, İstanbul, e\u0301",
    "Привет, мир! Καλημέρα κόσμε. مرحبا بالعالم שלום עולם",
    "你好，世界。日本語のテキスト、カタカナ 한국어 नमस्ते दुनिया สวัสดีครับ",  # noqa: RUF001
    "😀 👩‍👩‍👧‍👦 🇫🇷 ✅🚀 a😀b",
    "3 33 333 3333 12345.678 1,000,000 ٣٤٥ ½ x²  7",
    " a  b   c\t\td \n\n \r\n\u00a0e\u3000f\u2003 \x0b\x0c g" + " " * 19 + "h  ",
    "def f(x):\n    return x[0] + camelCase/HTTPServer('a')!!!\n\n\n",
]
SPECIAL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
CHATML = (
    "{% for m in messages %}{{ '<|im_start|>' + m.role + '\n' + m.content + '<|im_end|>\n' }}"
    "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


@functools.cache
def trained_tokenizer(size=512):
    """Byte-level BPE. It is trained on whole lines, so its merges also cross the ends of words."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=size, special_tokens=SPECIAL, initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator(TEXTS, trainer)
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    return tokenizer


def vocabulary_of(tokenizer, pre="gpt-2"):
    """GGUF's metadata for a byte-level tokenizer."""
    tokens = [tokenizer.id_to_token(id) for id in range(tokenizer.get_vocab_size())]
    added = tokenizer.get_added_tokens_decoder()
    return {
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": pre,
        "tokenizer.ggml.tokens": tokens,
        "tokenizer.ggml.token_type": [3 if id in added else 1 for id in range(len(tokens))],
        "tokenizer.ggml.merges": [
            *map(" ".join, json.loads(tokenizer.to_str())["model"]["merges"])
        ],
        "tokenizer.ggml.bos_token_id": 0,
        "tokenizer.ggml.eos_token_id": 0,
    }


def tiny_llama(width=32, context=64):
    """Metadata and random tensors, for one layer."""
    metadata = vocabulary_of(trained_tokenizer()) | {
        "general.architecture": "llama",
        "llama.context_length": context,
        "llama.block_count": 1,
        "llama.embedding_length": width,
        "llama.feed_forward_length": width,
        "llama.attention.head_count": 2,
        "llama.attention.head_count_kv": 1,
        "llama.attention.layer_norm_rms_epsilon": 1e-5,
        "tokenizer.chat_template": CHATML,
    }
    rows = dict.fromkeys(["token_embd", "output"], len(metadata["tokenizer.ggml.tokens"]))
    rows |= {f"blk.0.attn_{name}": width // 2 for name in "kv"}
    rows |= {
        f"blk.0.{x}": width for x in ("attn_q", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
    }
    rng = np.random.default_rng(0)
    tensors = {name: rng.standard_normal((n, width), "f") / width**0.5 for name, n in rows.items()}
    tensors["output"] *= 3
    tensors["output"][: len(SPECIAL)] = 0  # So that it hardly ever ends by itself.
    norms = ("blk.0.attn_norm", "blk.0.ffn_norm", "output_norm")
    tensors |= {name: np.ones(width, "f") for name in norms}
    return metadata, {f"{name}.weight": tensor for name, tensor in tensors.items()}


def reciting(*chains):
    """A model in which each token of a chain is followed by the next, and any other by token 0."""
    metadata, tensors = tiny_llama()
    for name in ("token_embd", "output", "blk.0.attn_output", "blk.0.ffn_down"):
        tensors[f"{name}.weight"][:] = 0
    embedding, head = tensors["token_embd.weight"], tensors["output.weight"]
    for feature, (token, following) in enumerate(p for chain in chains for p in pairwise(chain)):
        embedding[token, feature], head[following, feature] = 1, 100
    return metadata, tensors


def write_gguf(path, metadata, tensors=()):
    """A value of None is left out. A tensor is an array, or bytes with their type."""
    writer = gguf.GGUFWriter(path, metadata.get("general.architecture", "llama"))
    for key, value in metadata.items():
        if key == "general.alignment":
            writer.add_custom_alignment(value)
        elif value is not None and key != "general.architecture":
            is_size = type(value) is int and value >= 0
            kind = gguf.GGUFValueType.UINT32 if is_size else gguf.GGUFValueType.get_type(value)
            writer.add_key_value(key, value, kind)
    for name, tensor in dict(tensors).items():
        if tensor is not None:
            data, kind = tensor if isinstance(tensor, tuple) else (tensor, None)
            writer.add_tensor(name, data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
