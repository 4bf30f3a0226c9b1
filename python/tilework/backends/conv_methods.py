"""What the `conv_method` and `fast_math` hints mean for a convolution, on any back end."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

import numpy as np

from tilework.errors import UnsupportedError
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Constant, Step
from tilework.graph.dtypes import FLOAT16, Array

_Method = TypeVar("_Method")


def chosen(
    step: Step,
    methods: Mapping[str, _Method],
    ask: Callable[[_Method], list[Choice] | str],
    best: Callable[[list[Choice]], Choice],
) -> Choice:
    """The best of the ways that the step's hint leaves. Asked, a method gives its ways, or the
    reason why it has none. Winograd serves filters that it harms only if it is named."""
    noted = len(step.notes)
    choice = best(_offered(step, methods, ask))
    unasked = choice.method == "winograd" and step.hints.conv_method != "winograd"
    if unasked and (reason := _harm_to_filters(step.inputs[1].constant)):
        step.notes[noted:] = [f"winograd unused: {reason}"]
        others = {name: method for name, method in methods.items() if name != "winograd"}
        return best(_offered(step, others, ask))
    return choice


def _harm_to_filters(constant: Constant | None) -> str | None:
    """Filters of round numbers or of one sign count things and take norms. The transforms would
    make their results inexact, or negative."""
    if constant is None:
        return "its filters are not known beforehand"
    constant.hold()  # Until they are packed.
    filters = constant.load()
    filters = filters.reshape(len(filters), -1)
    ends = np.stack([filters.min(1), filters.max(1)]).astype(np.float64)
    used = ends.any(0)
    reason = None
    if not np.all(np.abs(ends) < 2.0**32):
        reason = "its transforms could overflow on these filters"
    elif np.any(used & (ends[0] * ends[1] >= 0)):
        reason = "a filter has one sign"
    elif _are_round(filters[used & _are_round(ends.T)]).any():
        reason = "a filter has round numbers, whose sums are exact"
    if reason:
        constant.release()
    return reason


def _are_round(rows: Array) -> Array:
    """For each row, whether all of it is whole numbers, halves, quarters and so on to 1/256."""
    return np.asarray(np.all(rows % 2.0**-8 == 0, axis=1))


def _offered(
    step: Step, methods: Mapping[str, _Method], ask: Callable[[_Method], list[Choice] | str]
) -> list[Choice]:
    name = step.hints.conv_method or "auto"
    if name in methods:
        options = ask(methods[name])
        if not isinstance(options, str):
            return options
        if step.explicit.conv_method:
            raise UnsupportedError(f"conv_method={name!r} cannot serve it: {options}")
        step.notes.append(f"{name} unused: {options}")
    offers = map(ask, methods.values())
    return [option for offer in offers if not isinstance(offer, str) for option in offer]


def window_refusal(window: nodes.Window) -> str | None:
    """For a device, where positions in an image are 32 bits."""
    if window.rank != 2:
        return "its windows have at most two axes"
    lengths = window.span(0), window.span(1), *window.stride, *window.dilation
    if max(*lengths, *window.margins[0], *window.margins[1]) > 2**20:
        return "its windows, strides and padding span at most 2^20 pixels"
    return None


def winograd_refusal(step: Step, taps: Iterable[int]) -> str | None:
    """For a back end that has tiles for square filters of those sides."""
    conv = step.op
    assert isinstance(conv, nodes.Conv)
    window = conv.window
    served, own = [f"{r}x{r}" for r in sorted(taps)], "{}x{}".format(*window.kernel[-2:])
    if own not in served:
        return f"it needs a {' or '.join(served)} filter, not {own}"
    if max(*window.stride, *window.dilation[:-2]) > 1:
        return "it needs stride 1, and no dilation across slices"
    if not step.hints.fast_math and window.kernel[-1] > 3:
        return "it needs fast_math for a 5x5 or 7x7 filter"
    if not step.hints.fast_math and step.weight_type == FLOAT16:
        return "it needs fast_math in FP16"
    return None
