"""Imports a model as often as it takes to learn what must be constant."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

from tilework.errors import ModelError, UnsupportedError
from tilework.graph.builder import Graph, core_of
from tilework.graph.core import Core
from tilework.graph.facts import Facts
from tilework.onnx.assumptions import Assumptions
from tilework.onnx.call import NotConstantError
from tilework.onnx.importer import Importer
from tilework.onnx.reader import Parts
from tilework.onnx.scope import Failure

# Tried in turn, since a graph may suit only some values of the sizes that shape it.
_STAND_INS = ((2, 224), (1, 224), (1, 1), (2, 2), (3, 3), (4, 4))


@dataclass(frozen=True)
class OnnxModel:
    """A model, which can be imported for the facts of any call."""

    parts: Parts

    def __call__(self, facts: Facts) -> Core:
        return core_of(self.graph(facts))

    def graph(self, facts: Facts) -> Graph:
        """What must be constant shows only on the way, so an import may have to begin again."""
        fixed: set[str] = set()  # Sizes from which something constant is made.
        failures: list[Failure] = []
        while True:
            assume = Assumptions(facts, _STAND_INS[len(failures)], fixed)
            importer = Importer(self.parts, assume, itertools.count())
            try:
                return importer.add_model(self, facts)
            except NotConstantError as error:
                importer.core.release()
                if not error.sizes:
                    raise
                fixed.update(error.sizes)
            except (ModelError, UnsupportedError) as error:
                importer.core.release()
                if not assume.has_guessed and not failures:
                    raise
                failures.append(Failure.of(error))
                if len(failures) == len(_STAND_INS):
                    raise failures[0].error() from None
