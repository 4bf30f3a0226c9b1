"""Launches a matrix product on any of the GEMM kernels."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

from tilework.backends.opencl import structs
from tilework.backends.opencl.configs import ByTiles, Config, Native, Wgmma
from tilework.backends.opencl.output import Output
from tilework.backends.opencl.packing import Packing, copied_to_rows, in_aligned_rows, pack
from tilework.backends.opencl.stream import Recording
from tilework.backends.opencl.structs import TYPE_NAMES, Matrices, divisor, ints
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dtypes import FLOAT32, DType

_MAP_BYTES = 128  # See common/tensor_map.cl.


class Method(NamedTuple):
    """How to multiply: the kernel, the type of its B, and the work-groups that share each sum."""

    config: Config
    dtype: DType
    splits: int = 1

    @property
    def packing(self) -> Packing | None:
        return self.config.rhs_packing(self.dtype)

    def __str__(self) -> str:
        return f"{self.config}" + (f" splits={self.splits}" if self.splits > 1 else "")


@dataclass(frozen=True)
class Windows:
    """Makes A implicit: it holds the pixels of images, and each window on them is a row."""

    window: nodes.Window
    image: tuple[int, ...]
    positions: tuple[int, ...]

    def __bytes__(self) -> bytes:
        return structs.window(self.window, self.image, self.positions)


_NO_WINDOWS = Windows(nodes.Window((1, 1)), (1, 1), (1, 1))


def prepare_rhs(recording: Recording, method: Method, b: Region) -> Region:
    """B, of (*batches, K, N), as the kernel reads it."""
    if packing := method.packing:
        return pack(recording, packing, Matrices(b.with_last_axes_swapped()))
    if b.dtype == method.dtype and (b.shape[-1] == 1 or b.strides[-1] == 1):
        return b
    return copied_to_rows(recording, Matrices(b), method.dtype, 1).region


def matmul(
    recording: Recording,
    method: Method,
    a: Region,
    b: Region,
    output: Output,
    constant_b: bool = False,
) -> None:
    """NumPy's matmul, with a prepared B. Batches that share their B become more rows."""
    batches = output.out.shape[:-2]
    a, b = a.broadcast((*batches, *a.shape[-2:])), b.broadcast((*batches, *b.shape[-2:]))
    own_b = max((axis + 1 for axis in range(len(batches)) if b.strides[axis]), default=0)
    first_row = structs.foldable_from([a, *output.regions], own_b, len(batches) + 1)
    row_axes = len(batches) + 1 - first_row
    b = b.with_axes(b.shape[:first_row] + b.shape[-2:], b.strides[:first_row] + b.strides[-2:])
    for left, right, *regions in structs.by_outer_axes([a, b, *output.regions], first_row):
        part = replace(output.over(*regions), row_axes=row_axes)
        multiply(recording, method, Matrices(left, row_axes), right, part, None, constant_b)


def multiply(
    recording: Recording,
    method: Method,
    a: Matrices,
    b: Region,
    output: Output,
    windows: Windows | None = None,
    constant_b: bool = False,
) -> None:
    """A `constant_b` was prepared before the run, so a kernel may start on it early."""
    config, out = method.config, output.matrices
    depth, splits = a.columns, method.splits
    a = _prepare_lhs(recording, method, a)
    sums = output
    if splits > 1:
        sums = Output(recording.scratch(FLOAT32, (splits * out.batches, out.rows, out.columns)))

    defines = {
        **config.defines(),
        **sums.defines(config.run),
        "A_TYPE": TYPE_NAMES[a.region.dtype],
        "B_TYPE": TYPE_NAMES[b.dtype],
        "WINDOWS": windows is not None,
    }
    if lhs := config.lhs_packing(a.region.dtype):
        defines["LHS_PIECE"] = lhs.piece
    if isinstance(config, Wgmma):
        defines["RESIDUAL_FIRST"] = config.ping_pong and _may_start_the_sums(sums)
    arguments = product(a, b, windows, depth, method.packing, config.tile[2], splits, constant_b)
    arguments += sums.arguments()
    name, group = f"gemm_{config.name}", config.group
    items: tuple[int, ...]
    if isinstance(config, ByTiles):
        tiles = -(-out.rows // config.tile_m) * -(-out.columns // config.tile_n)
        groups = config.work_groups(tiles * out.batches * splits, recording.device)
        items = groups * config.group[0], 1
        if config.maps_lhs:
            # A launch's own memory can be written while the previous kernel still runs.
            defines["MAP_IN_SCRATCH"] = is_guest = recording.stream.is_guest
            allocate = recording.scratch if is_guest else recording.stream.allocate
            arguments.append(allocate(FLOAT32, (groups, _MAP_BYTES // FLOAT32.itemsize)))
    else:
        assert isinstance(config, Native)
        items = -(-out.columns // config.n0), -(-out.rows // config.m0), out.batches
        sides = recording.fitted(name, defines, GROUP_N=config.group_n, GROUP_M=config.group_m)
        defines, group = defines | sides, (*sides.values(), 1)
    recording.launch(name, defines, arguments, items, group)
    if splits > 1:
        _sum_splits(recording, sums.out, splits, output)


def product(
    a: Matrices,
    b: Region,
    windows: Windows | None,
    depth: int,
    packing: Packing | None,
    k0: int = 1,
    splits: int = 1,
    constant_b: bool = False,
) -> list[Region | bytes]:
    """The operands of `common/product.cl`."""
    taps = windows.window.taps if windows else 1
    padded = packing.padded(depth) if packing else depth
    panel = packing.rows * packing.k0 * packing.steps(depth, taps) if packing else 0
    steps = -(-taps * padded // k0)
    sizes = ints(depth) + divisor(padded) + ints(steps, panel, a.batches, splits, constant_b)
    return [a.region, b, sizes + bytes(a) + bytes(Matrices(b)) + bytes(windows or _NO_WINDOWS)]


def _may_start_the_sums(output: Output) -> bool:
    """Whether its residual may. An FP32 one takes too many registers on its way there."""
    unscaled = output.alpha == 1 and not (output.scale or output.numbers)
    return unscaled and output.residual is not None and output.residual.dtype != FLOAT32


def _prepare_lhs(recording: Recording, method: Method, a: Matrices) -> Matrices:
    """A itself if the kernel can read it, and otherwise a copy."""
    config, region = method.config, a.region
    if packing := config.lhs_packing(region.dtype):
        return Matrices(pack(recording, packing, a))
    dtype = method.dtype if config.on_tensor_cores else region.dtype
    return in_aligned_rows(recording, a, dtype, config.reads_vectors_of, config.maps_lhs)


def _sum_splits(recording: Recording, partial: Region, splits: int, output: Output) -> None:
    out, limit = output.matrices, recording.device.vector_bytes // FLOAT32.itemsize
    pieces = out.columns // output.step(limit)
    arguments = [partial, ints(splits), divisor(pieces), *output.arguments()]
    recording.launch(
        "sum_splits", output.defines(limit), arguments, (out.rows * pieces, out.batches)
    )
