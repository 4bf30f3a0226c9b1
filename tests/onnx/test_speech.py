"""Published speech synthesisers against ONNX Runtime."""

import onnx
import pytest

import tilework as tw
from tests.support import speech
from tests.support.networks import onnxruntime_session, relative_error

pytestmark = pytest.mark.networks

PITCH = "/decoder/decoder/Unsqueeze_output_0"
SPECTRUM = "/decoder/decoder/generator/Concat_3_output_0"


def test_piper():
    path = speech.piper()
    model, session = tw.compile(path, threads=1), onnxruntime_session(path, threads=1)
    for feed in map(speech.piper_feed, (1, 7, 30)):
        assert relative_error(model.run(feed)["output"], session.run(None, feed)[0]) < 1e-4


def test_kokoro_on_both_sides_of_its_phases():
    """It sums the pitch into angles of thousands of radians, and then takes the phase of bins that
    are nearly empty. That magnifies any rounding, so both engines get the same phases here."""
    proto = onnx.load(speech.kokoro())
    graph = proto.graph
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in (PITCH, SPECTRUM))
    session = onnxruntime_session(proto, threads=1)
    for node in graph.node:
        node.input[:] = ["spectrum" if name == SPECTRUM else name for name in node.input]
    graph.input.append(onnx.helper.make_tensor_value_info("spectrum", 1, [1, 22, "frames"]))
    model = tw.compile(proto, threads=1)
    for feed in map(speech.kokoro_feed, (3, 6)):
        waveform, pitch, spectrum = session.run(None, feed)
        got = model.run(feed | {"spectrum": spectrum})
        assert relative_error(got[PITCH], pitch) < 1e-4
        assert relative_error(got[SPECTRUM][:, :11], spectrum[:, :11]) < 1e-2  # The magnitudes.
        assert relative_error(got["waveform"], waveform) < 1e-4
