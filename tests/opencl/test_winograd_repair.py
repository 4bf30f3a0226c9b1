"""An output of Winograd's depends only on its own window, with every size of tile."""

import numpy as np
import pytest

from tests.support import reference
from tests.support.harness import model_of, normal
from tests.support.networks import relative_error
from tilework.backends.opencl import conv_methods

pytestmark = pytest.mark.opencl


@pytest.mark.parametrize(
    ("m", "r", "depth", "kind"),
    [(2, 3, 64, "cpu"), (4, 3, 64, "gpu"), (4, 5, 5, "cpu"), (2, 7, 6, "gpu")],
)
def test_winograd_keeps_each_value_to_its_own_windows(device, monkeypatch, m, r, depth, kind):
    rng = np.random.default_rng(0)
    x, residual = normal(rng, 2, depth, 13, 15), normal(rng, 2, 24, 13, 15)
    w, bias = normal(rng, 24, depth, r, r) / (r * depth**0.5), normal(rng, 24)
    monkeypatch.setitem(conv_methods.TILES, r, (m,))
    model = model_of(
        lambda g, x, z: g.conv2d(x, w, bias, padding=r // 2) + z,
        *(x, residual),
        conv_method="winograd",
        fast_math=r > 3,
    )
    monkeypatch.setattr(device, "kind", kind)  # It decides how a work-group shares a tile.
    padding, terms = ((r // 2,) * 2,) * 2, bias[:, None, None] + residual
    misses = np.ones(residual.shape, bool)
    misses[1, :, 7 - r // 2 : 8 + r // 2, 4 - r // 2 : 5 + r // 2] = False
    for value in (1e3, -1e8, 3e38, np.inf, np.nan):
        x[1, depth - 1, 7, 4] = value
        got, expected = model(x, residual), reference.conv(x, w, padding=padding) + terms
        np.testing.assert_allclose(got[misses], expected[misses], 0, 1e-5 if r == 3 else 1e-4)
        np.testing.assert_allclose(
            got[~misses], expected[~misses], 0, 1e-5 * np.nan_to_num(abs(value), posinf=0)
        )

    x *= rng.random((2, 1, 13, 15)) < 0.03
    x[1, :, 7, 4] = 1
    empty = reference.conv(abs(x), np.ones_like(w), padding=padding) == 0
    got = model(x, residual)
    assert empty.any()
    np.testing.assert_array_equal(got[empty], terms[empty])
    assert relative_error(got, reference.conv(x, w, padding=padding) + terms) < 1e-5
