"""Builds the files of `kernels/opencl`, each with the macros that specialise it."""

from __future__ import annotations

import functools
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias, cast

import pyopencl as cl

from tilework import _native
from tilework.backends.opencl import nvidia_compiler
from tilework.backends.opencl.ptx import PtxRace
from tilework.cache.digests import build_digest, digest_of
from tilework.cache.folder import Folder
from tilework.errors import DeviceError
from tilework.notices import Progress, now_at

Defines: TypeAlias = Mapping[str, int | str]

_FOLDER = Path(_native.__file__).parent / "kernels" / "opencl"
_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)
_HOPPER_ONLY = "// on sm_90a: "  # See common/wgmma.cl.
# Only matrix products flush denormals, which would cost them much time.
_PRODUCTS = ("attention", "conv_", "gemm_", "winograd_")


@dataclass(frozen=True, eq=False)
class Program:
    name: str
    source: str
    options: tuple[str, ...]


class Programs:
    """Nothing is built until it is needed."""

    def __init__(
        self,
        context: Callable[[], cl.Context],
        device: cl.Device,
        identity: str,
        capability: tuple[int, int],
    ) -> None:
        self.cache: Folder | None = None
        self._context, self._device, self._identity = context, device, identity
        self._capability, self._race = capability, PtxRace()
        rounding = device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT
        self._rounds_correctly = bool(rounding)
        self._progress, self._begun = Progress("building kernels"), 0
        self._known: dict[tuple[str, frozenset[object]], Program] = {}
        self._runnable: dict[Program, cl.Program] = {}
        self._largest_groups: dict[Program, int] = {}

    def get(self, name: str, defines: Defines) -> Program:
        """The file's one kernel has the file's name."""
        key = name, frozenset(defines.items())
        if key not in self._known:
            traits = {
                "PTX": self._capability >= (8, 0),
                "CORRECTLY_ROUNDED": self._rounds_correctly,
            }
            macros = "".join(
                f"#define {macro} {value if isinstance(value, str) else int(value)}\n"
                for macro, value in sorted({**defines, **traits}.items())
            )
            self._known.setdefault(key, Program(name, macros + _source(name), self._options(name)))
        return self._known[key]

    def largest_group(self, program: Program) -> int:
        """Many registers can put it below the device's. NVIDIA's compiler fits them to the group
        that the kernel requires, whatever the driver then reports."""
        if any(self._capability):
            return self._device.max_work_group_size
        if program not in self._largest_groups:
            with self._errors(program):
                kernel = cl.Kernel(self.runnable(program), program.name)
                query = cl.kernel_work_group_info.WORK_GROUP_SIZE
                most = kernel.get_work_group_info(query, self._device)
            self._largest_groups[program] = cast(int, most)
        return self._largest_groups[program]

    def runnable(self, program: Program) -> cl.Program:
        """As OpenCL launches it."""

        def binary() -> list[bytes]:
            if _HOPPER_ONLY in program.source:
                return [self.ptx(program)]
            built = self._runnable.setdefault(program, self._built(program, program.source))
            return [built.binaries[built.devices.index(self._device)]] if self.cache else []

        if program not in self._runnable:
            parts = self.cached(program, "binary", binary)
            if program not in self._runnable:
                self._runnable.setdefault(program, self._built(program, [self._device], parts))
        return self._runnable[program]

    def ptx(self, program: Program) -> bytes:
        """Under NVIDIA's driver. It has the lines that OpenCL's compiler would have refused."""
        ptx = self._race.first(
            lambda: self._driver_binary(program),
            lambda: nvidia_compiler.ptx_of(program.source, program.options, self._capability),
            is_kept=self.cache is not None,
        )
        if (hidden := _HOPPER_ONLY.encode()) in ptx:
            return ptx.replace(hidden, b"").replace(b".target sm_90", b".target sm_90a")
        return ptx

    def cached(self, program: Program, form: str, build: Callable[[], list[bytes]]) -> list[bytes]:
        """The parts of one form of the program."""
        texts = self._identity, form, program.source, *program.options
        cache = self.cache
        key = digest_of(*map(str.encode, texts), build_digest()) if cache else b""
        if cache and (found := cache.read(key)):
            return list(map(bytes, found))
        with self._progress.working():
            self._begun += 1
            now_at(f"{program.name}, number {self._begun}")
            parts = build()
        if cache and parts and all(parts):
            label = f"{program.name}.cl for {self._identity}"
            cache.write(key, label, [memoryview(part) for part in parts])
        return parts

    @contextmanager
    def _errors(self, program: Program) -> Iterator[None]:
        try:
            yield
        except cl.Error as error:
            message = f"{self._device.name} cannot build {program.name}.cl: {error}"
            raise DeviceError(message) from error

    def _driver_binary(self, program: Program) -> bytes:
        with self._errors(program):
            # `cl.Program.build` would warn of remarks, and only the main thread may hush that.
            built = cl._cl._Program(self._context(), program.source)
            built._build(" ".join(program.options).encode(), [self._device])
            devices = cast("list[cl.Device]", built.get_info(cl.program_info.DEVICES))
            binaries = cast("list[bytes]", built.get_info(cl.program_info.BINARIES))
        return binaries[devices.index(self._device)]

    def _options(self, name: str) -> tuple[str, ...]:
        options = ["-w"]
        if name.startswith(_PRODUCTS):
            options.append("-cl-denorms-are-zero")
        if self._rounds_correctly:
            options.append("-cl-fp32-correctly-rounded-divide-sqrt")
        return tuple(options)

    def _built(self, program: Program, *origin: Any) -> cl.Program:
        """From its source, or from devices and their binaries."""
        with self._errors(program), warnings.catch_warnings():
            # Some compilers have a remark on every kernel.
            warnings.simplefilter("ignore", cl.CompilerWarning)
            built = cl.Program(self._context(), *origin)
            built.build(list(program.options), [self._device])
        return built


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
