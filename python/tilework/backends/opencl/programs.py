"""Builds the files of `kernels/opencl`, each with the macros that specialise it."""

from __future__ import annotations

import functools
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

import pyopencl as cl

from tilework import _native
from tilework.errors import DeviceError

Defines: TypeAlias = Mapping[str, int | str]

_FOLDER = Path(_native.__file__).parent / "kernels" / "opencl"
_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)
_HOPPER_ONLY = b"// on sm_90a: "  # See common/wgmma.cl.


class Programs:
    def __init__(self, context: cl.Context, device: cl.Device, ptx: bool) -> None:
        self._context, self._device, self._ptx = context, device, ptx
        self._options = ["-w", "-cl-denorms-are-zero"]
        if device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT:
            self._options.append("-cl-fp32-correctly-rounded-divide-sqrt")
        self._built: dict[tuple[str, frozenset[object]], cl.Program] = {}

    def get(self, name: str, defines: Defines) -> cl.Program:
        """The file's one kernel has the file's name."""
        key = name, frozenset(defines.items())
        if key not in self._built:
            self._built.setdefault(key, self._build(name, {**defines, "PTX": self._ptx}))
        return self._built[key]

    def _build(self, name: str, defines: Defines) -> cl.Program:
        macros = "".join(
            f"#define {macro} {value if isinstance(value, str) else int(value)}\n"
            for macro, value in sorted(defines.items())
        )
        try:
            program = self._built_from(cl.Program(self._context, macros + _source(name)))
            if self._ptx:
                ptx = program.binaries[program.devices.index(self._device)]
                if _HOPPER_ONLY in ptx:
                    ptx = ptx.replace(_HOPPER_ONLY, b"").replace(
                        b".target sm_90", b".target sm_90a"
                    )
                    program = self._built_from(cl.Program(self._context, [self._device], [ptx]))
        except cl.Error as error:
            raise DeviceError(f"{self._device.name} cannot build {name}.cl: {error}") from error
        return program

    def _built_from(self, program: cl.Program) -> cl.Program:
        # Some compilers have a remark on every kernel.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", cl.CompilerWarning)
            program.build(self._options, [self._device])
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
