"""The OpenCL back end. Importing it loads pyopencl."""

import atexit
import os
import shutil
import tempfile

import platformdirs

from tilework.errors import DeviceError

try:
    tempfile.TemporaryFile(dir=platformdirs.user_cache_path(ensure_exists=True)).close()
except OSError:  # Neither pyopencl nor PoCL would start with a cache that it cannot write.
    os.environ.setdefault("PYOPENCL_NO_CACHE", "1")
    atexit.register(shutil.rmtree, _stand_in := tempfile.mkdtemp(), ignore_errors=True)
    os.environ.setdefault("POCL_CACHE_DIR", _stand_in)

try:
    import pyopencl  # noqa: F401
except ImportError as error:
    raise DeviceError(
        f"the opencl target needs pyopencl ({error}); install it with `pip install pyopencl`"
    ) from error
