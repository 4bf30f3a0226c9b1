"""The layers of exported decoders fuse into a few steps, and agree with PyTorch."""

import numpy as np
import pytest

import tilework as tw
from tests.support.decoders import export_decoder

pytestmark = pytest.mark.networks

GROUPED = dict(intermediate_size=128, num_key_value_heads=2, head_dim=16)
# The settings, and the steps from the first norm to attention that are no copies of the past.
FAMILIES = {
    "gpt2": ({}, []),
    "gptj": (dict(rotary_dim=8), ["rotary"] * 2),
    "gpt_neox": (dict(intermediate_size=128, rotary_pct=0.5), ["rotary"] * 2),
    "phi3": (GROUPED, ["rotary"] * 2),
    "qwen3": (GROUPED, ["rms_norm"] * 2 + ["rotary"] * 2),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_a_layer_and_its_last_position(family, tmp_path):
    import torch
    import transformers

    settings, before_attention = FAMILIES[family]
    sizes = dict(vocab_size=100, hidden_size=64, num_hidden_layers=1, num_attention_heads=4)
    config = transformers.AutoConfig.for_model(family, **sizes, **settings, pad_token_id=0)
    torch.manual_seed(0)
    network = transformers.AutoModelForCausalLM.from_config(config).eval()
    for name, parameter in network.named_parameters():
        parameter.data.normal_(1.0 if "norm" in name or "ln_" in name else 0.0, 0.15)
    g = tw.from_onnx(export_decoder(network, tmp_path / "decoder.onnx"))
    last = g.slice(g.outputs["logits"], [-1], [None], [1], name="last")
    model = tw.compile(g, outputs=[last])

    ids, positions = np.random.default_rng(0).integers(1, 100, (2, 7)), np.tile(range(7), (2, 1))
    feed = dict(input_ids=ids, attention_mask=np.ones_like(ids), position_ids=positions)
    for name in model.inputs.keys() - feed:
        feed[name] = np.zeros((2, model.inputs[name].shape[1], 0, 16), np.float32)
    with torch.no_grad():
        expected = network(torch.tensor(ids)).logits[:, -1:].numpy()
    np.testing.assert_allclose(model.run(feed)["last"], expected, atol=1e-4)

    steps = [row.op.split(" + ")[0] for row in model.explain() if row.kernel != "view"]
    front, back = (
        steps[steps.index("matmul") : steps.index("attention")],
        steps[steps.index("attention") :],
    )
    assert [op for op in front if op not in ("concat", "expand", "where")] == [
        "matmul",
        *before_attention,
    ]
    assert back[1] == "slice"
    assert ("swish gate" in back) == (settings is GROUPED)
