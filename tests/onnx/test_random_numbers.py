"""The random operators: their distributions, and when their numbers repeat."""

import math
import multiprocessing

import numpy as np
import pytest

import tilework as tw
from tests.support.networks import model_from

COUNT = 100_000
NOISE = 5 / math.sqrt(COUNT)  # Five standard errors of a mean of unit variance.
CODES = {"float16": 10, "float32": 1, "float64": 11}


def compiled(nodes, inputs="", outputs="float[] y", **options):
    return tw.compile(model_from(f"g ({inputs}) => ({outputs}) {{ {nodes} }}", 22), **options)


def distance(samples, cdf):
    """Kolmogorov and Smirnov's."""
    return np.abs(cdf(np.sort(samples).astype(float)) - np.linspace(0, 1, len(samples))).max()


@pytest.mark.parametrize("dtype", CODES)
def test_uniform_and_normal(dtype):
    given = f"shape = [{COUNT}], dtype = {CODES[dtype]}, seed = 1.0"
    y = compiled(f"y = RandomUniform<{given}, low = -1.0, high = 3.0>()")()
    assert y.dtype == dtype
    assert -1 <= y.min() < y.max() < 3
    assert distance(y, lambda x: (x + 1) / 4) < NOISE / 2
    y = compiled(f"y = RandomNormal<{given}, mean = 1.0, scale = 2.0>()")()
    erf = np.vectorize(math.erf)
    assert y.dtype == dtype
    assert distance(y, lambda x: (1 + erf((x - 1) / math.sqrt(8))) / 2) < NOISE / 2
    lags = np.fft.irfft(np.abs(np.fft.rfft((y.astype(float) - 1) / 2)) ** 2) / COUNT
    assert np.abs(lags[1:5000]).max() < NOISE


def test_the_generator_is_philox():
    """The published answer for a key and a counter of zeros."""
    y = compiled("y = RandomUniform<shape = [256], seed = 0.0>()")()
    words = [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    assert (y[::64] * 2**24).tolist() == [word >> 8 for word in words]


def test_bernoulli():
    chances = np.float32([0, 0.1, 0.7, 1])
    y = compiled("y = Bernoulli<seed = 2.0>(p)", "float[N, 4] p")(np.tile(chances, (COUNT, 1)))
    assert set(y.flat) == {0, 1}
    assert (abs(y.mean(0) - chances) <= NOISE * np.sqrt(chances * (1 - chances))).all()


def test_multinomial():
    node = f"y = Multinomial<seed = 3.0, sample_size = {COUNT}>(x)"
    model = compiled(node, "float[B, C] x", "int32[] y")
    chances = np.array([[0, 0.2, 0, 0.8, 0], [0.5, 0.1, 0.1, 0.1, 0.2]])
    with np.errstate(divide="ignore"):
        y = model(np.float32(np.log(chances) + 1000))
    assert y.dtype == np.int32
    found = np.array([np.bincount(row, minlength=5) / COUNT for row in y])
    assert (abs(found - chances) <= NOISE * np.sqrt(chances)).all()
    with pytest.raises(tw.InputError, match="finite weights"):
        model(np.float32([[0, np.nan]]))


def test_dropout():
    model = compiled(
        "y, kept = Dropout<seed = 4>(x, ratio, training)",
        "float[N] x, float ratio, bool training",
        "float[] y, bool[] kept",
    )
    x = np.arange(COUNT, dtype=np.float32)
    y, kept = model(x, np.float32(0.75), np.array(True))
    assert abs(kept.mean() - 0.25) < NOISE
    np.testing.assert_array_equal(y, 4 * x * kept)
    y, kept = model(x, np.float32(0.75), np.array(False))
    assert kept.all()
    np.testing.assert_array_equal(y, x)


def test_a_seed_fixes_the_sequence_of_runs_whatever_the_threads():
    def runs(seed, threads):
        model = compiled(f"y = RandomNormalLike<seed = {seed}>(x)", "float[N] x", threads=threads)
        return [model(np.zeros(size, np.float32))[-9:].tobytes() for size in (20000, 9, 20000, 9)]

    assert runs(0.5, 1) == runs(0.5, 3)
    assert len({*runs(0.5, 1), *runs(0.25, 1)}) == 8


def test_variants_go_on_with_the_sequence():
    model = compiled("y = RandomUniformLike<seed = 1.0>(a)", "float[N] a, float[N] b")
    x = np.zeros(4, np.float32)
    assert len({model(x, b).tobytes() for b in (x, x[:2], x, x[:3])}) == 4


@pytest.mark.parametrize("seed", ["", ", seed = 1.0"])
def test_each_node_and_trip_draws_anew(seed):
    draw = f"RandomUniform<shape = [4]{seed}>()"
    model = compiled(
        f"""a = {draw} b = {draw}
        trips = Loop<body = body (int64 i, bool go) => (bool on, float[4] row) {{
            on = Identity(go) row = {draw} }}>(n, "")""",
        "int64 n",
        "float[] a, float[] b, float[] trips",
    )
    rows = np.vstack([*model(np.array(5)), *model(np.array(5))])
    assert len(np.unique(rows, axis=0)) == 14


def test_later_stages_see_the_same_draw():
    model = compiled(
        """y = RandomUniform<shape = [64]>() whole = Round(y) where = NonZero(whole)
        picked = Gather(y, where)""",
        outputs="float[] y, float[] picked",
    )
    y, picked = model()
    np.testing.assert_array_equal(picked[0], y[y > 0.5])


def test_without_a_seed_models_and_forked_children_differ():
    first, second = (compiled("y = RandomUniform<shape = [4]>()") for _ in range(2))
    drawn = [first().tobytes(), second().tobytes()]
    context = multiprocessing.get_context("fork")
    queue = context.SimpleQueue()
    for _ in range(2):
        child = context.Process(target=lambda: queue.put(first().tobytes()))
        child.start()
        child.join()
        assert child.exitcode == 0
        drawn.append(queue.get())
    assert len({*drawn, first().tobytes()}) == 5


@pytest.mark.parametrize(
    "text",
    [
        "r = RandomUniform<shape = [2], low = 1.0, high = 2.0>() y = Resize(x, , r)",
        """r = RandomUniform<shape = [1]>() one = Round(r) c = Cast<to = 9>(one)
        y = If<then_branch = t () => (float[] a) { a = ReduceSum<keepdims = 0>(x) },
               else_branch = e () => (float[] b) { b = Neg(x) }>(c)""",
    ],
)
def test_no_variant_is_chosen_by_chance(text):
    with pytest.raises(tw.UnsupportedError, match="random numbers"):
        tw.compile(model_from(f"g (float[2, 3] x) => (float[] y) {{ {text} }}"))
