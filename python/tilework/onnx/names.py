"""Gives the graph's tensors the names that the file has for them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

from tilework.errors import UnsupportedError
from tilework.graph.builder import Graph, core_of
from tilework.graph.tensor import Tensor
from tilework.onnx.known import Known
from tilework.onnx.sequences import AnyValue


class Names:
    """A value keeps the first name that it is given. A known one becomes a tensor of that name
    once a node reads it."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._core = graph, core_of(graph)
        self._names: dict[AnyValue, str] = {}
        self._tensors: dict[Known, Tensor] = {}

    def give(self, value: AnyValue, name: str) -> None:
        """What lies within one layer is named under that layer, and not by the file."""
        if not self._core.in_group:
            name = self._names.setdefault(value, name)
            if isinstance(value, Tensor):
                self._core.rename(value, name)

    def as_tensor(self, value: AnyValue) -> Tensor:
        if isinstance(value, Tensor):
            return value
        if not isinstance(value, Known):
            raise UnsupportedError("expected a tensor, got a sequence")
        if value not in self._tensors:
            tensor = self._tensors[value] = value.add_to(self._graph)
            self._names[tensor] = self._names.get(value, tensor.name)
            self._core.rename(tensor, self._names[tensor])
        return self._tensors[value]

    def unnamed(self, value: AnyValue) -> AnyValue:
        """A result that is another node's too needs a tensor for its own name."""
        if isinstance(value, Tensor) and value in self._names:
            return self._graph.reshape(value, value.shape)
        return value

    def returned_by(
        self, inline: Callable[[], Sequence[AnyValue | None]]
    ) -> Sequence[AnyValue | None]:
        """The results of a function or a subgraph. They lose the names that they got inside it,
        so as to take those of its caller's outputs."""
        before = len(self._names)
        results = inline()
        for value in list(islice(reversed(self._names), len(self._names) - before)):
            if any(value is result for result in results):
                del self._names[value]
        return results

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """As the core's, whose tensors these names must not outlive."""
        names, tensors = len(self._names), len(self._tensors)
        try:
            with self._core.all_or_nothing():
                yield
        except Exception:
            while len(self._names) > names:
                self._names.popitem()
            while len(self._tensors) > tensors:
                self._tensors.popitem()
            raise
