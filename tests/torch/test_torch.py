"""`tw.from_torch` and the back end of `torch.compile`, against eager PyTorch."""

import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from torch import nn

import tilework as tw
from tilework.torch import backend
from tilework.torch.weights import contents_of


@pytest.fixture(autouse=True)
def fresh():
    torch.manual_seed(0)
    torch.compiler.reset()
    backend._tell.cache_clear()


@pytest.fixture
def runs(monkeypatch):
    """The model of each run, with its inputs and outputs."""
    seen, run = [], tw.Model.run

    def watched(model, inputs):
        seen.append((model, inputs, run(model, inputs)))
        return seen[-1][-1]

    monkeypatch.setattr(tw.Model, "run", watched)
    return seen


def network():
    norm = nn.BatchNorm2d(8)
    norm.running_mean.normal_()
    layers = nn.Conv2d(3, 8, 3), norm, nn.ReLU(), nn.Dropout(), nn.AdaptiveAvgPool2d(1)
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(8, 4)).eval()


def assert_agree(compiled, eager, *inputs):
    with torch.no_grad():
        torch.testing.assert_close(compiled(*inputs), eager(*inputs), rtol=1e-4, atol=1e-4)


def test_from_torch_with_dynamic_sizes():
    module, x = network(), torch.randn(5, 3, 9, 12)
    g = tw.from_torch(module, torch.randn(2, 3, 8, 8), [{0: "n", 2: "h", 3: "w"}])
    assert list(map(str, g.inputs["input"].shape)) == ["n", "3", "h", "w"]
    np.testing.assert_allclose(tw.compile(g)(x), module(x).detach().numpy(), 1e-4, 1e-4)


def test_outputs_are_named_by_their_keys():
    class Tagger(nn.LSTM):
        def forward(self, x):
            states, last = super().forward(x)
            return {"states": states, "last": last}

    module, x = Tagger(4, 6, 2, dropout=0.5).eval(), torch.randn(3, 2, 4)
    got = tw.compile(tw.from_torch(module, x)).run({"x": x})
    assert list(got) == ["states", "last.0", "last.1"]
    np.testing.assert_allclose(got["states"], module(x)["states"].detach().numpy(), 1e-4, 1e-4)


@pytest.mark.parametrize("layer", [nn.Dropout(), nn.BatchNorm1d(4)])
def test_from_torch_refuses_what_training_mode_does(layer):
    with pytest.raises(tw.UnsupportedError, match=r"\.eval\(\)"):
        tw.from_torch(layer, torch.randn(3, 4))


def test_one_model_serves_all_sizes_without_copies(runs):
    compiled = torch.compile(module := network(), backend="tilework", dynamic=True)
    for shape in ((2, 3, 8, 9), (4, 3, 11, 7), (7, 3, 20, 20)):
        assert_agree(compiled, module, torch.randn(shape))
    assert len(runs) == 3
    assert len({id(model) for model, *_ in runs}) == 1
    with torch.no_grad():
        y = compiled(x := torch.randn(2, 3, 8, 8))
    addresses = [array.ctypes.data for arrays in runs[-1][1:] for array in arrays.values()]
    assert addresses == [x.data_ptr(), y.data_ptr()]


def test_changed_weights_are_noticed(runs):
    compiled, x = torch.compile(module := network(), backend="tilework"), torch.randn(2, 3, 8, 8)
    changes = [
        lambda: None,
        lambda: module[0].weight.mul_(2),
        lambda: module[0].weight.data[5, 1, 1].add_(3),
        lambda: module[1].running_var.fill_(3),
        lambda: module[-1].bias.detach().numpy().fill(7),
        lambda: setattr(module[-1].weight, "data", torch.randn(4, 8)),
        lambda: setattr(module[-1], "weight", nn.Parameter(torch.randn(4, 8))),
        lambda: module.load_state_dict(network().state_dict()),
    ]
    for change in changes:
        with torch.no_grad():
            change()
        assert_agree(compiled, module, x)
    other = network()  # It shares the code, and so the compiled piece.
    assert_agree(torch.compile(other, backend="tilework"), other, x)
    assert len(runs) == len(changes) + 1


def _numpy_owns(module, tmp_path):
    array = module.weight.detach().numpy().copy()
    module.weight.data = torch.from_numpy(array)
    return array


def _mapped(module, tmp_path):
    torch.save(module.state_dict(), tmp_path / "weights")
    module.load_state_dict(torch.load(tmp_path / "weights", mmap=True), assign=True)
    return module.weight.data


def _file_under_a_mapping(module, tmp_path):
    module.weight.detach().numpy().tofile(path := tmp_path / "weights")
    module.weight.data = torch.from_numpy(np.memmap(path, "f4", "c", shape=(600, 600)))
    return FileWriter(path)


class FileWriter:
    def __init__(self, path):
        self.path = path

    def __setitem__(self, place, value):
        with self.path.open("r+b") as file:
            file.seek(4 * np.ravel_multi_index(place, (600, 600)))
            file.write(np.float32(value).tobytes())


WAYS_IN = {
    "data": lambda module, _: module.weight.data,
    "an earlier NumPy view": lambda module, _: module.weight.detach().numpy(),
    "an earlier DLPack view": lambda module, _: np.from_dlpack(module.weight.detach()),
    "NumPy's own memory": _numpy_owns,
    "a mapped file": _mapped,
    "the file itself": _file_under_a_mapping,
}


@pytest.mark.parametrize("way", WAYS_IN.values(), ids=WAYS_IN)
def test_every_watcher_sees_each_way_to_write(tmp_path, way):
    module = nn.Linear(600, 600)
    handle = way(module, tmp_path)
    seen = [contents_of([module.weight])]
    for value in (5, 6):
        assert contents_of([module.weight]) == seen[-1]
        time.sleep(0.02)  # A file's time moves in ticks.
        handle[300, 123] = value
        seen.append(contents_of([module.weight]))
        assert seen[-1] not in seen[:-1]


@pytest.mark.parametrize("way", [lambda *_: None, _mapped], ids=["owned", "mapped"])
def test_untouched_weights_are_not_read_again(runs, tmp_path, monkeypatch, way):
    module, x = nn.Linear(600, 600), torch.randn(2, 600)
    way(module, tmp_path)
    fast = torch.compile(module, backend="tilework")
    with torch.no_grad():
        fast(x), fast(x)
        monkeypatch.delattr("tilework.torch.weights.digest_of")
        torch.testing.assert_close(fast(x), module(x), atol=1e-4, rtol=1e-4)


def test_one_changed_element_of_large_weights_is_noticed(runs):
    compiled = torch.compile(module := nn.Linear(600, 600), backend="tilework")
    for row in (77, 333, 333):
        for _ in range(2):
            assert_agree(compiled, module, torch.ones(1, 600))
            assert module.weight.detach().numpy().any()  # This is no change.
        module.weight.data[row, 123] += 5
    assert len({id(model) for model, *_ in runs}) == 3


def test_gradients_stay_with_pytorch_and_it_is_said_once(runs, caplog):
    compiled = torch.compile(module := network(), backend="tilework")
    for batch in (2, 2, 3):
        compiled(torch.randn(batch, 3, 8, 8)).sum().backward()
    assert module[0].weight.grad.any()
    assert (caplog.text.count("needs gradients"), runs) == (1, [])


def changing(x):
    return x.add_(1) * 2


@pytest.mark.parametrize("function", [changing, lambda x: torch.linalg.qr(x).R, lambda x: x.T])
def test_a_piece_that_cannot_run_stays_with_pytorch(function, runs, caplog):
    compiled, ours = torch.compile(function, backend="tilework"), torch.randn(3, 3)
    theirs = ours.clone()
    for _ in range(2):
        torch.testing.assert_close((compiled(ours), ours), (function(theirs), theirs))
    assert (caplog.text.count("stays with PyTorch"), runs) == (1, [])


def test_pieces_around_a_break_and_numbers_that_change(runs):
    def function(x, factor):
        y = x.softmax(-1) * factor
        return y.exp() if y.sum() > 5 else y.reshape(x.shape[0] * 2, -1) + 1

    compiled = torch.compile(function, backend="tilework")
    for rows, factor in ((2, 1), (3, 4.0), (4, 0.5), (4, 2.5)):
        assert_agree(compiled, function, torch.randn(rows, 4), factor)
    assert len(runs) == 8


@pytest.mark.parametrize("options", [{}, {"norm_first": True, "activation": "gelu"}])
def test_pytorchs_fused_encoder_layer(options, runs):
    layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True, **options).eval()
    causal = torch.ones(5, 5, dtype=bool).triu(1) if options else None
    inputs = torch.randn(2, 5, 16), causal, torch.arange(5) > torch.tensor([[4], [2]])
    assert_agree(torch.compile(layer, backend="tilework"), layer, *inputs)
    assert len(runs) == 1


def test_results_have_pytorchs_strides(runs):
    module, x = nn.Conv2d(3, 8, 3), torch.randn(2, 3, 6, 7).to(memory_format=torch.channels_last)
    with torch.no_grad():
        got = torch.compile(module, backend="tilework", dynamic=True)(x)
        torch.testing.assert_close(got, module(x), check_stride=True)
    assert len(runs) == 1


def test_options_reach_the_compiler(runs):
    module, x = nn.Linear(64, 64), torch.randn(2, 64)
    with torch.no_grad():
        torch.compile(module, backend="tilework", options={"precision": "float16"})(x)
        with pytest.raises(Exception, match="unknown option 'fastmath'"):
            torch.compile(module, backend="tilework", options={"fastmath": True})(x)
    assert "float16" in [row.precision for row in runs[0][0].explain()]


def test_importing_tilework_does_not_import_pytorch():
    code = "import sys, tilework; tilework.from_torch; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
