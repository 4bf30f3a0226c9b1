"""Reads a file's large weights when they are needed. Protobuf would copy each three times."""

from __future__ import annotations

import io
from functools import partial

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from tilework.errors import ModelError
from tilework.graph.dtypes import Array
from tilework.graph.weights import Lazy

_PATH = (
    onnx.ModelProto.GRAPH_FIELD_NUMBER,
    onnx.GraphProto.INITIALIZER_FIELD_NUMBER,
    onnx.TensorProto.RAW_DATA_FIELD_NUMBER,
)
_VARINT, _SIZED = 0, 2  # Protobuf's wire types.
_FIXED_BYTES = {1: 8, 5: 4}
_LONGEST_FIELD = 2**31 - 1
_SMALLEST_LIFTED = 4096


def lift_weights(file: io.BufferedIOBase, length: int) -> tuple[onnx.ModelProto, dict[int, Lazy]]:
    """The model, and by their position the raw data of the initializers that it is left without.
    Those can be loaded while the file is open."""
    reader = _Reader(file)
    return onnx.load_model_from_string(reader.message(length, _PATH)), reader.lifted


class _Reader:
    def __init__(self, file: io.BufferedIOBase) -> None:
        self.lifted: dict[int, Lazy] = {}
        self._file, self._at, self._tensor = file, 0, -1

    def message(self, end: int, path: tuple[int, ...]) -> bytes:
        kept: list[bytes] = []
        self._tensor += len(path) == 1
        while self._at < end:
            number, kind = divmod(key := self._varint(), 8)
            if kind == _VARINT:
                kept += _encoded(key), _encoded(self._varint())
            elif kind in _FIXED_BYTES:
                kept += _encoded(key), self._bytes(_FIXED_BYTES[kind])
            elif kind == _SIZED:
                size = self._varint()
                if size > min(end - self._at, _LONGEST_FIELD):
                    raise DecodeError
                value = self._on_path(size, path[1:]) if number == path[0] else self._bytes(size)
                kept += _encoded(key), _encoded(len(value)), value
            else:
                raise DecodeError
        if end != self._at:
            raise DecodeError
        return b"".join(kept)

    def _on_path(self, size: int, path: tuple[int, ...]) -> bytes:
        if path:
            return self.message(self._at + size, path)
        if size < _SMALLEST_LIFTED:
            self.lifted.pop(self._tensor, None)  # Of a field that is repeated, the last counts.
            return self._bytes(size)
        self.lifted[self._tensor] = Lazy((size,), np.uint8, partial(self._load, self._at, size))
        self._at = self._file.seek(self._at + size)
        return b""

    def _load(self, start: int, size: int) -> Array:
        data = np.empty(size, np.uint8)
        self._file.seek(start)
        if self._file.readinto(data.data) != size:
            raise ModelError("the file was cut short while it was being read")
        data.flags.writeable = False  # So that it can be kept without a copy.
        return data

    def _bytes(self, size: int) -> bytes:
        data = self._file.read(size)
        if len(data) != size:
            raise DecodeError
        self._at += size
        return data

    def _varint(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            [byte] = self._bytes(1)
            value |= (byte & 127) << shift
            if byte < 128:
                return value
        raise DecodeError


def _encoded(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _encoded(value >> 7)
