"""The OpenGL ES back end, for convolution. Importing it loads PyOpenGL and the driver."""

from tilework.errors import DeviceError

NO_DRIVER = (
    "found no OpenGL ES 3.1 device; install your GPU's EGL and GLES driver, or Debian's "
    "libegl1, libegl-mesa0, libgles2 and libgl1-mesa-dri"
)

try:
    import OpenGL  # noqa: F401
except ImportError as error:
    raise DeviceError(
        f"the gles target needs PyOpenGL ({error}); install it with `pip install 'tilework[gles]'`"
    ) from error
try:
    from OpenGL import EGL, GLES3  # noqa: F401
except (ImportError, AttributeError, OSError) as error:
    raise DeviceError(f"{NO_DRIVER} ({error})") from error
