"""Places intermediate tensors in one arena, by how long each one lives."""

from __future__ import annotations

_CACHE_LINE = 64


class Arena:
    """A free list. It prefers the memory freed last, which is the likeliest to be in cache."""

    def __init__(self) -> None:
        self.size = 0
        self._free: list[range] = []  # From the oldest.

    def take(self, size: int) -> range:
        size = -(-size // _CACHE_LINE) * _CACHE_LINE
        for i in reversed(range(len(self._free))):
            block = self._free[i]
            if len(block) >= size:
                self._free[i : i + 1] = [block[size:]] if len(block) > size else []
                return block[:size]
        start = self.size
        for block in self._free:
            if block.stop == self.size:
                self._free.remove(block)
                start = block.start
                break
        self.size = start + size
        return range(start, self.size)

    def give_back(self, block: range) -> None:
        if not block:
            return
        joined = [b for b in self._free if b.stop == block.start or b.start == block.stop]
        self._free = [b for b in self._free if b not in joined]
        joined.append(block)
        self._free.append(range(min(b.start for b in joined), max(b.stop for b in joined)))
