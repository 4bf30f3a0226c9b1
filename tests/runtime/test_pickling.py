"""A pickled model holds no trace of the CPU or the device that compiled it."""

import copy
import pickle

import numpy as np
import pytest

import tilework as tw
from tests.support.harness import model_of, normal
from tests.support.networks import relative_error
from tests.support.small_network import small_network
from tilework.runtime import assembly

MODES = [{}, {"conv_method": "winograd"}, {"fast_math": True}, {"precision": "float16"}]


@pytest.mark.parametrize("options", MODES, ids=str)
@pytest.mark.parametrize(
    "target",
    [
        "cpu",
        pytest.param("opencl", marks=pytest.mark.opencl),
        pytest.param("gles", marks=pytest.mark.gles),
    ],
)
def test_a_copy_gives_the_same_bits(target, options):
    g, image, _ = small_network()
    g.metadata["labels"] = "cat"
    model = tw.compile(g, target=target, **options)
    twin = pickle.loads(pickle.dumps(copy.deepcopy(model)))
    np.testing.assert_array_equal(twin(image), model(image))
    assert (twin.inputs, twin.outputs) == (model.inputs, model.outputs)
    assert (twin.explain(), twin.metadata) == (model.explain(), {"labels": "cat"})


def test_it_compiles_again_for_another_cpu(isa, monkeypatch):
    g, image, expected = small_network()
    pickled = pickle.dumps(tw.compile(g))
    monkeypatch.setenv("TILEWORK_ISA", "scalar")
    model = pickle.loads(pickled)
    assert all("scalar" in row.kernel for row in model.explain() if row.weight_bytes)
    assert relative_error(model(image), expected) < 1e-5


def test_quantised_shared_and_lazy_weights_and_stages(isa):
    rng = np.random.default_rng(0)
    x, table = normal(rng, 5, 33), normal(rng, 33, 33)

    def build(g, x):
        shared = g.constant(tw.Lazy(table.shape, "float32", lambda: table))
        steps = tw.Quantization(rng.uniform(0.01, 0.02, 7))
        filters = g.constant(rng.integers(-127, 128, (7, 33), np.int8), quantization=steps)
        rows = g.gather(shared, g.nonzero(g.apply("greater", g.mean(x, 0), 0)))
        return rows @ shared, g.fully_connected(g.quantize(x, 0.05, 128), filters)

    model = model_of(build, x)
    for got, expected in zip(pickle.loads(pickle.dumps(model))(x), model(x), strict=True):
        np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("read_only_view", [False, True])
def test_an_accessor_may_fill_its_buffer_again_after_winograd_has_read_it(read_only_view):
    rng = np.random.default_rng(0)
    x, buffer = normal(rng, 1, 16, 8, 8), normal(rng, 16, 16, 3, 3)
    given = np.broadcast_to(buffer, buffer.shape) if read_only_view else buffer
    filters = tw.Lazy(buffer.shape, "float32", lambda: given)
    model = model_of(lambda g, x: g.conv2d(x, filters), x, conv_method="winograd")
    buffer[...] = 0
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model))(x), model(x))


def test_another_release_refuses_it(monkeypatch):
    pickled = pickle.dumps(tw.compile(small_network()[0]))
    monkeypatch.setattr(assembly, "VERSION", "99.0")
    with pytest.raises(tw.ModelError, match=r"this is 99\.0; compile it again"):
        pickle.loads(pickled)


def test_a_batch_job_on_a_local_dask_cluster():
    from distributed import Client, LocalCluster

    from batch_job import score

    model, images = (
        tw.compile(small_network()[0], threads=1),
        normal(np.random.default_rng(0), 21, 3, 16, 16),
    )
    with LocalCluster(n_workers=2, dashboard_address=None) as cluster, Client(cluster) as client:
        np.testing.assert_array_equal(score(client, model, images, batch=4), model(images))


@pytest.mark.parametrize("scale", [1e-8, 1, 1e5])
def test_weights_that_are_held_as_both_fp16_and_bf16(scale):
    rng = np.random.default_rng(0)
    x, w = normal(rng, 1, 256), normal(rng, 256, 256) * np.float32(scale)

    def build(g, x):
        shared = g.constant(w)
        return g.matmul(x, shared), g.matmul(x, shared, fast_math=True)

    model = model_of(build, x, precision="float16")
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model))(x), model(x))
