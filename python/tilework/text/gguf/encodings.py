"""How GGUF's types of tensor lay out their bytes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tilework.errors import UnsupportedError
from tilework.graph.block_weights import Blocks
from tilework.graph.dtypes import BFLOAT16, FLOAT16, FLOAT32, Array, DType


class Encoding(NamedTuple):
    name: str
    block: DType
    weights: int = 1  # In a block.
    decode: Callable[[Array], Blocks] | None = None  # From (rows, blocks). Floats need none.


def _planes(packed: Array, bits: int, run: int) -> Array:
    """The bit fields of (rows, blocks, bytes), one a byte, as (rows, all of a row's fields).

    Each `run` of bytes holds that many consecutive fields in its lowest bits, the next ones in the
    bits above, and so on. Shifting eight bytes at a time keeps NumPy's loops long.
    """
    words = np.ascontiguousarray(packed).view(np.uint64).reshape(-1)
    mask = np.uint64(((1 << bits) - 1) * 0x0101010101010101)
    fields = np.empty((packed.size // run, 8 // bits), f"V{run}")
    for plane in range(8 // bits):
        fields[:, plane] = ((words >> np.uint64(plane * bits)) & mask).view(fields.dtype)
    return fields.view(np.uint8).reshape(len(packed), -1)


def _by_row(field: Array) -> Array:
    return field.reshape(len(field), -1)


def _small_blocks(blocks: Array) -> Blocks:
    """Of 32 weights, perhaps with a fifth bit for each, and an offset that is added."""
    fields, codes = blocks.dtype.names or (), _planes(blocks["low"], 4, 16)
    if "high" in fields:
        codes |= np.unpackbits(_by_row(blocks["high"]), axis=1, bitorder="little") * np.uint8(16)
    return Blocks(
        codes, blocks["scale"], minimums=-blocks["offset"] if "offset" in fields else None
    )


def _signed_bytes(blocks: Array) -> Blocks:
    return Blocks(_by_row(blocks["codes"]) ^ np.uint8(0x80), blocks["scale"])


def _super_blocks(blocks: Array) -> Blocks:
    """Of 8 blocks of 32, each with a 6-bit factor of the scale and one of the minimum."""
    codes = _planes(blocks["low"], 4, 32)
    if "high" in (blocks.dtype.names or ()):
        codes |= _planes(blocks["high"], 1, 32) * np.uint8(16)
    # The first four factors of each kind have a byte each. Its two spare bits are the top of one of
    # the last four, whose other bits are a half of one of the remaining bytes.
    scales, minimums, halves = np.split(blocks["factors"], 3, axis=-1)

    def factors(first: Array, last: Array) -> Array:
        return _by_row(np.concatenate([first & 63, first >> 6 << 4 | last], -1)).view(np.int8)

    return Blocks(
        codes,
        blocks["scale"],
        minimums=blocks["minimum"],
        scale_factors=factors(scales, halves & 15),
        minimum_factors=factors(minimums, halves >> 4),
    )


def _six_bits(blocks: Array) -> Blocks:
    """Of 16 blocks of 16, each with a signed byte for a factor."""
    codes = _planes(blocks["low"], 4, 64) | _planes(blocks["high"], 2, 32) * np.uint8(16)
    return Blocks(codes, blocks["scale"], scale_factors=_by_row(blocks["factors"]))


def _block(**fields: Any) -> DType:
    return np.dtype(list(fields.items()))


_F16 = "<f2"
_ENCODINGS = {
    0: Encoding("F32", FLOAT32),
    1: Encoding("F16", FLOAT16),
    30: Encoding("BF16", BFLOAT16),
    2: Encoding("Q4_0", _block(scale=_F16, low="16u1"), 32, _small_blocks),
    3: Encoding("Q4_1", _block(scale=_F16, offset=_F16, low="16u1"), 32, _small_blocks),
    6: Encoding("Q5_0", _block(scale=_F16, high="4u1", low="16u1"), 32, _small_blocks),
    7: Encoding("Q5_1", _block(scale=_F16, offset=_F16, high="4u1", low="16u1"), 32, _small_blocks),
    8: Encoding("Q8_0", _block(scale=_F16, codes="32u1"), 32, _signed_bytes),
    12: Encoding(
        "Q4_K", _block(scale=_F16, minimum=_F16, factors="12u1", low="128u1"), 256, _super_blocks
    ),
    13: Encoding(
        "Q5_K",
        _block(scale=_F16, minimum=_F16, factors="12u1", high="32u1", low="128u1"),
        256,
        _super_blocks,
    ),
    14: Encoding(
        "Q6_K", _block(low="128u1", high="64u1", factors="16i1", scale=_F16), 256, _six_bits
    ),
}
_OTHERS = {
    **{9: "Q8_1", 10: "Q2_K", 11: "Q3_K", 15: "Q8_K", 16: "IQ2_XXS", 17: "IQ2_XS", 18: "IQ3_XXS"},
    **{19: "IQ1_S", 20: "IQ4_NL", 21: "IQ3_S", 22: "IQ2_S", 23: "IQ4_XS", 24: "I8", 25: "I16"},
    **{26: "I32", 27: "I64", 28: "F64", 29: "IQ1_M", 34: "TQ1_0", 35: "TQ2_0", 39: "MXFP4"},
    **{40: "NVFP4", 41: "Q1_0"},
}


def encoding_numbered(number: int) -> Encoding:
    if number not in _ENCODINGS:
        known = ", ".join(encoding.name for encoding in _ENCODINGS.values())
        raise UnsupportedError(
            f"the type {_OTHERS.get(number, number)} is not supported; expected one of {known}"
        )
    return _ENCODINGS[number]
