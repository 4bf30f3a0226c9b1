"""Classifies a photo with ResNet-50, with fast math off and on."""

from __future__ import annotations

import argparse
import timeit
from functools import partial
from importlib.resources import files
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

import tilework as tw
from resnet import labels, resnet50

CAT = Path(str(files("skimage") / "data" / "chelsea.png"))
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


def load_photo(path: Path) -> NDArray[np.float32]:
    """The central 224 of 256 pixels, normalised as in training."""
    with Image.open(path) as photo:
        upright = ImageOps.exif_transpose(photo).convert("RGB")
    square = ImageOps.fit(upright, (256, 256), Image.Resampling.BICUBIC)
    pixels = np.asarray(ImageOps.crop(square, 16), np.float32) / 255
    return np.ascontiguousarray(((pixels - MEAN) / DEVIATION).transpose(2, 0, 1)[None], np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", nargs="?", type=Path, default=CAT, help="by default, a cat")
    photo = parser.parse_args().photo
    try:
        image = load_photo(photo)
    except OSError as error:
        parser.error(f"cannot read the photo: {error}")

    graph = resnet50()
    graph.output("probabilities", graph.softmax(graph.outputs["logits"]))
    names = labels()
    for fast_math in (False, True):
        model = tw.compile(graph, fast_math=fast_math, outputs=["probabilities"])
        [probabilities] = model(image)
        seconds = min(timeit.repeat(partial(model, image), number=1, repeat=20))
        print(f"\n{photo.name}, fast math {'on' if fast_math else 'off'}: {seconds * 1e3:.1f} ms")
        for label in np.argsort(-probabilities)[:5]:
            print(f"  {probabilities[label]:6.1%}  {names[label]}")


if __name__ == "__main__":
    main()
