"""What `race` times."""

from collections.abc import Callable
from typing import NamedTuple


class Engine(NamedTuple):
    call: Callable  # May only enqueue its work.
    wait: Callable = lambda: None
    fetch: Callable = lambda output: output  # Brings what `call` gave to the host.

    def result(self):
        return self.fetch(self.call())
