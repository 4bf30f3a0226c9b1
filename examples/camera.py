"""Feeds raw camera frames to an imported classifier: all preprocessing is in the graph."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

import tilework as tw
from classify import CAT, DEVIATION, MEAN


def for_frames(classifier: tw.Graph) -> tw.Graph:
    """Takes uint8 RGB frames (height, width, 3) of any size, in place of normalised NCHW images."""
    [(name, image)] = classifier.inputs.items()
    size = [length if isinstance(length, int) else 224 for length in image.shape[2:]]
    g = tw.Graph()
    frame = g.input("frame", ("height", "width", 3), "uint8")
    pixels = g.transpose(g.reshape(g.cast(frame, "float32"), (1, *frame.shape)), (0, 3, 1, 2))
    pixels = g.resize(pixels, size, mode="linear", antialias=True)
    scaled = (pixels / 255 - MEAN[:, None, None]) / DEVIATION[:, None, None]
    logits, *_ = g.include(classifier, {name: scaled}).values()
    probabilities, classes = g.top_k(g.softmax(g.reshape(logits, [-1])), 3)
    g.output("probabilities", probabilities)
    g.output("classes", classes)
    return g


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="an ImageNet classifier, as an ONNX file")
    parser.add_argument("frames", nargs="*", type=Path, default=[CAT], help="by default, a cat")
    arguments = parser.parse_args()
    try:
        model = tw.compile(for_frames(tw.from_onnx(arguments.model)))
        for path in arguments.frames:
            with Image.open(path) as photo:
                probabilities, classes = model(np.asarray(photo.convert("RGB")))
            best = (f"class {c} at {p:.1%}" for p, c in zip(probabilities, classes, strict=True))
            print(f"{path.name}: {', '.join(best)}")
    except (OSError, tw.TileworkError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
