"""The operations by their definitions, in float64."""

import itertools
import math

import numpy as np


def _logistic(x):
    return np.exp(-np.logaddexp(0, -x))


# Each takes (x, a, b).
ACTIVATIONS = {
    "identity": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "bounded_relu": lambda x, a=6: np.minimum(a, np.maximum(x, 0)),
    "lu_bounded_relu": lambda x, a=6, b=0: np.minimum(a, np.maximum(x, b)),
    "leaky_relu": lambda x, a=0.01: np.where(x < 0, a * x, x),
    "linear": lambda x, a=1, b=0: a * x + b,
    "abs": np.abs,
    "square": np.square,
    "sqrt": np.sqrt,
    "logistic": _logistic,
    "tanh": lambda x, a=1, b=1: a * np.tanh(b * x),
    "soft_relu": lambda x: np.logaddexp(0, x),
    "elu": lambda x, a=1: np.where(x < 0, a * np.expm1(np.minimum(x, 0)), x),
    "hard_swish": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "swish": lambda x, a=1: x * _logistic(a * x),
    "mish": lambda x: x * np.tanh(np.logaddexp(0, x)),
    "gelu": lambda x: x * np.vectorize(math.erfc, otypes=[float])(-x / math.sqrt(2)) / 2,
    "gelu_tanh": lambda x: x * _logistic(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)),
    "exp": lambda x: np.where(x > 88.73, np.inf, np.exp(np.minimum(x, 99))),
    "log": np.log,
    "erf": np.vectorize(math.erf, otypes=[float]),
}


def wide(array):
    return np.asarray(array).astype(np.float64)


def softmax(x, axis):
    weights = np.exp(wide(x) - wide(x).max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)


def _taps(padded, kernel, stride, dilation, size):
    """What each tap of the window sees, over all its positions."""
    for tap in itertools.product(*map(range, kernel)):
        spans = zip(tap, dilation, stride, size, strict=True)
        yield (..., *tap), padded[(..., *(slice(i * d, i * d + n * s, s) for i, d, s, n in spans))]


def conv(x, w, stride=(1, 1), padding=((0, 0), (0, 0)), dilation=(1, 1), groups=1):
    x, w = np.pad(wide(x), ((0, 0), (0, 0), *padding)), wide(w)
    size = [
        (x.shape[2 + i] - (w.shape[2 + i] - 1) * dilation[i] - 1) // step + 1
        for i, step in enumerate(stride)
    ]
    filters = w.reshape(groups, -1, *w.shape[1:])
    y = 0
    for tap, seen in _taps(x, w.shape[2:], stride, dilation, size):
        y = y + filters[tap] @ seen.reshape(len(x), groups, w.shape[1], math.prod(size))
    return y.reshape(len(x), len(w), *size)


def conv_transpose(x, w, stride, padding, output_padding, groups, dilation):
    """Scatters each input pixel through the filter."""
    x, w = wide(x), wide(w)
    batch, _, *image = x.shape
    full = [
        (size - 1) * stride[i] + (w.shape[2 + i] - 1) * dilation[i] + 1 + output_padding[i]
        for i, size in enumerate(image)
    ]
    y = np.zeros((batch, groups * w.shape[1], *full))
    filters = w.reshape(groups, -1, *w.shape[1:])
    for tap, seen in _taps(y, w.shape[2:], stride, dilation, image):
        products = np.einsum(
            "ngc...,gco->ngo...", x.reshape(batch, groups, -1, *image), filters[tap]
        )
        seen += products.reshape(seen.shape)
    return y[(..., *(slice(a, n - b) for n, (a, b) in zip(full, padding, strict=True)))]


def pool(x, kind, kernel, stride, padding, dilation=(1, 1), ceil_mode=False):
    """`kind` is "max", "average" or "average_with_padding"."""
    size = []
    for i in range(len(kernel)):
        room = x.shape[2 + i] + sum(padding[i]) - (kernel[i] - 1) * dilation[i] - 1
        count = (-(-room // stride[i]) if ceil_mode else room // stride[i]) + 1
        size.append(count - ((count - 1) * stride[i] >= x.shape[2 + i] + padding[i][0]))

    def windows(image, margin, beyond):
        image = np.pad(image, ((0, 0), (0, 0), *padding), constant_values=margin)
        image = np.pad(image, ((0, 0), (0, 0), *((0, n) for n in stride)), constant_values=beyond)
        return np.array([seen for _, seen in _taps(image, kernel, stride, dilation, size)])

    if kind == "max":
        return windows(wide(x), -np.inf, -np.inf).max(0)
    counts = windows(np.ones(x.shape), kind == "average_with_padding", 0).sum(0)
    return windows(wide(x), 0, 0).sum(0) / np.maximum(counts, 1)


def normalized(x, axes, eps, centre=True):
    x = wide(x) - (wide(x).mean(axes, keepdims=True) if centre else 0)
    return x / np.sqrt(np.square(x).mean(axes, keepdims=True) + eps)


def attention(q, k, v, mask=None, causal=False):
    scores = wide(q) @ wide(k).swapaxes(-1, -2) / math.sqrt(q.shape[-1])
    if mask is not None:
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
    if causal:
        scores = np.where(np.tri(*scores.shape[-2:], dtype=bool), scores, -np.inf)
    blind = (scores == -np.inf).all(-1, keepdims=True)  # A query that may look nowhere.
    return np.where(blind, 0, softmax(np.where(blind, 0, scores), -1)) @ wide(v)
