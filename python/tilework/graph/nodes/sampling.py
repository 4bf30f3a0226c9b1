"""Operations of detectors and segmenters: interpolation, and the choice among boxes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from tilework.errors import UnsupportedError
from tilework.graph import arguments
from tilework.graph.checks import Checks
from tilework.graph.dims import Dim, Shape, greatest, least
from tilework.graph.dtypes import ALL_TYPES, FLOAT32, FLOATS, INT64, DType
from tilework.graph.nodes.op import Op

__all__ = ["Interpolation", "Resample", "ResizeTaps", "RoiAlign", "Suppression"]

_COORDINATES = (
    *("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"),
    *("tf_half_pixel_for_nn", "tf_crop_and_resize"),
)
_ROUNDINGS = ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
_LONGEST_AXIS = 2**31 - 1  # A tap's position is int32.


@dataclass(frozen=True)
class Interpolation:
    """The attributes of ONNX's Resize."""

    mode: str
    coordinates: str
    rounding: str = "floor"
    cubic_a: float = -0.75
    exclude_outside: bool = False
    antialias: bool = False
    fill: float = 0.0

    def __post_init__(self) -> None:
        arguments.choice(self.mode, "mode", ("nearest", "linear", "cubic"))
        arguments.choice(self.coordinates, "coordinates", _COORDINATES)
        arguments.choice(self.rounding, "rounding", _ROUNDINGS)


@dataclass(eq=False, repr=False)
class Resample(Op):
    """Resizes one axis. Without a `scale`, that follows from the two lengths.

    Once lowered, it has its `ResizeTaps` as a second port.
    """

    axis: int
    length: Dim
    scale: Fraction | None
    how: Interpolation
    crop: tuple[float, float] = (0.0, 1.0)
    dtypes = ALL_TYPES
    carries_narrow = True

    @property
    def kind(self) -> str:
        return f"resize_{self.how.mode}"

    @property
    def keeps_range(self) -> bool:
        return True

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        x = inputs[0]
        check.at_least(_LONGEST_AXIS, x[self.axis], "for the limit on an axis that is resized")
        check.at_least(x[self.axis], least(self.length, 1), f"elements along axis {self.axis}")
        check.at_least(self.length, 0, f"elements along axis {self.axis} of the result")
        return [(*x[: self.axis], self.length, *x[self.axis + 1 :])]

    def result_types(self, inputs: DType) -> list[DType]:
        if inputs not in FLOATS and self.how.mode != "nearest":
            raise UnsupportedError(f"expected mode 'nearest' for {inputs}, got {self.how.mode!r}")
        return [inputs]


@dataclass(eq=False, repr=False)
class ResizeTaps(Op):
    """What a `Resample` of `size` elements adds up: for each result some taps, and for each tap a
    position and the bits of its float32 weight. A position of -1 stands for the value 1."""

    size: Dim
    length: Dim
    scale: Fraction | None
    how: Interpolation
    crop: tuple[float, float]
    kind = "resize_taps"

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        if self.how.mode == "nearest":
            return [(self.length, 1, 2)]
        reach: Dim = 1 if self.how.mode == "linear" else 2
        if self.how.antialias:
            new, old = self.scale.as_integer_ratio() if self.scale else (self.length, self.size)
            reach = greatest((reach * old + new - 1) // new, reach)
        return [(self.length, 2 * reach, 2)]


@dataclass(eq=False, repr=False)
class RoiAlign(Op):
    """Ports are the images, float32 (left, top, right, bottom) of each region, and its image."""

    size: tuple[int, int]
    function: str  # mean or maximum.
    scale: float
    samples: int
    half_pixel: bool
    kind = "roi_align"
    own_ports = (1, 2)

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        x, regions, images = inputs
        check.rank(x, 4, "an image (batch, channels, height, width)")
        for axis, what in ((0, "images"), (2, "rows in the image"), (3, "columns in the image")):
            check.at_least(x[axis], 1, what)
        check.rank(regions, 2, "boxes")
        check.equal(regions[1], 4, "coordinates in a box")
        check.vector(images, regions[0], "the batch indices")
        return [(regions[0], x[1], *self.size)]


@dataclass(eq=False, repr=False)
class Suppression(Op):
    """Non-maximum suppression: for each image and class, the boxes kept and then -1.

    Ports are the boxes, their scores, and the thresholds of overlap and of score.
    """

    most: Dim
    centred: bool
    kind = "non_max_suppression"
    dtypes = (FLOAT32,)

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        boxes, scores, thresholds = inputs
        check.equal(boxes[2], 4, "coordinates in a box")
        check.equal(scores[0], boxes[0], "images in the scores")
        check.equal(scores[2], boxes[1], "scores for each class")
        check.vector(thresholds, 2, "the thresholds")
        return [(*scores[:2], self.most)]

    def result_types(self, inputs: DType) -> list[DType]:
        return [INT64]
