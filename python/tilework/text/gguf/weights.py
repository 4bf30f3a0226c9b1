"""A GGUF file's tensors as the builder's weights, which load a range of rows at a time."""

from __future__ import annotations

from tilework.errors import ModelError
from tilework.graph.block_weights import GGUF_SCHEMES, BlockWeights
from tilework.graph.dims import Dim
from tilework.graph.dtypes import FLOAT32, Array
from tilework.graph.weights import Lazy, LazyRows, read
from tilework.text.gguf.file import GgufFile, StoredTensor


class Weights:
    """Hands out the tensors by name, and notes which were asked for."""

    def __init__(self, file: GgufFile) -> None:
        self._file, self._unused = file, dict(file.tensors)

    def __contains__(self, name: str) -> bool:
        return name in self._file.tensors

    def take(self, name: str, *shape: Dim) -> Lazy:
        if name not in self._unused:
            raise ModelError(f"the tensor {name!r} is missing")
        tensor = self._unused.pop(name)
        if tensor.shape != shape:
            raise ModelError(f"expected the shape {shape} for tensor {name!r}, got {tensor.shape}")
        matrix = _as_matrix(self._file, tensor)
        return matrix if len(shape) == 2 else Lazy(tensor.shape, FLOAT32, lambda: read(matrix)[0])

    def check_all_taken(self) -> None:
        """A tensor that is left over stands for a step that would be missing."""
        for name in self._unused:
            raise ModelError(f"the tensor {name!r} has no place in this architecture")


def _as_matrix(file: GgufFile, tensor: StoredTensor) -> LazyRows:
    shape, encoding, size = (1, *tensor.shape)[-2:], tensor.encoding, tensor.row_bytes

    def rows(start: int, stop: int) -> Array:
        data = file.read(tensor.start + start * size, (stop - start) * size)
        return data.reshape(-1, size).view(encoding.block)

    if (decode := encoding.decode) is None:
        narrow = None if encoding.block == FLOAT32 else encoding.block
        return LazyRows(shape, FLOAT32, lambda: rows, stored=narrow)
    scheme = GGUF_SCHEMES[encoding.name]
    return BlockWeights(shape, FLOAT32, scheme, lambda: lambda *span: decode(rows(*span)))
