"""When each tensor's memory comes free, whatever the sizes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from typing import NamedTuple

from tilework.backends.interface import Primitive
from tilework.graph.dataflow import Value


class Lifetimes(NamedTuple):
    """Of one step."""

    dying: list[Value]  # In the arena, and never read after it.
    overwritable: list[Value]  # Operands among those, whose place its first result may take.


def lifetimes(
    primitives: Sequence[Primitive], owner: Callable[[Value], Value], lasting: Container[Value]
) -> list[Lifetimes]:
    """`owner` sees through views, and the `lasting` values have memory of their own."""
    last_use: dict[Value, Primitive] = {}
    for primitive in primitives:
        touched = (*primitive.reads(), *primitive.step.outputs)
        last_use.update(dict.fromkeys(map(owner, touched), primitive))
    dying: defaultdict[Primitive, list[Value]] = defaultdict(list)
    for value, primitive in last_use.items():
        if value not in lasting:
            dying[primitive].append(value)

    def overwritable(primitive: Primitive) -> list[Value]:
        """It must not also read them in another role."""
        result, candidates = primitive.step.outputs[0], primitive.may_overwrite()
        read = [owner(x) for x in primitive.reads()] if candidates and result not in lasting else []
        alone = (x for x in candidates if read.count(owner(x)) == 1)
        return [x for x in alone if x.storage == result.storage and owner(x) in dying[primitive]]

    return [Lifetimes(dying[primitive], overwritable(primitive)) for primitive in primitives]
