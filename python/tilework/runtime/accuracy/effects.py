"""What each layer does to the outputs, and which to pin.

A trial is a compile and a run, so a large graph cannot have one for each layer. Groups of layers
are tried instead, and the most harmful is halved again and again. Independent errors add as
squares, so the layers of a group that is left whole share its effect as their own errors' squares.
"""

from __future__ import annotations

import bisect
import math
from collections.abc import Mapping, Sequence
from itertools import accumulate

from tilework.runtime.accuracy.trials import Trials

_MOST_TRIALS = 24
_LARGEST = 1e9  # It stands for an infinite error, so that shares can be taken.


def effects(trials: Trials, own: Mapping[str, float], total: float) -> dict[str, float]:
    """The worst output's error, if one layer alone were in the faster mode."""
    squares = {name: min(error, _LARGEST) ** 2 for name, error in own.items()}

    def tried(group: Sequence[str]) -> tuple[float, Sequence[str]]:
        about = f"the effect of {group[0]}" + f" and {len(group) - 1} more" * (len(group) > 1)
        return trials.worst(own.keys() - set(group), about), group

    if len(own) <= _MOST_TRIALS:
        return {name: tried([name])[0] for name in own}
    groups: list[tuple[float, Sequence[str]]] = [(total, list(own))]
    for _ in range(_MOST_TRIALS // 2):
        _, group = worst = max((x for x in groups if len(x[1]) > 1), key=lambda x: x[0])
        groups.remove(worst)
        sums = list(accumulate(squares[name] for name in group))
        middle = min(bisect.bisect_left(sums, sums[-1] / 2) + 1, len(group) - 1)
        groups += tried(group[:middle]), tried(group[middle:])

    def share(name: str, group: Sequence[str]) -> float:
        whole = sum(squares[other] for other in group)
        return math.sqrt(squares[name] / whole if whole else 1 / len(group))

    shares = ((name, share(name, group), effect) for effect, group in groups for name in group)
    return {name: part * effect if part else 0.0 for name, part, effect in shares}


def fewest_pins(trials: Trials, ranked: Sequence[str], tolerance: float) -> tuple[str, ...]:
    """Of the first layers, by bisection. None is too few, and all are enough."""
    too_few, enough = 0, len(ranked)
    while enough - too_few > 1:
        count = (too_few + enough) // 2
        if trials.worst(ranked[:count], f"{count} pins") <= tolerance:
            enough = count
        else:
            too_few = count
    return tuple(ranked[:enough])
