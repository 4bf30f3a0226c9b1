"""Weights that are made from others."""

import numpy as np
import pytest

from tests.support.block_weights import random_weights
from tilework.graph.block_weights import GGUF_SCHEMES, BlockWeights
from tilework.graph.derivations import Joined, Link, derived, restored
from tilework.graph.weights import holding, read


@pytest.mark.parametrize("kind", ["floats", "Q4_1", "Q6_K"])
def test_rows_are_joined_reordered_and_restored(kind):
    pairs = [random_weights(GGUF_SCHEMES.get(kind, GGUF_SCHEMES["Q4_0"]), n, 256) for n in (9, 5)]
    parts = [holding(floats) if kind == "floats" else data for data, floats in pairs]
    runs = range(9, 14), range(0, 9, 2), range(1, 9, 2)
    how = Joined((9, 5), runs)
    whole = derived(how, *parts)
    assert isinstance(whole, BlockWeights) == (kind != "floats")
    stacked = np.concatenate([floats for _, floats in pairs])
    np.testing.assert_allclose(read(whole), stacked[np.concatenate(runs)], rtol=1e-6, atol=1e-6)
    back = [restored(whole, Link(how, port)) for port in range(2)]
    for part, again in zip(parts, back, strict=True):
        np.testing.assert_array_equal(read(again), read(part))
    assert derived(how, *back) is whole
