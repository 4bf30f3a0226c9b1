"""Hub-style folders, round ONNX decoders that only sum their tokens."""

import json

import numpy as np
import onnx
import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

import tilework as tw
from tests.support.networks import model_from

WORDS = ["<unk>", "<s>", "</s>", "▁a", "▁b", "▁c", "▁d", "e"]
# It predicts the word that the sum of all ids so far picks. The state is that sum, or each id.
SUMS = """g (int64[1, s] input_ids, float[1, 1, {length}, 1] "past_key_values.0.key" {inputs})
    => (float[1, s, 8] logits, float[1, 1, {total}, 1] "present.0.key") {{
    one = Constant<value = int64 {{1}}>() five = Constant<value = int64 {{5}}>()
    axes = Constant<value = int64[2] {{1, 3}}>()
    new = Cast<to = 1>(input_ids) column = Unsqueeze(new, axes)
    all = Concat<axis = 2>("past_key_values.0.key", column) "present.0.key" = {kept}(all)
    before = ReduceSum<keepdims = 0>("past_key_values.0.key") running = CumSum(new, one)
    seen = {seen}
    sums = Add(seen, before) whole = Cast<to = 7>(sums) picks = Mod(whole, five)
    logits = Gather(table, picks) }}"""
CACHED = dict(length="past", total="total", kept="Identity", seen="Identity(running)", inputs="")
RECURRENT = CACHED | dict(length=1, total=1, kept="ReduceSum")
MERGED = CACHED | dict(inputs=", bool[1] use_cache_branch")
MERGED["seen"] = "Where(use_cache_branch, new, running)"  # Right only for one token after a past.


def write(folder, kind=CACHED, **files):
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, "<unk>"))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    tokenizer.add_special_tokens(WORDS[:3])
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    tokenizer.save(str(folder / "tokenizer.json"))
    onnx.save(
        model_from(SUMS.format(**kind), table=np.eye(8, dtype="f")[3:]), folder / "model.onnx"
    )
    for name, value in ({"config": {"n_positions": 32}} | files).items():
        if value is not None:
            (folder / f"{name}.json").write_text(json.dumps(value))
    return folder


def expected(ids, count):
    ids = list(ids)
    for _ in range(count):
        ids.append(3 + sum(ids) % 5)
    return ids[-count:]


@pytest.mark.parametrize("kind", [CACHED, RECURRENT, MERGED], ids=["cached", "recurrent", "merged"])
def test_each_kind_of_state_follows_a_changing_prompt(kind, tmp_path):
    llm = tw.text.load(write(tmp_path, kind))
    for prompt in ([1, 4, 6], [1, 4, 3, 3, 6], [1, 4], [1, 4, *expected([1, 4], 3), 6, 7]):
        list(stream := llm.stream(prompt, max_tokens=3, temperature=0))
        assert stream.progress.tokens == expected(prompt, 3)
    assert stream.progress.cached_tokens == 4


def test_the_settings_files(tmp_path):
    templates = [{"name": "tool_use", "template": "a"}]
    templates += [{"name": "default", "template": "{{ bos_token + messages[0].content }}"}]
    files = dict(config=None, genai_config={"model": {"context_length": 9, "eos_token_id": [7]}})
    files["tokenizer_config"] = {"chat_template": templates, "bos_token": {"content": "<s>"}}
    llm = tw.text.load(write(tmp_path, **files) / "model.onnx")
    assert (llm.context_length, llm.tokenize("b"), llm.detokenize([1, 4, 5])) == (9, [1, 4], "b c")
    assert expected([1, 4], 4) == [3, 6, 7, 4]
    # A continuation keeps its first space, and a reply does not.
    assert llm.generate("b", temperature=0) == " a d"
    assert llm.generate([{"role": "user", "content": "b"}], temperature=0) == "a d"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"config": None}, "cannot read config.json"),
        ({"config": []}, "an object in config.json"),
        ({"config": {}}, "'max_position_embeddings' is missing"),
        ({"config": {"is_encoder_decoder": True}}, "encoder"),
        ({"tokenizer": {}}, "tokenizer is faulty"),
        ({"generation_config": {"eos_token_id": "2"}}, "eos_token_id"),
        ({"tokenizer_config": {"chat_template": 1}}, "chat_template"),
    ],
)
def test_faulty_files(files, message, tmp_path):
    with pytest.raises(tw.TileworkError, match=message):
        tw.text.load(write(tmp_path, **files))


def test_several_decoders_need_a_choice(tmp_path):
    (write(tmp_path) / "onnx").mkdir()
    (tmp_path / "model.onnx").rename(tmp_path / "onnx/a.onnx")
    with pytest.raises(tw.InputError, match="no chat template"):
        tw.text.load(tmp_path).generate([{"role": "user", "content": "a"}])
    (tmp_path / "onnx/b.onnx").touch()
    with pytest.raises(tw.ModelError, match=r"one of its files: onnx/a\.onnx, onnx/b\.onnx"):
        tw.text.load(tmp_path)
    assert tw.text.load(tmp_path / "onnx/a.onnx").generate("b", max_tokens=1, temperature=0) == " a"
