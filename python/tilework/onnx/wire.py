"""Reads a file's large weights when they are needed. Protobuf would copy each three times."""

from __future__ import annotations

import io
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from tilework.errors import ModelError
from tilework.graph.arguments import MAX_NODES
from tilework.graph.dtypes import Array
from tilework.graph.weights import Lazy, LazyRows

LONGEST_FILE = 2**31 - 1

_VARINT, _SIZED = 0, 2  # Protobuf's wire types.
_FIXED_BYTES = {1: 8, 5: 4}
_SMALLEST_LIFTED = 4096
_MOST_SINGLES = 256  # Fields of one message that are no entry of a list.
_LISTS = {
    onnx.ModelProto: ("opset_import", "metadata_props", "training_info", "functions"),
    onnx.GraphProto: (
        *("node", "initializer", "sparse_initializer", "input", "output", "value_info"),
        *("quantization_annotation", "metadata_props"),
    ),
}


def lift_weights(file: io.BufferedIOBase, length: int) -> tuple[onnx.ModelProto, dict[int, Lazy]]:
    """The model, and by their position the raw data of the initializers that it is left without.
    Those can be loaded while the file is open."""
    reader = _Reader(file)
    model = onnx.load_model_from_string(reader.model(length))
    tensors = model.graph.initializer  # Of a field that is repeated, the last counts.
    return model, {i: raw for i, raw in reader.lifted.items() if not tensors[i].raw_data}


def file_bytes(read_at: Callable[[int, int], Array], offset: int, size: int) -> Lazy:
    """`read_at` takes an offset and a size."""

    def read_rows(start: int, stop: int) -> Array:
        return read_at(offset + start, stop - start)

    return LazyRows((size,), np.uint8, lambda: read_rows, load=lambda: read_rows(0, size))


def read_bytes(file: io.BufferedIOBase, start: int, size: int) -> Array:
    data = np.empty(size, np.uint8)
    file.seek(start)
    if file.readinto(data.data) != size:
        raise ModelError("the file was cut short while it was being read")
    data.flags.writeable = False  # So that it can be kept without a copy.
    return data


class _Reader:
    """Each method gives a message's bytes, less the weights."""

    def __init__(self, file: io.BufferedIOBase) -> None:
        self.lifted: dict[int, Lazy] = {}
        self._file, self._at, self._tensors = file, 0, 0

    def model(self, end: int) -> bytes:
        kept = bytearray()
        for key, size, name in self._fields(onnx.ModelProto, end):
            is_graph = name == "graph" and key % 8 == _SIZED
            kept += _field(key, self._graph(self._at + size) if is_graph else self._bytes(size))
        return bytes(kept)

    def _graph(self, end: int) -> bytearray:
        kept = bytearray()
        for key, size, name in self._fields(onnx.GraphProto, end):
            is_tensor = name == "initializer" and key % 8 == _SIZED
            lifts = is_tensor and size >= _SMALLEST_LIFTED
            kept += _field(key, self._tensor(self._at + size) if lifts else self._bytes(size))
            self._tensors += is_tensor
        return kept

    def _tensor(self, end: int) -> bytearray:
        """One whose values are a field each is left to Protobuf."""
        kept = bytearray()
        for _ in range(_MOST_SINGLES):
            if self._at == end:
                break
            key, size = self._header(end)
            is_raw = divmod(key, 8) == (onnx.TensorProto.RAW_DATA_FIELD_NUMBER, _SIZED)
            if is_raw and size >= _SMALLEST_LIFTED:
                self.lifted[self._tensors] = file_bytes(
                    partial(read_bytes, self._file), self._at, size
                )
                self._at, size = self._file.seek(self._at + size), 0
            kept += _field(key, self._bytes(size))
        return kept + self._bytes(end - self._at)

    def _fields(
        self, message: type[onnx.ModelProto | onnx.GraphProto], end: int
    ) -> Iterator[tuple[int, int, str]]:
        """The key, size and name of each known field, whose value the caller reads. Other data
        may look like fields by the million, and is refused long before its end."""
        names = {field.number: field.name for field in message.DESCRIPTOR.fields}
        counts: Counter[str | None] = Counter()
        while self._at < end:
            key, size = self._header(end)
            name = names.get(key // 8)
            entry_of = name if key % 8 == _SIZED and name in _LISTS[message] else None
            counts[entry_of] += 1
            if counts[None] > _MOST_SINGLES:
                raise DecodeError
            if counts[entry_of] > MAX_NODES:
                raise ModelError(f"expected at most {MAX_NODES} entries in its list {name!r}")
            if name is None:
                self._at = self._file.seek(self._at + size)
            else:
                yield key, size, name

    def _header(self, end: int) -> tuple[int, int]:
        """A field's key, and the size of the value that follows."""
        number, kind = divmod(key := self._varint(), 8)
        if kind == _VARINT:
            start = self._at
            self._varint()
            size, self._at = self._at - start, self._file.seek(start)
        elif kind == _SIZED:
            size = self._varint()
        elif kind in _FIXED_BYTES:
            size = _FIXED_BYTES[kind]
        else:
            raise DecodeError
        if number == 0 or size > end - self._at:
            raise DecodeError
        return key, size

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


def _field(key: int, value: bytes | bytearray) -> bytes:
    return _encoded(key) + (_encoded(len(value)) if key % 8 == _SIZED else b"") + value


def _encoded(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _encoded(value >> 7)
