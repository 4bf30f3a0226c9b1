"""Many threads on one model. These also run under ThreadSanitizer."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tilework as tw
from tests.support.harness import normal
from tests.support.small_network import small_network

THREADS = 8


def test_mixed_shapes_give_the_results_of_one_thread(request):
    g, image, _ = small_network()
    images = [image[: 1 + i % 2, :, : 4 + i, :9] for i in range(13)]
    alone = list(map(tw.compile(g, threads=1), images))
    model, together = tw.compile(g, threads=3), threading.Barrier(THREADS)
    calls = 400 if request.config.getoption("hypothesis_profile") == "few" else 10_000

    def work(seed):
        together.wait()  # The first calls race for the first plans.
        picks = np.random.default_rng(seed).integers(len(images), size=calls // THREADS)
        return all(np.array_equal(model(images[i]), alone[i]) for i in picks)

    with ThreadPoolExecutor(THREADS) as pool:
        assert all(pool.map(work, range(THREADS)))


def long_model(target="cpu", layers=40):
    """It reverses its columns in each layer, and takes as long as its input is tall."""
    g = tw.Graph()
    x = g.reshape(g.input("x", ("n", 128)), (-1, 128, 1, 1))
    w = g.constant(np.eye(128)[::-1, :, None, None])
    for _ in range(layers):
        x = g.conv2d(x, w)
    g.output("y", g.flatten(x))
    return tw.compile(g, target=target)


def test_plans_are_evicted_while_in_use():
    model, x = long_model(layers=200), normal(np.random.default_rng(0), 600, 128)
    with ThreadPoolExecutor(3) as pool:
        long_runs = [pool.submit(model, x) for _ in range(2)]
        for rows in range(1, 50):  # More than the cache holds.
            np.testing.assert_array_equal(model(x[:rows]), x[:rows])
        for run in long_runs:
            np.testing.assert_array_equal(run.result(), x)


@pytest.mark.parametrize(
    "target",
    [
        "cpu",
        pytest.param("opencl", marks=pytest.mark.opencl),
        pytest.param("gles", marks=pytest.mark.gles),
    ],
)
def test_a_timeout_leaves_the_model_usable(target):
    model, x = long_model(target), normal(np.random.default_rng(0), 64, 128)
    with pytest.raises(TimeoutError, match="timeout") as raised:
        model.run({"x": -x}, timeout=0)
    assert isinstance(raised.value, tw.TileworkError)
    np.testing.assert_array_equal(model.run({"x": x}, timeout=10**400)["y"], x)


@pytest.mark.parametrize("timeout", [-1, float("nan"), "1"])
def test_a_bad_timeout_is_refused(timeout):
    with pytest.raises(tw.InputError, match="seconds"):
        long_model(layers=1).run({"x": np.ones((1, 128))}, timeout=timeout)
