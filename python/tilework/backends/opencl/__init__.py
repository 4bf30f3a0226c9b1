"""The OpenCL back end. Importing it loads pyopencl."""

from tilework.errors import DeviceError

try:
    import pyopencl  # noqa: F401
except ImportError as error:
    raise DeviceError(
        f"the opencl target needs pyopencl ({error}); install it with `pip install pyopencl`"
    ) from error
