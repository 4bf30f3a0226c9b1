"""A model in the cache: what the compiler decided, and the packed weights, which are mapped."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tilework import _native
from tilework.backends.interface import DeviceMemory
from tilework.backends.packers import host_bytes
from tilework.cache.folder import Folder
from tilework.errors import DeviceError
from tilework.graph.block_weights import BlockWeights
from tilework.graph.dataflow import Constant
from tilework.graph.dtypes import UINT8, Array, DType
from tilework.graph.saved_weights import Outline, Saved, saved
from tilework.graph.weights import holding, read
from tilework.notices import LOG
from tilework.runtime.assembly import assemble
from tilework.runtime.cache_key import key_of
from tilework.runtime.frozen import Frozen, freeze, thaw
from tilework.runtime.model import Model, devices_of
from tilework.runtime.options import Options
from tilework.runtime.program import Host
from tilework.runtime.sources import Source, file_of
from tilework.runtime.unpackers import Unpackers


class _StoredConstant(NamedTuple):
    data: Saved | Outline | None
    forms: list[_native.Buffer | None]  # None for one that lies on a device.


class _Part(NamedTuple):
    """How a part of the entry is read, if it is no buffer."""

    dtype: DType
    shape: tuple[int, ...]


def cached_model(
    folder: Folder, source: Source, options: Options, outputs: object, host: Host
) -> Model:
    label = str(file_of(source) or "a graph")
    key_now = partial(key_of, folder, source, options, outputs, host.backends)
    key = key_now()
    if key and (model := _load(folder, key, host)):
        LOG.info("found %r in the cache", label)
        return model
    from tilework.runtime.compiler import compiling

    LOG.info("did not find %r in the cache", label)
    with compiling(host.backends, source, options, outputs) as compiled:
        frozen, left_out = freeze(compiled, Constant, DeviceMemory, np.ndarray)
        model = assemble(compiled, host, unpackers := Unpackers())
        # What has changed meanwhile may have been compiled in either form, or in parts of both.
        if not key or key != key_now() or _has_unnamed_device(model, source, options, host):
            return model
        folder.write(key, label, _parts(frozen, [_stored(x, host, unpackers) for x in left_out]))
    # The entry's pages are shared, and this model's own are not.
    return model if devices_of(model) else _load(folder, key, host) or model


def _has_unnamed_device(model: Model, source: Source, options: Options, host: Host) -> bool:
    """A file's key is taken before its hints are read, and so lacks the devices that they name."""
    is_read = file_of(source) or isinstance(source, (bytes, bytearray, memoryview))
    named = host.backends(options.defaults.target or "cpu").memory
    return bool(is_read) and any(device is not named for device in devices_of(model))


def _stored(value: object, host: Host, unpackers: Unpackers) -> object:
    if isinstance(value, DeviceMemory):
        return host.backends.target_of(value)
    if not isinstance(value, Constant):
        return value
    data, forms = value.data, list(map(host_bytes, value.packed.values()))
    is_widened = isinstance(data, BlockWeights) and not unpackers.has_blocks(value)
    if is_widened or None in forms:
        return _StoredConstant(saved(data or holding(value.load())), forms)
    return _StoredConstant(Outline.of(data) if data else None, forms)


def _restored(value: object, host: Host) -> object:
    if isinstance(value, str):
        return host.backends(value).memory
    if not isinstance(value, _StoredConstant):
        return value
    data: Any = value.data and value.data.accessor()
    return Constant(partial(read, data), stored=value.forms, data=data)


def _parts(compiled: Frozen, left_out: Sequence[object]) -> list[memoryview]:
    """The first says how to read those from the third on, which the second leaves out."""
    frozen, bulk = freeze((compiled, left_out), _native.Buffer, np.ndarray)
    table, _ = freeze([_Part(x.dtype, x.shape) if hasattr(x, "dtype") else None for x in bulk])
    flat = (_bytes_of(x) if isinstance(x, np.ndarray) else x for x in bulk)
    return [memoryview(x) for x in (table, frozen, *flat)]


def _bytes_of(array: Array) -> Any:
    return np.ascontiguousarray(array).reshape(-1).view(UINT8)


def _load(folder: Folder, key: bytes, host: Host) -> Model | None:
    if not (parts := folder.read(key)):
        return None
    try:
        table, frozen = (Frozen(bytes(part)) for part in parts[:2])
        bulk = [
            np.frombuffer(part, how.dtype).reshape(how.shape)
            if how
            else _native.Buffer.borrowing(part)
            for how, part in zip(thaw(table, ()), parts[2:], strict=True)
        ]
        compiled, left_out = thaw(frozen, bulk)
        return assemble(thaw(compiled, [_restored(x, host) for x in left_out]), host)
    except (DeviceError, MemoryError):
        raise
    except Exception as error:
        folder.discard(key, error)
        return None
