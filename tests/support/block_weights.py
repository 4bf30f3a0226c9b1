"""Random weights in blocks, with the floats that they stand for."""

import numpy as np

from tilework.graph.block_weights import Blocks, BlockWeights


def random_weights(scheme, rows, depth, dtype="float32", seed=0):
    """The floats are worked out element by element, in float64."""
    rng = np.random.default_rng([seed, rows, depth])
    block_of = np.arange(depth) // scheme.block
    scale_of = np.arange(depth) // (scheme.super_block or scheme.block)
    per_block, per_scale = (rows, block_of[-1] + 1), (rows, scale_of[-1] + 1)
    unit = 2.0**-scheme.bits / (32 if scheme.super_block else 1)

    def integers(low, high, shape, dtype, wanted=True):
        return rng.integers(low, high, shape).astype(dtype) if wanted else None

    def floats(size, wanted=True):
        return rng.normal(0, size, per_scale).astype(scheme.scale_type) if wanted else None

    least, most = (0, 64) if scheme.has_minimums else (-128, 128)
    blocks = Blocks(
        integers(0, 2**scheme.bits, (rows, depth), np.uint8),
        floats(unit),
        integers(0, 2**scheme.bits, per_block, np.uint8, scheme.zero_point is None),
        floats(unit * 4, scheme.has_minimums),
        integers(least, most, per_block, np.int8, scheme.super_block),
        integers(0, 64, per_block, np.int8, scheme.super_block and scheme.has_minimums),
    )

    def each(term, of, default):
        return default if term is None else term[:, of].astype(np.float64)

    centred = blocks.codes.astype(np.float64) - each(
        blocks.zero_points, block_of, scheme.zero_point
    )
    scales = each(blocks.scales, scale_of, 1) * each(blocks.scale_factors, block_of, 1)
    minimums = each(blocks.minimums, scale_of, 0) * each(blocks.minimum_factors, block_of, 1)
    data = BlockWeights(
        (rows, depth), dtype, scheme, lambda: lambda start, stop: blocks.at(slice(start, stop))
    )
    return data, (scales * centred - minimums).astype(np.float32)
