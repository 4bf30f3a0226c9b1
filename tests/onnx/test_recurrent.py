"""Recurrent layers from ONNX, against PyTorch and ONNX Runtime."""

import numpy as np
import pytest

import tilework as tw
from tests.support.harness import normal
from tests.support.networks import export_any, model_from, onnxruntime_session
from tests.support.recurrent import GATES, operands


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("cell", GATES)
def test_pytorch_modules(cell, seed, tmp_path):
    import torch

    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    features, units = map(int, rng.integers(1, 70, 2))
    options = {"num_layers": 1 + seed, "bidirectional": seed > 0, "batch_first": seed == 1}
    module = getattr(torch.nn, cell.upper())(features, units, **options)
    names = ["y", "h", "c"] if cell == "lstm" else ["y", "h"]
    example = {"x": normal(rng, 2, 3, features)}
    path = export_any(module, tmp_path / "m.onnx", example, {0: "a", 1: "b"}, names, dynamo=False)
    model = tw.compile(path)
    assert sum(row.op == cell for row in model.explain()) == 1 + seed
    for sizes in rng.integers(1, 20, (3, 2)):
        x = normal(rng, *sizes, features)
        with torch.no_grad():
            y, states = module(torch.from_numpy(x))
        for got, expected in zip(
            model(x), [y, *states] if cell == "lstm" else [y, states], strict=True
        ):
            np.testing.assert_allclose(got, expected.numpy(), rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("cell", "attributes"),
    [
        ("lstm", "clip = 0.5, input_forget = 1"),
        ("gru", "clip = 0.5"),
        ("gru", 'linear_before_reset = 1, activations = ["Sigmoid", "Relu", "Sigmoid", "Tanh"]'),
        ("rnn", 'clip = 0.5, activations = ["Relu", "Tanh"]'),
        (
            "lstm",
            'activations = ["HardSigmoid", "ScaledTanh", "Softsign", "Sigmoid", "Elu", "Affine"],'
            " activation_alpha = [0.3, 0.9, 0.7, 0.5], activation_beta = [0.4, 1.2, 0.1]",
        ),
        (
            "lstm",
            'activations = ["Sigmoid", "ThresholdedRelu", "LeakyRelu", "Sigmoid", "Softplus",'
            ' "Relu"], activation_alpha = [0.2, 0.1]',
        ),
    ],
)
def test_attributes(cell, attributes):
    given = ("bias", "initial_h", "initial_c", "peepholes")
    x, arrays = operands(np.random.default_rng(0), cell, (5, 3, 4), 19, 2, given)
    weights, recurrent_weights, bias, *states = arrays
    text = f"""g (float[5, 3, 4] x, int32[3] lengths) => (float[] y, float[] h) {{
        y, h = {cell.upper()}<hidden_size = 19, direction = "bidirectional", {attributes}>(
            x, {weights}, {recurrent_weights}, {bias}, lengths, {", ".join(states)}) }}"""
    source, feed = model_from(text, **arrays), {"x": x, "lengths": np.int32([5, 0, 2])}
    expected = onnxruntime_session(source).run(None, feed)
    for got, wanted in zip(tw.compile(source)(**feed), expected, strict=True):
        np.testing.assert_allclose(got, wanted, 1e-5, 1e-5)


@pytest.mark.parametrize(
    ("attribute", "message"),
    [
        ("hidden_size = 7", "hidden_size is 7, but R has 6"),
        ('activations = ["Tanh"]', "expected 3 activations"),
        ('activations = ["Tanh", "Tanh", "Mish"]', "mish"),
    ],
)
def test_faulty_attributes(attribute, message):
    _, arrays = operands(np.random.default_rng(0), "lstm", (1, 1, 4), 6, 1)
    text = (
        f"g (float[1, 1, 4] x) => (float[] y) {{ y = LSTM<{attribute}>(x, {', '.join(arrays)}) }}"
    )
    with pytest.raises(tw.ModelError, match=message):
        tw.compile(model_from(text, **arrays))
