"""Recurrent layers in float64, by the equations of ONNX's specification."""

import numpy as np

from tests.support.harness import normal

GATES = {"lstm": 4, "gru": 3, "rnn": 1}


def logistic(x):
    return 0.5 + 0.5 * np.tanh(x / 2)


def lstm_step(from_x, h, c, from_h, limit, peepholes, input_forget=False):
    i, o, f, g = np.split(from_x + from_h(h, slice(None)), 4)
    to_i, to_o, to_f = np.split(peepholes, 3)
    i = logistic(limit(i + to_i * c))
    f = 1 - i if input_forget else logistic(limit(f + to_f * c))
    c = f * c + i * np.tanh(limit(g))
    return logistic(limit(o + to_o * c)) * np.tanh(c), c


def gru_step(from_x, h, c, from_h, limit, _, linear_before_reset=False):
    gates, last = slice(2 * len(h)), slice(2 * len(h), None)
    z, r = np.split(logistic(limit(from_x[gates] + from_h(h, gates))), 2)
    from_state = r * from_h(h, last) if linear_before_reset else from_h(r * h, last)
    return (1 - z) * np.tanh(limit(from_x[last] + from_state)) + z * h, c


def rnn_step(from_x, h, c, from_h, limit, _):
    return np.tanh(limit(from_x + from_h(h, slice(None)))), c


STEPS = {"lstm": lstm_step, "gru": gru_step, "rnn": rnn_step}


def operands(rng, cell, shape, units, directions, given=()):
    """x, and the other arrays by the builder's keywords. Sums stay near 1."""
    (time, batch, features), sums = shape, GATES[cell] * units
    arrays = {
        "weights": normal(rng, directions, sums, features) / np.float32(features**0.5),
        "recurrent_weights": normal(rng, directions, sums, units) / np.float32(2 * units**0.5),
    }
    optional = {
        "bias": normal(rng, directions, 2 * sums) / 2,
        "lengths": rng.integers(1, time + 1, batch),
        "initial_h": normal(rng, directions, batch, units),
    }
    if cell == "lstm":
        optional["initial_c"] = normal(rng, directions, batch, units)
        optional["peepholes"] = normal(rng, directions, 3 * units) / 2
    return normal(rng, *shape), arrays | {k: v for k, v in optional.items() if k in given}


def reference(cell, x, arrays, direction="forward", clip=None, **options):
    """The hidden state at every step, and the last of each state."""
    time, batch, _ = x.shape
    directions, sums, units = arrays["recurrent_weights"].shape
    zeros = np.zeros((directions, batch, units))
    absent = {"bias": np.zeros((directions, 2 * sums)), "initial_h": zeros, "initial_c": zeros}
    absent["peepholes"] = np.zeros((directions, 3 * units))
    given = {key: np.array(value, np.float64) for key, value in (absent | arrays).items()}
    y, h, c = np.zeros((time, *zeros.shape)), given["initial_h"], given["initial_c"]
    bound = np.inf if clip is None else clip
    for d, n in np.ndindex(directions, batch):
        input_bias, state_bias = np.split(given["bias"][d], 2)

        def from_h(state, rows, d=d, bias=state_bias):
            return given["recurrent_weights"][d, rows] @ state + bias[rows]

        steps = range(arrays["lengths"][n] if "lengths" in arrays else time)
        for t in reversed(steps) if d == 1 or direction == "reverse" else steps:
            from_x = given["weights"][d] @ x[t, n] + input_bias
            h[d, n], c[d, n] = STEPS[cell](
                from_x,
                h[d, n],
                c[d, n],
                from_h,
                lambda sums: np.clip(sums, -bound, bound),
                given["peepholes"][d],
                **options,
            )
            y[t, d, n] = h[d, n]
    return (y, h, c) if cell == "lstm" else (y, h)
