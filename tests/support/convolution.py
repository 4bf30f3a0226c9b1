"""Convolutions to test, and their results beside float64's."""

from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st

from tests.support import reference
from tests.support.harness import FLUSHED, at_page_end, matrix_rows, model_of, normal, seeds, sizes
from tests.support.reference import wide
from tests.support.values import floats, kinds


@dataclass(frozen=True)
class Case:
    depth: int
    group_outputs: int
    groups: int = 1
    kernel: tuple = (3, 3)
    stride: tuple = (1, 1)
    dilation: tuple = (1, 1)
    padding: tuple = ((1, 1), (1, 1))
    extra: tuple = (8, 10)  # The image's size beyond the least that fits.
    batch: int = 1
    constant: bool = True
    residual: bool = True
    seed: int = 0
    values: str = "normal"  # The kind that the image holds.
    planes: tuple = (False, False)  # Whether the input, and the result, have their channels first.


def pairs(values):
    return st.tuples(values, values)


def cases(**fixed):
    strategies = {
        "depth": sizes(33),
        "group_outputs": sizes(65),
        "groups": st.sampled_from([1, 1, 2, 3]),
        "kernel": pairs(st.sampled_from([1, 2, 3, 5])),
        "stride": pairs(st.integers(1, 3)),
        "dilation": pairs(st.sampled_from([1, 1, 2])),
        "padding": pairs(pairs(st.integers(0, 3))),
        "extra": pairs(st.integers(0, 17)),
        "batch": st.integers(1, 2),
        "constant": st.booleans(),
        "residual": st.booleans(),
        "seed": seeds,
        "planes": pairs(st.booleans()),
    }
    return st.builds(Case, **(strategies | fixed))


def wild_cases(**fixed):
    return cases(values=kinds, **fixed)


def convolve(case, method, dtype="float32", x_type=None, weight_type=None, **options):
    """Gives the kernel's name, the result, the reference, and its terms' magnitude and number."""
    rng = np.random.default_rng(case.seed)
    image = [
        max((case.kernel[i] - 1) * case.dilation[i] + 1 - sum(case.padding[i]), 1) + case.extra[i]
        for i in range(len(case.kernel))
    ]
    shape = case.batch, case.groups * case.depth, *image
    x = floats(rng, case.values, *shape, dtype=dtype)
    w = normal(rng, case.groups * case.group_outputs, case.depth, *case.kernel, dtype=dtype)
    bias = normal(rng, len(w), dtype=dtype)
    geometry = (case.stride, case.padding, case.dilation, case.groups)
    rounded = x.astype(x_type or dtype), w.astype(weight_type or dtype)
    sums = reference.conv(*rounded, *geometry)
    residual = normal(rng, *sums.shape, dtype=dtype)

    def build(g, x, fed_w, z):
        layer = g.conv3d if x.ndim == 5 else g.conv2d
        x = x if case.planes[0] else g.transpose(x, last_first)
        y = layer(x, w if case.constant else fed_w, bias, *geometry, conv_method=method)
        y = g.activation(y + z if case.residual else y, "lu_bounded_relu", 1e4, -2)
        return y if case.planes[1] else g.transpose(y, np.argsort(last_first).tolist())

    last_first = 0, x.ndim - 1, *range(1, x.ndim - 1)
    arrays = x if case.planes[0] else np.moveaxis(x, 1, -1), w, residual
    model = model_of(build, *arrays, **options)
    got = model(*map(at_page_end, arrays))
    extras = wide(bias).reshape(-1, *[1] * len(image)), wide(residual) * case.residual
    return (
        matrix_rows(model)[0].kernel,
        got if case.planes[1] else np.moveaxis(got, -1, 1),
        np.clip(sums + sum(extras), -2, 1e4),
        reference.conv(*map(abs, rounded), *geometry) + sum(map(abs, extras)) + FLUSHED,
        w[0].size,
    )


TUNED = st.sampled_from([(3, 3), (5, 5)])
FAMILIES = {
    "dense": wild_cases(kernel=pairs(st.sampled_from([2, 3, 5, 7])), groups=st.just(1)),
    "depthwise": wild_cases(
        depth=st.just(1),
        group_outputs=st.just(1),
        groups=sizes(257),
        kernel=pairs(st.integers(2, 7)),
    ),
    "tuned depthwise": wild_cases(
        depth=st.just(1),
        group_outputs=st.just(1),
        groups=sizes(65),
        kernel=TUNED,
        stride=st.sampled_from([(1, 1), (2, 2)]),
        dilation=st.just((1, 1)),
    ),
    "small groups": wild_cases(
        depth=st.sampled_from([1, 2, 4, 8]),
        group_outputs=st.sampled_from([2, 4, 8]),
        groups=st.integers(2, 40),
        kernel=TUNED,
    ),
    "any groups": wild_cases(depth=sizes(9), group_outputs=sizes(33), groups=st.integers(2, 9)),
}


# Relative L2, by the type of the weights and (m, r): two to seven times the measured errors in
# docs/precision.md, since a small image has few outputs to average over.
WINOGRAD_BOUNDS = {
    "float32": {(3, 2): 1e-6, (2, 3): 1e-6, (4, 3): 5e-6, (4, 5): 2e-5, (2, 7): 2e-5},
    "float16": {(3, 2): 1e-3, (2, 3): 1e-3, (4, 3): 3e-3},
    "bfloat16": {(3, 2): 7e-3, (2, 3): 7e-3},
}
