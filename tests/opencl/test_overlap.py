"""A batch that is uploaded in groups, while the first layers take those that have arrived."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tilework as tw
from tests.support.harness import normal
from tests.support.image_graphs import conv, random_graph
from tests.support.networks import relative_error
from tilework.backends.interface import Overlap
from tilework.backends.opencl.pointwise import Transfer

pytestmark = pytest.mark.opencl
RUNS = 4  # The last ones are replayed.


@pytest.fixture(autouse=True)
def cuts_any_upload(monkeypatch):
    overlap = Overlap(group_bytes=1, most_groups=3, bandwidth_ratio=200)
    monkeypatch.setattr(Transfer, "overlap", lambda p: overlap if p.step.op.to_device else None)


def uploads(model, shape):
    steps = model._pipeline.first.schedule([shape]).operator_steps
    return sum(step is steps[0] for step in steps)


@pytest.mark.parametrize("seed", range(3))
def test_random_graphs(seed):
    rng = np.random.default_rng(seed)
    g = random_graph(rng, 5)
    model, reference = tw.compile(g, target="opencl"), tw.compile(g)
    for batch in (5, 5, 5, 5, 1, 0):
        feed = {"x": normal(rng, batch, 5, 6, 8)}
        for name, y in model.run(feed).items():
            np.testing.assert_allclose(y, reference.run(feed)[name], rtol=1e-4, atol=1e-4)


def block(rng, image):
    """Channels-last products and a norm, as ConvNeXt has."""
    g = tw.Graph()
    x = conv(g, rng, g.input("x", ("batch", 8, *image)), 16, 3)
    rows = g.layer_norm(g.transpose(x, (0, 2, 3, 1)), normal(rng, 16), normal(rng, 16))
    g.output("y", g.mean(g.relu(rows @ normal(rng, 16, 24)), (1, 2)))
    return g


def test_a_batch_is_cut_into_at_most_so_many_groups():
    model = tw.compile(block(np.random.default_rng(0), (4, 4)), target="opencl")
    one, two, many = (uploads(model, (batch, 8, 4, 4)) for batch in (1, 2, 100))
    assert (two - one, many - one) == (1, 2)


@pytest.mark.parametrize("options", [{}, {"fast_math": True}, {"conv_method": "winograd"}], ids=str)
def test_no_run_sees_the_images_of_another(device, options):
    """On a GPU, a group is larger than the staging buffer."""
    image = (200, 200) if device.cuda else (6, 6)
    rng = np.random.default_rng(0)
    g = block(rng, image)
    model, reference = tw.compile(g, target="opencl", **options), tw.compile(g)
    batches = [normal(rng, 20, 8, *image) + normal(rng, 20, 8, 1, 1) for _ in range(RUNS)]
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(model, 2 * batches))
    for y, expected in zip(results, 2 * list(map(reference, batches)), strict=True):
        assert relative_error(y, expected) < (2e-2 if "fast_math" in options else 1e-4)
