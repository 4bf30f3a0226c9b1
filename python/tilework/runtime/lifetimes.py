"""When each tensor's memory comes free, whatever the sizes."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence
from typing import NamedTuple

from tilework.backends.interface import Primitive
from tilework.graph.dataflow import Value
from tilework.runtime.chains import Chain


class Lifetimes(NamedTuple):
    """Of one step."""

    born: list[Value]  # They get their memory before it runs.
    dying: list[Value]  # In the arena, and never read after it.
    overwritable: list[Value]  # Operands among those, whose place its first result may take.


def lifetimes(
    primitives: Sequence[Primitive],
    owner: Callable[[Value], Value],
    lasting: Container[Value],
    chains: Mapping[Primitive, Chain],
) -> list[Lifetimes]:
    """`owner` sees through views, and the `lasting` values have memory of their own."""

    def span(primitive: Primitive, x: Value) -> Sequence[Primitive]:
        """A chain goes round once for each group of images."""
        chain = chains.get(primitive)
        return chain.primitives if chain and x not in chain.inner else [primitive]

    first_use: dict[Value, Primitive] = {}
    last_use: dict[Value, Primitive] = {}
    for primitive in primitives:
        for y in map(owner, primitive.step.outputs):
            first_use.setdefault(y, span(primitive, y)[0])
        last_use.update((x, span(primitive, x)[-1]) for x in map(owner, primitive.touches()))
    found = {primitive: Lifetimes([], [], []) for primitive in primitives}
    for value, primitive in first_use.items():
        found[primitive].born.append(value)
    for value, primitive in last_use.items():
        if value not in lasting:
            found[primitive].dying.append(value)

    for primitive, (born, dying, overwritable) in found.items():
        result, candidates = primitive.step.outputs[0], primitive.may_overwrite()
        if candidates and result in born and result not in lasting:
            read = [owner(x) for x in primitive.reads()]
            overwritable += (
                x
                for x in candidates
                if read.count(owner(x)) == 1  # It must not also read it in another role.
                and owner(x) in dying
                and (x.storage, x.strides) == (result.storage, None)
                and span(primitive, x) == span(primitive, result) == [primitive]
            )
    return list(found.values())
