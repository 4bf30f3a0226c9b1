"""A model's named settings, from GGUF's metadata or a JSON file, checked as they are read."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from tilework.errors import ModelError

_T = TypeVar("_T")


@dataclass(frozen=True)
class Settings:
    """A setting without a default is required. JSON's null counts as absent."""

    values: Mapping[str, object]
    prefix: str = ""

    def under(self, prefix: str) -> Settings:
        return Settings(self.values, prefix)

    def __contains__(self, name: str) -> bool:
        return self.values.get(self.prefix + name) is not None

    def get(self, name: str, kind: type[_T], default: _T | None = None) -> _T:
        value = self.values[self.prefix + name] if name in self else default
        if value is None:
            raise ModelError(f"the key {self.prefix + name!r} is missing")
        if not isinstance(value, kind):
            raise self.unexpected(name, kind.__name__, value)
        return value

    def size(self, name: str, default: int | None = None) -> int:
        if not 0 < (value := self.get(name, int, default)) < 2**31:
            raise self.unexpected(name, "a positive 32-bit number", value)
        return int(value)

    def positive(self, name: str, default: float | None = None) -> float:
        if not 0 < (value := self.get(name, float, default)) < math.inf:
            raise self.unexpected(name, "a positive number", value)
        return value

    def unexpected(self, name: str, expected: str, got: object) -> ModelError:
        return ModelError(f"expected {expected} for {self.prefix + name!r}, got {got!r}")
