"""Against `transformers`: each architecture with random weights, and a trained model."""

import json

import numpy as np
import pytest
from tokenizers import Tokenizer

import tilework as tw
import to_gguf
from tests.support.decoders import export_decoder
from tests.support.language_models import CHATML, TEXTS, trained_tokenizer

pytestmark = pytest.mark.networks

LLAMA_3 = dict(rope_type="llama3", factor=8.0, low_freq_factor=1.0, high_freq_factor=4.0)
LLAMA_3 |= dict(original_max_position_embeddings=32, rope_theta=500.0)
LINEAR = dict(rope_type="linear", factor=4.0, rope_theta=1e4)
FAMILIES = {
    "llama": ("llama", dict(tie_word_embeddings=True)),
    "llama 3": ("llama", dict(rope_parameters=LLAMA_3)),
    "llama linear": ("llama", dict(rope_parameters=LINEAR, attention_bias=True, mlp_bias=True)),
    "qwen2": ("qwen2", {}),
    "qwen3": ("qwen3", dict(head_dim=32, tie_word_embeddings=True)),
}
IDS = np.random.default_rng(0).integers(3, 512, 40)


def random_network(family, folder):
    """Saved in the folder, with a tokenizer that is smaller than its logits."""
    import torch
    import transformers

    kind, settings = FAMILIES[family]
    sizes = dict(hidden_size=64, intermediate_size=96, num_hidden_layers=2, vocab_size=520)
    sizes |= dict(num_attention_heads=4, num_key_value_heads=2, max_position_embeddings=128)
    config = transformers.AutoConfig.for_model(kind, **sizes, **settings, eos_token_id=0)
    network = transformers.AutoModelForCausalLM.from_config(config).eval()
    torch.manual_seed(0)
    for name, parameter in network.named_parameters():
        parameter.data.normal_(1.0 if "norm" in name else 0.0, 0.15)
    network.save_pretrained(folder)
    trained_tokenizer().save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": CHATML}))
    return network


def logits_of(network, ids):
    import torch

    with torch.no_grad():
        return network(torch.tensor(np.array([ids]))).logits[0].numpy()


def greedy(network, ids, count):
    import torch

    ids = torch.tensor(np.array([ids]))
    options = dict(max_new_tokens=count, do_sample=False, attention_mask=torch.ones_like(ids))
    return network.generate(ids, **options)[0, ids.shape[1] :].tolist()


def tokens_of(llm, prompt, count):
    list(stream := llm.stream(prompt, max_tokens=count, temperature=0))
    return stream.progress.tokens


@pytest.mark.parametrize("family", FAMILIES)
def test_architecture(family, tmp_path):
    network = random_network(family, tmp_path)
    llm = tw.text.load(to_gguf.convert(tmp_path, tmp_path / "m.gguf", "F32", "gpt-2"))
    # The cache is FP16.
    np.testing.assert_allclose(llm.logits(IDS), logits_of(network, IDS), atol=0.02)
    assert tokens_of(llm, IDS[:9], 8) == greedy(network, IDS[:9], 8)


def test_an_onnx_folder(tmp_path):
    network = random_network("qwen3", tmp_path)
    (tmp_path / "onnx").mkdir()
    file = export_decoder(network, tmp_path / "onnx/decoder.onnx")
    (tmp_path / "chat_template.jinja").write_text("<|im_start|>{{ messages[0].content }}")
    expected = greedy(network, IDS[:9], 8)
    llm = tw.text.load(tmp_path)
    assert [row.op for row in llm.model.explain()].count("cached_attention") == 2
    np.testing.assert_allclose(llm.logits(IDS), logits_of(network, IDS), atol=1e-4)
    assert tokens_of(llm, IDS[:9], 8) == expected
    assert llm.tokenize([{"role": "user", "content": "It"}]) == [1, *llm.tokenize("It")]
    assert (llm.context_length, llm.detokenize([519])) == (128, "")

    (tmp_path / "generation_config.json").write_text(json.dumps({"eos_token_id": [expected[3]]}))
    ended = expected[: expected.index(expected[3]) + 1]
    assert tokens_of(tw.text.load(file), IDS[:9], 8) == ended


def test_smollm_in_fp32_follows_pytorch(tmp_path):
    import torch
    import transformers

    folder = to_gguf.download(to_gguf.SMOLLM)
    llm = tw.text.load(path := to_gguf.convert(folder, tmp_path / "m.gguf", "F32", "smollm"))
    path.unlink()
    original = Tokenizer.from_file(str(folder / "tokenizer.json"))
    for text in TEXTS:
        assert llm.tokenize(text) == original.encode(text).ids
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    messages = [{"role": "user", "content": "Tell me a long story about a lighthouse."}]
    ids = tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
    assert llm.tokenize(messages) == ids
    found = tokens_of(llm, messages, 64)
    # One pass shows what PyTorch would choose at every step.
    network = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    assert found == logits_of(network, ids + found)[-65:-1].argmax(1).tolist()
