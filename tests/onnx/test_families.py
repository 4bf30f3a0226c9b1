"""Transformers, a segmenter, a detector and the classic networks, against ONNX Runtime."""

from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest

import tilework as tw
from tests.support import networks
from tests.support.harness import normal
from tests.support.networks import onnxruntime_session, relative_error, tokens
from tests.support.transformers_zoo import deberta, deberta_feed

pytestmark = pytest.mark.networks

RNG = np.random.default_rng(0)
CLASSICS = sorted(Path(onnx.__file__).parent.glob("backend/test/data/light/*.onnx"))
# Each mode's options, and the relative error that docs/precision.md allows a whole network.
PROMISED = {
    "fp32": ({}, 1e-4),
    "fast-math": ({"fast_math": True}, 2e-2),
    "fp16": ({"precision": "float16"}, 3e-3),
}


@pytest.fixture(params=[False, True], ids=["torchscript", "dynamo"])
def export(request, tmp_path):
    import torch

    def write(network, *arguments, **options):
        path = tmp_path / "model.onnx"
        return networks.export_any(network, path, *arguments, dynamo=request.param, **options)

    torch.manual_seed(0)
    return write


@pytest.fixture
def layers(request):
    """torch.export takes a second for each, so it gets fewer."""
    return 2 if request.node.callspec.params["export"] else 4


def agree(source, *feeds):
    """Gives how often each operation occurs in the compiled model."""
    session, model = onnxruntime_session(source), tw.compile(source)
    for feed in feeds:
        for got, expected in zip(model.run(feed).values(), session.run(None, feed), strict=True):
            assert got.dtype == expected.dtype
            assert relative_error(got, expected) < 1e-4
    return Counter(op for row in model.explain() for op in row.op.split(" + "))


def images(*shapes):
    return [{"image": normal(RNG, *shape)} for shape in shapes]


def test_minilm():
    path = networks.minilm()
    ops = agree(path, tokens(1, 128), tokens(3, 17), tokens(1, 1), tokens(2, 512))
    assert (ops["attention"], ops["layer_norm"], ops["gelu"], ops["softmax"]) == (6, 13, 6, 0)
    with pytest.raises(tw.InputError, match="513"):
        tw.compile(path).run(tokens(1, 513))


@pytest.mark.parametrize("mode", ["fast-math", "fp16"])
def test_minilm_masks_stay_finite_in_16_bits(mode):
    options, tolerance = PROMISED[mode]
    path, feed = networks.minilm(), tokens(3, 40)
    [expected] = onnxruntime_session(path).run(None, feed)
    assert relative_error(tw.compile(path, **options)(**feed), expected) < tolerance


def test_bert(export, layers):
    from transformers import BertConfig, BertModel

    outputs = ["last_hidden_state", "pooler_output"]
    network = BertModel(BertConfig(num_hidden_layers=layers))
    path = export(network, tokens(2, 9), {0: "batch", 1: "length"}, outputs, keywords=True)
    ops = agree(path, tokens(1, 64), tokens(3, 21))
    assert (ops["attention"], ops["layer_norm"], ops["gelu"]) == (layers, 2 * layers + 1, layers)


def test_vit_b_16(export, layers):
    from transformers import ViTConfig, ViTForImageClassification

    network = ViTForImageClassification(ViTConfig(num_labels=1000, num_hidden_layers=layers))
    feeds = images((2, 3, 224, 224), (1, 3, 224, 224))
    ops = agree(export(network, feeds[0], {0: "batch"}, ["logits"]), *feeds)
    assert (ops["attention"], ops["layer_norm"], ops["gelu"]) == (layers, 2 * layers + 1, layers)


def test_whisper_tiny_encoder(export):
    from transformers import WhisperConfig, WhisperModel

    feeds = [{"features": normal(RNG, batch, 80, 3000)} for batch in (2, 1)]
    network = WhisperModel(WhisperConfig()).encoder
    ops = agree(export(network, feeds[0], {0: "batch"}, ["last_hidden_state"]), feeds[1])
    assert (ops["attention"], ops["layer_norm"], ops["gelu"]) == (4, 9, 6)


def test_detr_fuses_at_any_size(tmp_path):
    """torch.export would take half a minute."""
    from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

    narrow = {"hidden_sizes": [16], "embedding_size": 16, "layer_type": "basic"}
    backbone = ResNetConfig(depths=[1], out_features=["stage1"], **narrow)
    config = DetrConfig(backbone_config=backbone, encoder_layers=1, decoder_layers=1)
    feeds = images((2, 3, 30, 45), (1, 3, 41, 26))
    dynamic, outputs = {0: "batch", 2: "height", 3: "width"}, ["logits", "pred_boxes"]
    network, path = DetrForObjectDetection(config), tmp_path / "model.onnx"
    ops = agree(
        networks.export_any(network, path, feeds[0], dynamic, outputs, dynamo=False), *feeds
    )
    assert (ops["attention"], ops["softmax"]) == (3, 0)


def test_deberta_fuses_and_repeats_nothing():
    path = deberta(layers=2, hidden_size=48, intermediate_size=64)
    ops = agree(path, deberta_feed(3, 21), deberta_feed(1, 300))
    assert (ops["attention"], ops["softmax"], ops["expand"]) == (2, 0, 0)


def test_unet(export):
    from tests.support.vision import UNet

    feeds = images((2, 3, 66, 90), (1, 3, 64, 64), (1, 3, 45, 83))
    dynamic = {0: "batch", 2: "height", 3: "width"}
    agree(export(networks.calibrated(UNet()), feeds[0], dynamic, ["classes"]), *feeds)


def test_detector(export):
    from tests.support.vision import Detector

    feeds = images((2, 3, 96, 128), (1, 3, 160, 96))
    dynamic, outputs = {0: "batch", 2: "height", 3: "width"}, ["boxes", "scores", "kept"]
    path = export(networks.calibrated(Detector()), feeds[0], dynamic, outputs)
    ops = agree(path, *feeds)
    assert ops["swish"] > 20
    assert ops["logistic"] == 2
    assert len(tw.compile(path).run(feeds[1])["kept"]) > 4


def test_all_nine_classics_are_found():
    assert len(CLASSICS) == 9


@pytest.mark.parametrize("path", CLASSICS, ids=lambda path: path.stem)
def test_classic(path):
    model = with_random_weights(onnx.load(path))
    [image] = tw.from_onnx(model).inputs.values()
    feeds = [{image.name: normal(RNG, *image.shape) * contrast} for contrast in (30, 1)]
    session = onnxruntime_session(model)
    first, second = (session.run(None, feed)[-1] for feed in feeds)
    del session  # VGG's weights are large, and `agree` loads them twice more.
    assert relative_error(first, second) > 1e-3, "the input must reach the output"
    agree(model, feeds[0])


def with_random_weights(model):
    """They ship with a ConstantOfShape for each weight. The logits become an output too."""
    rng, graph = np.random.default_rng(0), model.graph
    shapes = {x.name: onnx.numpy_helper.to_array(x) for x in graph.initializer}
    for node in [node for node in graph.node if node.op_type == "ConstantOfShape"]:
        [name], shape = node.output, shapes[node.input[0]]
        reader = next(other for other in graph.node if name in other.input)
        role = reader.op_type, list(reader.input).index(name)
        weights = rng.standard_normal(shape, np.float32)
        if len(shape) > 1:
            weights *= (np.prod(shape[1:]) / 1.5) ** -0.5
        elif role in (("BatchNormalization", 1), ("BatchNormalization", 4)) or name.endswith(
            "_w_0"
        ):
            weights = rng.uniform(0.7, 1.1, shape).astype(np.float32)
        else:
            weights *= 0.02
        graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
        graph.node.remove(node)
    model.ir_version = 8
    if graph.node[-1].op_type == "Softmax":
        graph.output.add(name=graph.node[-1].input[0])
    return model


@pytest.mark.opencl
@pytest.mark.parametrize(("options", "tolerance"), PROMISED.values(), ids=PROMISED)
def test_minilm_stays_on_the_device(options, tolerance):
    path = networks.minilm()
    model, session = tw.compile(path, target="opencl", **options), onnxruntime_session(path)
    assert {row.target for row in model.explain()} == {"opencl"}
    assert [row.op for row in model.explain()].count("download") == 1
    for feed in (tokens(3, 17), tokens(1, 128)):
        assert relative_error(model(**feed), session.run(None, feed)[0]) < tolerance
