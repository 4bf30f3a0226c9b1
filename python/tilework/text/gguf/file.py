"""Reads a GGUF file: its metadata, its table of tensors, and ranges of its bytes.

The file is read, never mapped, so one that is cut short is an error and not a SIGBUS.
"""

from __future__ import annotations

import math
import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tilework.errors import ModelError, UnsupportedError, concerning
from tilework.graph.dtypes import Array
from tilework.text.gguf.encodings import Encoding, encoding_numbered
from tilework.text.settings import Settings

_T = TypeVar("_T")

_LONGEST_HEADER = 128 << 20  # The largest vocabularies take a tenth of it.
_MOST_ENTRIES = 1 << 16
_MOST_STRINGS = 1 << 22
_LFS_POINTER = b"version https://git-lfs"

_NUMBERS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))
_STRING, _ARRAY = 8, 9
_LENGTH = struct.Struct("<Q")


@dataclass(frozen=True, repr=False)
class Strings:
    """An array of strings as the file holds it, in a fraction of the memory of a list."""

    count: int
    data: bytes

    def __iter__(self) -> Iterator[str]:
        data, length_at, end = self.data, _LENGTH.unpack_from, 0
        try:
            for _ in range(self.count):
                start = end + 8
                end = start + length_at(data, end)[0]
                yield data[start:end].decode()
        except UnicodeDecodeError as error:
            raise ModelError(f"the string {error.object!r} is not UTF-8") from error

    def __repr__(self) -> str:
        return f"{self.count} strings"


class StoredTensor(NamedTuple):
    shape: tuple[int, ...]  # In NumPy's order, which is the reverse of the file's.
    encoding: Encoding
    start: int

    @property
    def row_bytes(self) -> int:
        return self.shape[-1] // self.encoding.weights * self.encoding.block.itemsize

    @property
    def end(self) -> int:
        return self.start + math.prod(self.shape[:-1]) * self.row_bytes


class GgufFile:
    """It reads through a descriptor that its caller keeps open."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self.size = descriptor, os.fstat(descriptor).st_size
        header = _Header(self)
        header.check_start()
        tensors, keys = header.count("tensors"), header.count("keys")
        self.metadata = Settings(_by_name((header.entry() for _ in range(keys)), "key"))
        if (parts := self.metadata.get("split.count", int, 1)) > 1:
            raise UnsupportedError(
                f"it is one of {parts} split files; `llama-gguf-split --merge` joins them"
            )
        table = _by_name((header.tensor() for _ in range(tensors)), "tensor")
        alignment = self.metadata.size("general.alignment", 32)
        first = header.position + -header.position % alignment
        self.tensors = {name: x._replace(start=first + x.start) for name, x in table.items()}
        self._check_places(alignment)

    def read(self, start: int, size: int) -> Array:
        data, done = np.empty(size, np.uint8), 0
        while done < size:
            count = os.preadv(self._descriptor, [data.data[done:]], start + done)
            if not count:
                raise ModelError("the file was cut short while it was being read")
            done += count
        return data

    def _check_places(self, alignment: int) -> None:
        in_order = sorted(self.tensors.items(), key=lambda entry: entry[1].start)
        for name, tensor in in_order:
            if tensor.end > self.size:
                raise ModelError(
                    f"the file is truncated or damaged: tensor {name!r} ends at byte "
                    f"{tensor.end} of {self.size}"
                )
            if tensor.start % alignment:
                raise ModelError(f"tensor {name!r} does not start at a multiple of {alignment}")
        for (name, tensor), (next_name, next_tensor) in pairwise(in_order):
            if tensor.end > next_tensor.start:
                raise ModelError(f"the tensors {name!r} and {next_name!r} overlap")


def _by_name(entries: Iterator[tuple[str, _T]], kind: str) -> dict[str, _T]:
    found: dict[str, _T] = {}
    for name, value in entries:
        if name in found:
            raise ModelError(f"the {kind} {name!r} appears twice")
        found[name] = value
    return found


class _Header:
    """A cursor over the start of the file, which is read as far as it is needed."""

    def __init__(self, file: GgufFile) -> None:
        self._file, self._data, self.position = file, bytearray(), 0

    def check_start(self) -> None:
        start = self._file.read(0, min(len(_LFS_POINTER), self._file.size)).tobytes()
        if start == _LFS_POINTER:
            raise ModelError("it is a Git LFS pointer; `git lfs pull` fetches the real file")
        if not start.startswith(b"GGUF"):
            raise ModelError("it is not a GGUF file")
        self._bytes(4)
        version = self._number("I")
        if version in (2 << 24, 3 << 24):
            raise UnsupportedError("expected a little-endian GGUF file, got a big-endian one")
        if version not in (2, 3):
            raise UnsupportedError(f"expected version 2 or 3 of GGUF, got {version}")

    def count(self, what: str, most: int = _MOST_ENTRIES) -> int:
        count: int = self._number("Q")
        if count > most:
            raise ModelError(f"expected at most {most} {what}, got {count}")
        return count

    def entry(self) -> tuple[str, object]:
        key = self._string()
        with concerning(f"key {key!r}"):
            kind = self._number("I")
            if kind == _ARRAY:
                return key, self._array()
            return key, self._string() if kind == _STRING else self._number(_code_of(kind))

    def tensor(self) -> tuple[str, StoredTensor]:
        """Its start counts from the end of the header."""
        name = self._string()
        with concerning(f"tensor {name!r}"):
            if not 1 <= (rank := self._number("I")) <= 4:
                raise ModelError(f"expected 1 to 4 axes, got {rank}")
            shape = tuple([self._number("Q") for _ in range(rank)][::-1])
            encoding = encoding_numbered(self._number("I"))
            if 0 in shape or shape[-1] % encoding.weights:
                raise ModelError(f"the shape {shape} is not whole blocks of {encoding.name}")
            return name, StoredTensor(shape, encoding, self._number("Q"))

    def _array(self) -> Array | Strings:
        kind = self._number("I")
        if kind == _ARRAY:
            raise UnsupportedError("expected an array of numbers or strings, got one of arrays")
        if kind == _STRING:
            return self._strings(self.count("strings", _MOST_STRINGS))
        dtype = np.dtype(f"<{_code_of(kind)}")
        return np.frombuffer(self._bytes(self._number("Q") * dtype.itemsize), dtype)

    def _strings(self, count: int) -> Strings:
        """Nearly all of a header's time goes here, so it only steps from length to length."""
        self._reach(self.position + 8 * count)
        data, length_at, end = self._data, _LENGTH.unpack_from, self.position
        for _ in range(count):
            try:
                end += 8 + length_at(data, end)[0]
            except (struct.error, OverflowError):
                self._reach(end + 8)
                end += 8 + length_at(data, end)[0]
        return Strings(count, self._bytes(end - self.position))

    def _string(self) -> str:
        return self._bytes(self._number("Q")).decode(errors="replace")

    def _number(self, code: str) -> Any:
        return struct.unpack(f"<{code}", self._bytes(struct.calcsize(f"<{code}")))[0]

    def _bytes(self, count: int) -> bytes:
        start, self.position = self.position, self.position + count
        self._reach(self.position)
        return bytes(memoryview(self._data)[start : self.position])

    def _reach(self, end: int) -> None:
        held, size = len(self._data), self._file.size
        if end > size:
            raise ModelError(
                f"the file is truncated or damaged: its header reaches byte {end} of {size}"
            )
        if end > _LONGEST_HEADER:
            raise ModelError(f"expected a header of at most {_LONGEST_HEADER} bytes, got {end}")
        if end > held:
            self._data += self._file.read(held, min(end + (1 << 18), size) - held).data


def _code_of(kind: int) -> str:
    if kind not in _NUMBERS:
        raise ModelError(f"unknown type of value {kind}")
    return _NUMBERS[kind]
