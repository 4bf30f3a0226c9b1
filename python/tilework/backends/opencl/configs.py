"""The GEMM kernels: the settings of each, which of them are legal, and what follows from them."""

from __future__ import annotations

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from tilework.backends.opencl.device import Device
from tilework.backends.opencl.packing import Packing
from tilework.backends.opencl.programs import Defines
from tilework.errors import ModelError, concerning, expected_one_of
from tilework.graph import arguments
from tilework.graph.dtypes import FLOAT32, DType

_VECTORS = (2, 3, 4, 8, 16)
_FLAG = (False, True)
_SIDE_BY_SIDE = range(1, 65)
_WORK_ITEMS = range(1, 1025)
_TILE_SIDES = (64, 128, 256)
_PANEL = 64


@dataclass(frozen=True)
class Config(ABC):
    name: ClassVar[str]
    choices: ClassVar[Mapping[str, Sequence[int]]]  # The legal values of each setting.
    on_tensor_cores: ClassVar[bool] = False
    splits: ClassVar[Sequence[int]] = (1,)  # How many work-groups may share a sum.

    @property
    @abstractmethod
    def tile(self) -> tuple[int, int, int]:
        """The rows, columns and depths of a work-group's step."""

    @property
    @abstractmethod
    def group(self) -> tuple[int, ...]:
        """The work-group's shape."""

    @property
    @abstractmethod
    def run(self) -> int:
        """How many neighbouring columns a work-item finishes."""

    @abstractmethod
    def rhs_packing(self, dtype: DType) -> Packing | None:
        """None if it reads B as it lies."""

    @property
    def reads_vectors_of(self) -> int:
        """The aligned pieces that it takes a row of A in."""
        return 1

    @property
    def takes_windows(self) -> bool:
        """The kernel has to find each row of A itself, and B's taps are laid out by packing."""
        finds_rows = not (self.maps_lhs or self.lhs_packing(FLOAT32))
        return finds_rows and self.rhs_packing(FLOAT32) is not None

    @property
    def maps_lhs(self) -> bool:
        """Whether it reads A by a tensor map, which needs evenly spaced rows."""
        return False

    def lhs_packing(self, dtype: DType) -> Packing | None:
        return None

    def completed(self, changes: Mapping[str, int]) -> dict[str, Any]:
        """The changes to its settings, and those that they imply."""
        return dict(changes)

    def conflict(self) -> str | None:
        """Why its settings do not go together, if they do not."""
        return None

    def refusal(self, device: Device) -> str | None:
        """Why the device cannot run it, if it cannot."""
        items, most = self.group[0] * self.group[1], device.handle.max_work_group_size
        sides = zip(self.group, device.handle.max_work_item_sizes, strict=False)
        if items > most or any(side > longest for side, longest in sides):
            return f"its work-group of {items} is too large for {device.name}, which has {most}"
        return None

    def defines(self) -> Defines:
        return {name.upper(): value for name, value in self.settings().items()}

    def settings(self) -> dict[str, int]:
        return dataclasses.asdict(self)

    def __str__(self) -> str:
        shown = (n if v is True else f"{n}={v}" for n, v in self.settings().items() if v)
        return " ".join([self.name, *shown])


@dataclass(frozen=True)
class Native(Config):
    m0: int = 4
    n0: int = 4
    k0: int = 4
    group_m: int = 4
    group_n: int = 8

    name = "native"
    choices: ClassVar[Mapping[str, Sequence[int]]] = {
        "m0": range(1, 9),
        "n0": _VECTORS,
        "k0": _VECTORS,
        "group_m": _WORK_ITEMS,
        "group_n": _WORK_ITEMS,
    }

    @property
    def tile(self) -> tuple[int, int, int]:
        return self.m0 * self.group_m, self.n0 * self.group_n, self.k0

    @property
    def group(self) -> tuple[int, ...]:
        return self.group_n, self.group_m, 1

    @property
    def run(self) -> int:
        return self.n0

    def rhs_packing(self, dtype: DType) -> Packing | None:
        return None


@dataclass(frozen=True)
class ReshapedOnlyRhs(Native):
    h0: int = 1
    interleave_rhs: bool = False
    transpose_rhs: bool = False

    name = "reshaped_only_rhs"
    choices: ClassVar[Mapping[str, Sequence[int]]] = {
        **Native.choices,
        "h0": _SIDE_BY_SIDE,
        "interleave_rhs": _FLAG,
        "transpose_rhs": _FLAG,
    }

    def rhs_packing(self, dtype: DType) -> Packing:
        k0 = self.k0
        return Packing(dtype, self.n0, k0, self.transpose_rhs, k0, self.h0, self.interleave_rhs)


@dataclass(frozen=True)
class Reshaped(ReshapedOnlyRhs):
    v0: int = 1
    interleave_lhs: bool = False
    transpose_lhs: bool = True

    name = "reshaped"
    choices: ClassVar[Mapping[str, Sequence[int]]] = {
        **ReshapedOnlyRhs.choices,
        "m0": range(2, 9),
        "v0": _SIDE_BY_SIDE,
        "interleave_lhs": _FLAG,
        "transpose_lhs": _FLAG,
    }

    def lhs_packing(self, dtype: DType) -> Packing:
        k0 = self.k0
        return Packing(dtype, self.m0, k0, not self.transpose_lhs, k0, self.v0, self.interleave_lhs)

    def completed(self, changes: Mapping[str, int]) -> dict[str, Any]:
        opposites = {"transpose_lhs": "transpose_rhs", "transpose_rhs": "transpose_lhs"}
        implied = {opposites[name]: not changes[name] for name in opposites if name in changes}
        return {**implied, **changes}

    def conflict(self) -> str | None:
        if self.transpose_lhs == self.transpose_rhs:
            return "exactly one of transpose_lhs and transpose_rhs must be set"
        return None


@dataclass(frozen=True)
class ByTiles(Config):
    """A kernel whose work-groups share tiles of the operands through local memory."""

    tile_m: int = 64
    tile_n: int = 64

    splits = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)

    @property
    @abstractmethod
    def local_bytes(self) -> int: ...

    @property
    def reads_vectors_of(self) -> int:
        return self.run

    def local_limit(self, device: Device) -> int:
        return device.handle.local_mem_size

    def work_groups(self, tiles: int, device: Device) -> int:
        return tiles

    def refusal(self, device: Device) -> str | None:
        if self.local_bytes > (limit := self.local_limit(device)):
            return f"it needs {self.local_bytes} bytes of local memory; {device.name} has {limit}"
        return super().refusal(device)


@dataclass(frozen=True)
class Tiled(ByTiles):
    m0: int = 4
    n0: int = 4
    k0: int = 16

    name = "tiled"
    choices: ClassVar[Mapping[str, Sequence[int]]] = {
        "tile_m": (16, 32, *_TILE_SIDES),
        "tile_n": (32, *_TILE_SIDES),
        "m0": (4, 8, 16),
        "n0": (4, 8, 16),
        "k0": (8, 16, 32),
    }

    @property
    def tile(self) -> tuple[int, int, int]:
        return self.tile_m, self.tile_n, self.k0

    @property
    def group(self) -> tuple[int, ...]:
        return self.tile_m // self.m0 * (self.tile_n // self.n0), 1

    @property
    def run(self) -> int:
        return 4

    @property
    def local_bytes(self) -> int:
        return 2 * self.k0 * (self.tile_m + 4 + self.tile_n) * 4

    def rhs_packing(self, dtype: DType) -> Packing:
        # Panels run down all of K, so any k0 that divides this one can read them.
        return Packing(dtype, _PANEL, max(self.choices["k0"]), False, self.run)

    def conflict(self) -> str | None:
        if self.tile_m < 4 * self.m0 or self.tile_n < 8 * self.n0:
            return "a tile must be at least 4 blocks (m0) high and 8 blocks (n0) wide"
        if self.m0 * self.n0 > 128:
            return "a block (m0 by n0) has at most 128 sums"
        if not self.tile_n // 4 <= self.group[0] <= min(self.tile_m, self.tile_n) * self.k0 // 4:
            return "each work-item must have whole vectors of both operands to load in a step (k0)"
        return None


@dataclass(frozen=True)
class FewRows(ByTiles):
    tile_m: int = 1
    tile_n: int = 16

    name = "few_rows"
    choices: ClassVar[Mapping[str, Sequence[int]]] = {
        "tile_m": (1, 2, 4, 8),
        "tile_n": (8, 16, 32, 64),
    }

    @property
    def tile(self) -> tuple[int, int, int]:
        return self.tile_m, self.tile_n, 16 * self.group[0] // self.tile_n

    @property
    def group(self) -> tuple[int, ...]:
        return 256, 1

    @property
    def run(self) -> int:
        return 4

    @property
    def local_bytes(self) -> int:
        return self.group[0] * self.tile_m * 16

    def rhs_packing(self, dtype: DType) -> Packing:
        return Tiled().rhs_packing(dtype)

    def defines(self) -> Defines:
        return {**super().defines(), "ITEMS": self.group[0]}


@dataclass(frozen=True)
class _OnTensorCores(ByTiles):
    stages: int = 4

    on_tensor_cores = True

    @property
    def tile(self) -> tuple[int, int, int]:
        return self.tile_m, self.tile_n, 64

    @property
    def run(self) -> int:
        return 8

    @property
    def local_bytes(self) -> int:
        return self.stages * (self.tile_m + self.tile_n) * 128

    def local_limit(self, device: Device) -> int:
        """A static array may pass the 48 KiB that the driver reports."""
        return 1024 * {(8, 0): 163, (8, 7): 163, (9, 0): 225, (10, 0): 225}.get(
            device.capability, 99
        )

    def rhs_packing(self, dtype: DType) -> Packing:
        return Packing(dtype, _PANEL, 64, True, self.run, for_tensor_cores=True)

    def defines(self) -> Defines:
        return {**super().defines(), "K0": 64}


@dataclass(frozen=True)
class Mma(_OnTensorCores):
    m0: int = 32
    n0: int = 32

    name = "mma"
    choices: ClassVar[Mapping[str, Sequence[int]]] = {
        "tile_m": (16, 32, *_TILE_SIDES),
        "tile_n": _TILE_SIDES,
        "stages": range(2, 9),
        "m0": (16, 32, 64),
        "n0": (32, 64),
    }

    @property
    def group(self) -> tuple[int, ...]:
        return 32 * (self.tile_m // self.m0) * (self.tile_n // self.n0), 1

    def conflict(self) -> str | None:
        if not 64 <= self.group[0] <= min(8 * self.tile_m, 256):
            return "a tile must have 2 to 8 blocks (m0 by n0), and 4 rows or more for each"
        return None

    def refusal(self, device: Device) -> str | None:
        if device.capability < (8, 0):
            return f"it needs an NVIDIA GPU of sm_80 or later, not {device.name}"
        return super().refusal(device)


@dataclass(frozen=True)
class Wgmma(_OnTensorCores):
    tensor_map: bool = False
    ping_pong: bool = False

    name = "wgmma"
    choices: ClassVar[Mapping[str, Sequence[int]]] = {
        "tile_m": (64, 128, 192, 256),
        "tile_n": (64, 128, 192, 256),
        "stages": range(2, 9),
        "tensor_map": _FLAG,
        "ping_pong": _FLAG,
    }

    @property
    def group(self) -> tuple[int, ...]:
        return 128 * self._summers + (32 if self.tensor_map else 128), 1

    @property
    def _summers(self) -> int:
        """The warpgroups that hold sums."""
        return 2 if self.ping_pong else self.tile_m // 64

    @property
    def _sums_of_an_item(self) -> int:
        return (self.tile_m if self.ping_pong else 64) * self.tile_n // 128

    @property
    def maps_lhs(self) -> bool:
        return self.tensor_map

    def completed(self, changes: Mapping[str, int]) -> dict[str, Any]:
        """A tile that is too large to take turns at does not."""
        fits = not dataclasses.replace(self, **dict[str, Any](changes)).conflict()
        return {"ping_pong": self.ping_pong and fits, **changes}

    def conflict(self) -> str | None:
        if self.ping_pong and self.tile_m * self.tile_n > 128 * 128:
            return "with ping_pong, a tile has at most 128x128 sums"
        return "a tile has at most 192x192 sums" if self.tile_m * self.tile_n > 192 * 192 else None

    def refusal(self, device: Device) -> str | None:
        if device.capability != (9, 0):
            return f"it needs an NVIDIA Hopper GPU (sm_90), not {device.name}"
        # Earlier ones lack `tensormap.replace`, or take its strides in another unit.
        if self.tensor_map and int(device.handle.driver_version.split(".")[0]) < 560:
            return "tensor_map needs NVIDIA's driver 560 or later"
        return super().refusal(device)

    def work_groups(self, tiles: int, device: Device) -> int:
        """As many as can stay resident, by local memory and by registers."""
        by_registers = 65536 // (128 * (self._summers + 1) * (self._sums_of_an_item + 40))
        resident = min(self.local_limit(device) // (self.local_bytes + 2304), by_registers)
        return min(tiles, max(resident, 1) * device.units)


KERNELS: dict[str, type[Config]] = {
    "native": Native,
    "reshaped": Reshaped,
    "reshaped_only_rhs": ReshapedOnlyRhs,
    "tiled": Tiled,
    "few_rows": FewRows,
    "mma": Mma,
    "wgmma": Wgmma,
}


def kernel_named(name: object) -> type[Config]:
    return KERNELS[arguments.choice(name, "kernel", KERNELS)]


def with_settings(base: Config, settings: object) -> Config:
    """Raises unless the result is legal."""
    with concerning(f"kernel {base.name!r}"):
        if not isinstance(settings, Mapping):
            raise ModelError(f"expected a mapping of settings for config, got {settings!r}")
        read: dict[str, Any] = {}
        for name, value in settings.items():
            if name not in base.choices:
                raise ModelError(expected_one_of("setting", name, base.choices))
            read[name] = _setting(name, value, base.choices[name])
        config = dataclasses.replace(base, **base.completed(read))
        if conflict := config.conflict():
            raise ModelError(conflict)
        return config


def _setting(name: str, value: object, choices: Sequence[int]) -> int:
    if choices is _FLAG:
        return arguments.flag(value, name)
    number = arguments.integer(value, name)
    if number not in choices:
        legal = f"{choices[0]} to {choices[-1]}" if isinstance(choices, range) else f"in {choices}"
        raise ModelError(f"expected {name} {legal}, got {number}")
    return number
