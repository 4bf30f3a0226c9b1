"""The OpenGL ES back end, for convolution. Importing it loads PyOpenGL and the driver."""

import importlib
from concurrent.futures import ThreadPoolExecutor

from tilework.errors import DeviceError

NO_DRIVER = (
    "found no OpenGL ES 3.1 device; install your GPU's EGL and GLES driver, or Debian's "
    "libegl1, libegl-mesa0, libgles2 and libgl1-mesa-dri"
)


def _load(*modules: str) -> None:
    """On a thread of its own. PyOpenGL keeps an exception from its import, and with that every
    frame on the stack: here those of a `compile`, with its graph and its buffers."""
    with ThreadPoolExecutor(1) as thread:
        list(thread.map(importlib.import_module, modules))


try:
    _load("OpenGL")
except ImportError as error:
    raise DeviceError(
        f"the gles target needs PyOpenGL ({error}); install it with `pip install 'tilework[gles]'`"
    ) from error
try:
    _load("OpenGL.EGL", "OpenGL.GLES3")
except (ImportError, AttributeError, OSError) as error:
    raise DeviceError(f"{NO_DRIVER} ({error})") from error
