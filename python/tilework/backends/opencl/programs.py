"""Builds the files of `kernels/opencl`, each with the macros that specialise it."""

from __future__ import annotations

import functools
import re
import struct
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias, cast

import pyopencl as cl

from tilework import _native
from tilework.cache.digests import digest_of
from tilework.cache.folder import Folder
from tilework.errors import DeviceError
from tilework.notices import Progress, now_at

Defines: TypeAlias = Mapping[str, int | str]

_FOLDER = Path(_native.__file__).parent / "kernels" / "opencl"
_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)
_HOPPER_ONLY = b"// on sm_90a: "  # See common/wgmma.cl.
_GROUP = struct.Struct("Q")
# Only matrix products flush denormals, which would cost them much time.
_PRODUCTS = ("attention", "conv_", "gemm_", "winograd_")


@dataclass(frozen=True, eq=False)
class Program:
    name: str
    built: cl.Program | bytes  # A binary from the cache is built only if OpenCL launches it.
    largest_group: int  # Of its kernel. Many registers can put it below the device's.


class Programs:
    def __init__(
        self, context: cl.Context, device: cl.Device, identity: str, capability: tuple[int, int]
    ) -> None:
        self.cache: Folder | None = None
        self._context, self._device, self._identity = context, device, identity
        self._on_nvidia, self._ptx = any(capability), capability >= (8, 0)
        rounding = device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT
        self._rounds_correctly = bool(rounding)
        self._progress = Progress("building kernels")
        self._built: dict[tuple[str, frozenset[object]], Program] = {}
        self._runnable: dict[Program, cl.Program] = {}

    def get(self, name: str, defines: Defines) -> Program:
        """The file's one kernel has the file's name."""
        key = name, frozenset(defines.items())
        if key not in self._built:
            traits = {"PTX": self._ptx, "CORRECTLY_ROUNDED": self._rounds_correctly}
            self._built.setdefault(key, self._build(name, {**defines, **traits}))
        return self._built[key]

    def ptx(self, program: Program) -> bytes:
        """Under NVIDIA's driver. It has the lines that OpenCL's compiler would have refused."""
        ptx = self._binary(program)
        if _HOPPER_ONLY in ptx:
            return ptx.replace(_HOPPER_ONLY, b"").replace(b".target sm_90", b".target sm_90a")
        return ptx

    def runnable(self, program: Program) -> cl.Program:
        """As OpenCL launches it."""
        if program not in self._runnable:
            handle = program.built
            if isinstance(handle, bytes) or (self._ptx and _HOPPER_ONLY in self._binary(program)):
                binary = self.ptx(program) if self._ptx else self._binary(program)
                with self._building(program.name):
                    whole = cl.Program(self._context, [self._device], [binary])
                    handle = self._built_from(program.name, whole)
            self._runnable.setdefault(program, handle)
        return self._runnable[program]

    def _binary(self, program: Program) -> bytes:
        built = program.built
        return (
            built if isinstance(built, bytes) else built.binaries[built.devices.index(self._device)]
        )

    def _build(self, name: str, defines: Defines) -> Program:
        macros = "".join(
            f"#define {macro} {value if isinstance(value, str) else int(value)}\n"
            for macro, value in sorted(defines.items())
        )
        source = macros + _source(name)
        key = digest_of(*map(str.encode, (self._identity, source, *self._options(name))))
        if self.cache and (parts := self.cache.read(key)):
            return Program(name, bytes(parts[0]), *_GROUP.unpack(parts[1]))
        with self._building(name), self._progress.working():
            now_at(f"{name}, number {len(self._built) + 1}")
            built = self._built_from(name, cl.Program(self._context, source))
            program = Program(name, built, self._largest_group(name, built))
            if self.cache and (binary := self._binary(program)):
                parts = [memoryview(binary), memoryview(_GROUP.pack(program.largest_group))]
                self.cache.write(key, f"{name}.cl for {self._identity}", parts)
        return program

    @contextmanager
    def _building(self, name: str) -> Iterator[None]:
        try:
            yield
        except cl.Error as error:
            raise DeviceError(f"{self._device.name} cannot build {name}.cl: {error}") from error

    def _largest_group(self, name: str, program: cl.Program) -> int:
        """NVIDIA's compiler fits a kernel's registers to the group that it requires, whatever the
        driver then reports."""
        if self._on_nvidia:
            return self._device.max_work_group_size
        query = cl.kernel_work_group_info.WORK_GROUP_SIZE
        return cast(int, cl.Kernel(program, name).get_work_group_info(query, self._device))

    def _options(self, name: str) -> list[str]:
        options = ["-w"]
        if name.startswith(_PRODUCTS):
            options.append("-cl-denorms-are-zero")
        if self._rounds_correctly:
            options.append("-cl-fp32-correctly-rounded-divide-sqrt")
        return options

    def _built_from(self, name: str, program: cl.Program) -> cl.Program:
        # Some compilers have a remark on every kernel.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", cl.CompilerWarning)
            program.build(self._options(name), [self._device])
        return program


@functools.cache
def _source(name: str) -> str:
    """With its includes written out, since drivers' caches do not see changes in them."""
    seen: set[str] = set()

    def expanded(path: str) -> str:
        if path in seen:
            return ""
        seen.add(path)
        text = (_FOLDER / path).read_text("utf-8").replace("#pragma once", "")
        return _INCLUDE.sub(lambda match: expanded(match[1]), text)

    return expanded(f"{name}.cl")
