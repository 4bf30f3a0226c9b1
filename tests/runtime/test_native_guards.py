"""The extension refuses plans that would leave their memory."""

import numpy as np
import pytest

from tilework import _native
from tilework.backends.cpu.machine import Machine
from tilework.backends.region import Region

CPU, F32 = Machine(1).cpu, _native.DType.float32
PORT = _native.Port(F32, [4])


def copy_plan(source, to):
    views = [
        Region(slot, offset, np.dtype("f4"), (4,), (stride,))
        for slot, offset, stride in (source, to)
    ]
    return _native.Plan([_native.copy(CPU, *views)], 0, [PORT], [PORT], [])


@pytest.mark.parametrize(
    ("source", "to"),
    [
        ((1, 4, 1), (2, 0, 1)),
        ((1, 0, -1), (2, 0, 1)),
        ((1, 0, 1), (2, 0, 2)),
        ((1, 0, 1), (3, 0, 1)),
        ((1, 0, 1), (0, 0, 1)),
        ((2, 0, 1), (1, 0, 1)),
    ],
)
def test_views_stay_in_their_slots(source, to):
    with pytest.raises(ValueError, match=r"slot|read-only"):
        copy_plan(source, to)


def test_arrays_must_match_the_plan():
    runner = _native.Runner([F32], lambda _, x: x, lambda *_: copy_plan((1, 12, -1), (2, 0, 1)))
    assert runner.run((np.arange(4, dtype="f4"),))[0].tolist() == [3, 2, 1, 0]
    for wrong in (np.ones(3, "f4"), np.ones(4, "f2"), np.ones(8, "f4")[::2]):
        with pytest.raises(ValueError, match="the plan's"):
            runner.run((wrong,))
