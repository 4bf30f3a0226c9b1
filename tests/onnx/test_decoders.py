"""Decoders with state, in the forms that exporters write, against ONNX Runtime."""

import numpy as np
import onnx
import pytest

import tilework as tw
from tests.support.decoders import export_decoder
from tests.support.harness import normal
from tests.support.merged import export_merged
from tests.support.state import count_plans, follow, has_only_caches, state_rows
from tilework.runtime import compiler

RNG = np.random.default_rng(0)
NUMBERS = """float low = {-3.4028235e38}, float none = {0}, int64 zero = {0}, int64 one = {1},
    int64 two = {2}, int64[1] at0 = {0}, int64[1] at1 = {1}, int64[2] at12 = {1, 2},
    int64[1] at3 = {3}, int64[1] rest = {-1}, int64[4] heads = {0, 0, -1, 16}"""


def decoder(body, total="total", past="past", more="", **weights):
    """`body` makes y and the presents from q, k and v, which have 4, 2 and 2 heads of 16."""
    cache = f"float[n, 2, {past}, 16]"
    text = f"""<ir_version: 10, opset_import: ["" : 23, "com.microsoft" : 1]>
    g (float[n, s, 128] inputs_embeds, int64[n, {total}] attention_mask, {more}
       {cache} "past_key_values.0.key", {cache} "past_key_values.0.value")
    => (float[?, ?, 64] y, float[?, 2, ?, 16] "present.0.key", float[?, 2, ?, 16] "present.0.value")
    <{NUMBERS}, int64[3] widths = {{64, 32, 32}}> {{
        q, k, v = Split<axis = 2>(inputs_embeds, widths)
        past_shape = Shape("past_key_values.0.key") mask_shape = Shape(attention_mask)
        P = Gather(past_shape, two) T = Gather(mask_shape, one) S = Sub(T, P)
        {body} }}"""
    text = text.replace("PASTS", '"past_key_values.0.key", "past_key_values.0.value"')
    model = onnx.parser.parse_model(text.replace("PRESENTS", '"present.0.key", "present.0.value"'))
    model.graph.initializer.extend(onnx.numpy_helper.from_array(x, n) for n, x in weights.items())
    return model


def steps(*counts, batch=2, mask=None):
    feeds = [{"inputs_embeds": normal(RNG, batch, count, 128)} for count in counts]
    return feeds if mask is None else [feeds[0] | {"attention_mask": np.int64(mask)}, *feeds[1:]]


def attention(mask, causal=0):
    heads = f"q_num_heads = 4, kv_num_heads = 2, is_causal = {causal}"
    return f"y, PRESENTS = Attention<{heads}>(q, k, v, {mask}, PASTS)"


POSITIONS = """keys = Range(zero, T, one) own = Range(P, T, one) rows = Unsqueeze(own, at1)
    real = Cast<to = 9>(attention_mask) padding = Unsqueeze(real, at12) """
MASKS = {
    "compared": """seen = LessOrEqual(keys, rows) both = And(seen, padding)
        m = Where(both, none, low)""",
    "window": """seen = LessOrEqual(keys, rows) far = Sub(rows, two) near = Greater(keys, far)
        band = And(seen, near) m = And(band, padding)""",
    # As transformers 4.30 wrote it.
    "concatenated": """new = Range(zero, S, one) next = Add(new, one) column = Unsqueeze(next, at1)
        seen = Less(new, column) square = Where(seen, none, low) s1 = Unsqueeze(S, at0)
        p1 = Unsqueeze(P, at0) left = Concat<axis = 0>(s1, p1) zeros = ConstantOfShape(left)
        causal = Concat<axis = 1>(zeros, square) hidden = Where(padding, none, low)
        m = Min(causal, hidden)""",
    # As transformers 4.45 wrote it.
    "scattered": """s1 = Unsqueeze(S, at0) t1 = Unsqueeze(T, at0) size = Concat<axis = 0>(s1, t1)
        full = Expand(low, size) upper = Trilu(full, one) later = Greater(keys, rows)
        factor = Cast<to = 1>(later) causal = Mul(upper, factor) new = Range(zero, S, one)
        column = Unsqueeze(new, at1) i = Expand(column, size) j = Expand(keys, size)
        i1 = Unsqueeze(i, rest) j1 = Unsqueeze(j, rest) places = Concat<axis = 2>(i1, j1)
        again = ScatterND(full, places, causal) m = Where(padding, again, low)""",
    "bias": """gap = Sub(rows, keys) distance = Abs(gap) near = Min(distance, two)
        bias = Gather(table, near) seen = LessOrEqual(keys, rows) both = And(seen, padding)
        m = Where(both, bias, low)""",
    "summed": """counts = CumSum(attention_mask, one) slopes = Cast<to = 1>(counts)
        bias = Unsqueeze(slopes, at12) seen = LessOrEqual(keys, rows) m = Where(seen, bias, low)""",
}
LEFT_PADDED = [[0, 0, 1, 1], [1, 1, 1, 1]]


@pytest.mark.parametrize("name", MASKS)
def test_masks(monkeypatch, name):
    source = decoder(POSITIONS + MASKS[name] + attention("m"), table=normal(RNG, 3))
    model = tw.compile(source, state="auto")
    assert has_only_caches(model)
    plans = count_plans(monkeypatch)
    follow(model, source, steps(4, 1, 1, 3, 1, 1))
    assert len(plans) == 3
    follow(model, source, steps(4, 1, 1, 250, 1, 1, 1, mask=[[1, 0, 1, 1], [1, 1, 1, 1]]))
    assert len(plans) == 7
    follow(model, source, feeds := steps(4, 1, 2, mask=LEFT_PADDED), real_only=True)
    # ONNX Runtime zeroes a query that sees only padding, and ONNX's definition does not.
    empty = {
        f"past_key_values.0.{x}": np.zeros((2, 2, 0, 16), np.float32) for x in ("key", "value")
    }
    expected = tw.compile(source).run(feeds[0] | empty)["y"]
    np.testing.assert_allclose(model.context().run(feeds[0])["y"], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "padding"),
    [("compared", 9), ("concatenated", 9), ("scattered", 9), ("window", 0), ("window", 9)],
)
def test_a_causal_mask_is_never_made(monkeypatch, name, padding):
    model = tw.compile(decoder(POSITIONS + MASKS[name] + attention("m")), state="auto")
    plans = count_plans(monkeypatch)
    for count in (256, 1024):
        model.context().run(steps(count, batch=1, mask=[np.arange(count) >= padding])[0])
    assert plans[1].plan.arena_bytes < 4.5 * plans[0].plan.arena_bytes


def test_a_mask_that_cannot_be_followed_is_planned_for_each_step():
    body = POSITIONS + "ramp = Cast<to = 1>(keys) bias = Softmax(ramp) z = Unsqueeze(bias, at0) "
    source = decoder(body + "r = Cast<to = 1>(rows) m = Mul(z, r)" + attention("m", 1))
    model = tw.compile(source, state="auto")
    [row] = state_rows(model)
    assert (row.kernel, "planned anew: softmax" in row.note) == ("cache", True)
    follow(model, source, steps(3, 1, 2))


@pytest.mark.parametrize(("total", "past"), [("s", "s"), ("s", "past"), ("t", "t"), ("?", "?")])
def test_names_of_sizes_promise_nothing(monkeypatch, total, past):
    source = decoder(POSITIONS + MASKS["compared"] + attention("m"), total, past)
    model = tw.compile(source, state="auto")
    assert has_only_caches(model)
    monkeypatch.delattr(compiler, "_lowered")  # No step compiles a variant.
    follow(model, source, steps(1, 1, 3, 1))


def test_a_variant_takes_over_the_caches():
    body = """shape = Shape(q) count = Gather(shape, one) alone = Equal(count, one)
        scaled = If(alone) <then_branch = a () => (float[] same) { same = Identity(q) },
            else_branch = b () => (float[] twice) { twice = Add(q, q) }>"""
    source = decoder(body + attention('""', 1).replace("(q,", "(scaled,"))
    model = tw.compile(source, state="auto")
    assert has_only_caches(model)
    follow(model, source, steps(3, 1, 2, 1))


@pytest.mark.parametrize(
    ("operands", "attributes", "mask"),
    [
        ("q, k, v", "", None),
        ("q, k, v", ", local_window_size = 3", [[1, 1, 0, 0], [1, 1, 1, 1]]),
        ('inputs_embeds, "", ""', ", do_rotary = 1", [[1, 1, 1, 1], [1, 0, 0, 0]]),
    ],
)
def test_group_query_attention(monkeypatch, operands, attributes, mask):
    """With its lengths as ONNX Runtime's model builder computes them. A batch may be ragged."""
    source = decoder(
        f"""count = ReduceSum<keepdims = 0>(attention_mask, at1) last = Sub(count, at1)
        lengths = Cast<to = 6>(last) total = Cast<to = 6>(T)
        y, PRESENTS = com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 2{attributes}>
            ({operands}, PASTS, lengths, total{", cos, sin" * ("rotary" in attributes)})""",
        cos=normal(RNG, 20, 8),
        sin=normal(RNG, 20, 8),
    )
    model = tw.compile(source, state="auto")
    assert has_only_caches(model)
    plans = count_plans(monkeypatch)
    follow(model, source, steps(4, *[1] * 6, mask=mask), real_only=True)
    assert len(plans) == 2


def test_multi_head_attention():
    source = decoder(
        """half, other = Split<axis = 2, num_outputs = 2>(q) flags = Cast<to = 6>(attention_mask)
        z, PRESENTS = com.microsoft.MultiHeadAttention<num_heads = 2, unidirectional = 1>
            (half, k, v, "", flags, "", PASTS) y = Concat<axis = 2>(z, other)"""
    )
    model = tw.compile(source, state="auto")
    assert has_only_caches(model)
    follow(model, source, steps(4, 1, 2, 1, mask=LEFT_PADDED), real_only=True)


def test_the_encoders_keys_are_fed_once():
    names = [f"past_key_values.0.encoder.{part}" for part in ("key", "value")]
    cross = f"""a = Reshape(own, heads) b = Transpose<perm = [0, 2, 1, 3]>(a)
        c = Attention(b, "{names[0]}", "{names[1]}") d = Transpose<perm = [0, 2, 1, 3]>(c)
        shape = Shape(own) y = Reshape(d, shape)"""
    more = "".join(f'float[n, 4, e, 16] "{name}", ' for name in names)
    source = decoder(attention('""', 1).replace("y,", "own,") + cross, more=more)
    model, feeds = tw.compile(source, state="auto"), steps(2, 1, 1)
    assert has_only_caches(model)
    with pytest.raises(tw.InputError, match=r"encoder\.key' is missing"):
        model.context().run(feeds[0])
    feeds[0] |= {name: normal(RNG, 2, 4, 300, 16) for name in names}
    with pytest.raises(tw.InputError, match="is state"):
        follow(model, source, feeds).run(feeds[0])


SMALL = dict(vocab_size=50, hidden_size=32, intermediate_size=48, num_hidden_layers=2)
GROUPED = dict(num_attention_heads=4, num_key_value_heads=2, **SMALL)


@pytest.mark.networks
@pytest.mark.parametrize(
    ("family", "config", "attention", "dynamo"),
    [
        ("llama", GROUPED | dict(num_hidden_layers=1), "sdpa", True),
        ("qwen2", GROUPED, "eager", False),
        ("mistral", GROUPED | dict(sliding_window=6), "sdpa", False),
        ("gpt2", dict(vocab_size=50, n_embd=32, n_layer=1, n_head=4), "eager", False),
    ],
)
def test_exported_decoders(monkeypatch, tmp_path, family, config, attention, dynamo):
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    torch.manual_seed(0)
    config = AutoConfig.for_model(family, initializer_range=0.2, **config)
    network = AutoModelForCausalLM.from_config(config, attn_implementation=attention)
    source = export_decoder(network, str(tmp_path / "decoder.onnx"), dynamo=dynamo)
    model, ids = tw.compile(source, state="auto"), RNG.integers(50, size=(2, 12))
    assert has_only_caches(model)
    assert not any(
        row.op == "expand" and "attn" in row.nodes[0] for row in tw.compile(source).explain()
    )
    feeds = [{"input_ids": x} for x in np.split(ids, range(4, 12), 1)]
    plans = count_plans(monkeypatch)
    follow(model, source, feeds)
    follow(model, source, [feeds[0] | {"attention_mask": np.int64(LEFT_PADDED)}, *feeds[1:]])
    assert len(plans) == 4


@pytest.mark.networks
def test_whisper_as_optimum_merges_it(monkeypatch):
    from huggingface_hub import hf_hub_download

    source = hf_hub_download("Xenova/whisper-tiny", "onnx/decoder_model_merged.onnx")
    model = tw.compile(source, state="auto", outputs=["logits"])
    assert has_only_caches(model)
    heard = {"encoder_hidden_states": normal(RNG, 1, 30, 384)}
    ids = [[50258, 50259, 50359], [50363], [400], [370], [452]]
    plans = count_plans(monkeypatch)
    context = follow(model, source, [{"input_ids": np.int64([x])} | heard for x in ids], 2e-4)
    assert len(plans) == 2
    context.run({"input_ids": np.ones((1, 441), np.int64)})
    with pytest.raises(tw.InputError, match="table of positions"):
        context.run({"input_ids": [[1]]})


@pytest.mark.networks
def test_t5_as_optimum_merges_it(monkeypatch):
    import torch
    from transformers import T5Config, T5ForConditionalGeneration

    torch.manual_seed(0)
    config = T5Config(vocab_size=50, d_model=32, d_kv=8, d_ff=48, num_layers=2, num_heads=4)
    source = export_merged(T5ForConditionalGeneration(config), 32)
    model, ids = tw.compile(source, state="auto"), RNG.integers(50, size=(2, 40))
    assert has_only_caches(model)
    heard = {"encoder_hidden_states": normal(RNG, 2, 4, 32)}
    heard["encoder_attention_mask"] = np.int64(LEFT_PADDED)
    plans = count_plans(monkeypatch)
    follow(model, source, [{"input_ids": x} | heard for x in np.split(ids, range(2, 40), 1)])
    assert len(plans) == 2
