"""Builds the files of `kernels/gles`, specialised by macros, and dispatches them."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeAlias, cast

from OpenGL import GLES3 as GL

from tilework import _native
from tilework.backends.gles.device import Device
from tilework.backends.gles.memory import STORAGE, Buffer, Memory, in_words
from tilework.backends.region import Region
from tilework.errors import DeviceError
from tilework.graph.dtypes import FLOAT16

Defines: TypeAlias = Mapping[str, int | str]

_FOLDER = Path(_native.__file__).parent / "kernels" / "gles"
_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)
_BINDINGS = ("INPUT", "WEIGHTS", "OUTPUT", "SCALE", "BIAS", "RESIDUAL")  # See common/tensors.glsl.
# The multiply-adds of one dispatch. A driver resets a GPU whose job runs too long, Mesa's for Mali
# after half a second, and this is a quarter of that at 2 GFLOP/s.
MOST_WORK = 1 << 27


def dispatch(
    memory: Memory,
    name: str,
    defines: Defines,
    tensors: Mapping[str, Region | None],
    uniforms: Mapping[str, tuple[int, ...]],
    invocations: int,
    work_of_each: int,
) -> Callable[..., None]:
    """A tensor's macro gives the bits of its elements, or 0 if it is absent. The command takes the
    four floats of the shader's `numbers`, if it has them."""
    device, limits = memory.device, memory.device.limits
    present = {role: x for role, x in tensors.items() if x}
    bits = dict.fromkeys(_BINDINGS, 0) | {
        role: 16 if x.dtype == FLOAT16 else 32 for role, x in present.items()
    }
    macros = tuple(sorted({**defines, **bits, "GROUP": limits.group_size}.items()))
    ranges = [
        (_BINDINGS.index(role), cast(Buffer, x.slot), x.offset_bytes, in_words(memory.bytes_of(x)))
        for role, x in present.items()
    ]
    groups = -(-invocations // limits.group_size)
    at_once = min(max(MOST_WORK // (max(work_of_each, 1) * limits.group_size), 1), limits.groups)
    program = device.call(lambda: _program(device, name, macros))
    names = (*uniforms, "first_invocation", "numbers")
    places = device.call(lambda: {n: GL.glGetUniformLocation(program, n) for n in names})
    settings = [(getattr(GL, f"glUniform{len(v)}i"), places[n], v) for n, v in uniforms.items()]

    def command(*numbers: float) -> None:
        GL.glUseProgram(program)
        for binding, buffer, offset, size in ranges:
            GL.glBindBufferRange(STORAGE, binding, buffer.handle, offset, size)
        for set_uniform, place, values in settings:
            set_uniform(place, *values)
        if numbers:
            GL.glUniform4f(places["numbers"], *numbers)
        for first in range(0, groups, at_once):
            GL.glUniform1i(places["first_invocation"], first * limits.group_size)
            GL.glDispatchCompute(min(at_once, groups - first), 1, 1)
            GL.glFlush()  # Or the driver would make one job of them all.
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)

    return command


@functools.cache
def _program(device: Device, name: str, macros: tuple[tuple[str, int | str], ...]) -> int:
    lines = [f"#define {macro} {v if isinstance(v, str) else int(v)}" for macro, v in macros]
    shader, program = GL.glCreateShader(GL.GL_COMPUTE_SHADER), GL.glCreateProgram()
    GL.glShaderSource(shader, "\n".join(["#version 310 es", *lines, _source(f"{name}.comp")]))
    GL.glCompileShader(shader)
    GL.glAttachShader(program, shader)
    GL.glLinkProgram(program)
    logs = GL.glGetShaderInfoLog(shader), GL.glGetProgramInfoLog(program)
    GL.glDeleteShader(shader)
    if not GL.glGetProgramiv(program, GL.GL_LINK_STATUS):
        raise DeviceError(f"{device.name} cannot build {name}.comp: {logs}")
    return int(program)


@functools.cache
def _source(path: str) -> str:
    """GLSL has no includes of its own."""
    return _INCLUDE.sub(lambda match: _source(match[1]), (_FOLDER / path).read_text("utf-8"))
