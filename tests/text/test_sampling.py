import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tilework as tw
from tilework.text import sampling
from tilework.text.sampling import Sampler
from tilework.text.stream import Progress, until_stop


def by_sorting(logits, temperature, top_k, top_p):
    order = np.argsort(-logits, kind="stable")[:top_k]
    shares = np.exp((logits[order].astype(float) - logits.max()) / temperature)
    shares /= shares.sum()
    kept = shares.cumsum() - shares < top_p
    expected = np.zeros(len(logits))
    expected[order[kept]] = shares[kept] / shares[kept].sum()
    return expected


@pytest.mark.parametrize("settings", [(1, None, 1), (0.6, 5, 1), (1.5, None, 0.6), (2, 9, 0.7)])
def test_tokens_come_as_often_as_their_probability(settings):
    logits = np.random.default_rng(0).standard_normal(600, "f")
    logits[::40] += 6
    logits[1::7] = -np.inf
    sampler, draws, expected = Sampler(*settings, seed=1), 1000, by_sorting(logits, *settings)
    counts = np.bincount([sampler(logits) for _ in range(draws)], minlength=600)
    assert not counts[expected == 0].any()
    assert np.all(np.abs(counts - draws * expected) <= 4 * np.sqrt(draws * expected) + 2)


@given(st.integers(0, 999), st.floats(0, 9), st.floats(0.01, 0.999))
def test_the_nucleus_is_that_of_a_full_sort(seed, spread, top_p):
    logits = np.random.default_rng(seed).standard_normal(2000) * spread
    found = sampling._nucleus(np.exp(logits - logits.max()), top_p)
    assert abs(len(found) - np.count_nonzero(by_sorting(logits, 1, None, top_p))) <= 1
    assert np.delete(logits, found).max(initial=-np.inf) <= logits[found].min() + 1e-9


@pytest.mark.parametrize("settings", [(0, None, 1), (5e-324, None, 1), (9, 1, 1), (9, None, 1e-9)])
def test_limits_are_greedy(settings):
    assert Sampler(*settings, seed=0)(np.array([1, -np.inf, 3, 2.9], "f")) == 2


def test_a_huge_temperature_leaves_impossible_tokens_out():
    sampler = Sampler(1e300, None, 1, seed=0)
    assert {sampler(np.array([1, -np.inf, 30], "f")) for _ in range(30)} == {0, 2}


@pytest.mark.parametrize("logits", [[1, np.nan], [np.inf, 0], [-np.inf, -np.inf]])
def test_logits_that_are_no_numbers(logits):
    with pytest.raises(tw.ModelError, match="gave a logit of"):
        Sampler(1, None, 1, 0)(np.array(logits, "f"))


@given(st.lists(st.text("ab", max_size=3)), st.lists(st.text("ab", min_size=2), max_size=3))
def test_a_stream_stops_where_the_whole_text_would(pieces, stops):
    text, progress = "".join(pieces), Progress(1)
    whole = (text[:n] for n in range(len(text) + 1))
    ended = next((x for x in whole if x.endswith(tuple(stops))), None)
    if ended is not None:
        text = ended[: -max(len(stop) for stop in stops if ended.endswith(stop))]
    given = list(until_stop(pieces, stops, progress))
    assert "".join(given) == text
    assert all(given)
    assert progress.ending == (None if ended is None else "stop")
