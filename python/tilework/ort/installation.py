"""Makes `import onnxruntime` lead to Tilework."""

from __future__ import annotations

import importlib
import importlib.metadata
import os
import sys
import warnings
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType

from tilework.ort.environment import API_VERSION
from tilework.ort.errors import NATIVE_MODULE
from tilework.ort.options import RunRefusals, SessionRefusals

_MODULES = (
    "onnxruntime",
    "onnxruntime.capi",
    "onnxruntime.capi._pybind_state",
    "onnxruntime.capi.onnxruntime_inference_collection",
    NATIVE_MODULE,
)
_REPLACED = ("InferenceSession", "IOBinding", "get_available_providers", "get_device", "set_seed")
_REFUSING = {"SessionOptions": SessionRefusals, "RunOptions": RunRefusals}  # These get subclasses.


def install() -> None:
    """From now on, the sessions that this process makes through `onnxruntime` are Tilework's."""
    ours = sys.modules["tilework.ort"]
    try:
        theirs = importlib.import_module("onnxruntime")
    except ImportError:
        _stand_in(ours)
        return
    if theirs.InferenceSession is ours.InferenceSession:
        return
    for early in theirs.InferenceSession.__subclasses__():
        warnings.warn(
            f"{early.__module__}.{early.__qualname__} already derives from ONNX Runtime's session, "
            "and stays with it; call install() before its module is imported",
            stacklevel=2,
        )
    for name, refusals in _REFUSING.items():
        options = getattr(theirs, name)
        _rebind(name, options, type(name, (refusals, options), {"__slots__": ()}))
    for name in _REPLACED:
        _rebind(name, getattr(theirs, name), getattr(ours, name))


def _rebind(name: str, old: object, new: object) -> None:
    """Also in the modules that have imported it. The inner ones keep what their sessions need."""
    only_outer = name not in ("InferenceSession", *_REFUSING)
    for path, module in list(sys.modules.items()):
        is_kept = only_outer and path.startswith("onnxruntime.capi")
        if isinstance(module, ModuleType) and not is_kept:
            names = object.__getattribute__(module, "__dict__")  # A lazy module stays unloaded.
            if names.get(name) is old:
                names[name] = new


def _stand_in(ours: ModuleType) -> None:
    """Each module has all the names."""
    for path in _MODULES:
        module = sys.modules[path] = module_from_spec(ModuleSpec(path, None, is_package=True))
        for name in (*ours.__all__, "NotImplemented", "__all__", "__file__"):
            setattr(module, name, getattr(ours, name))
        if "." in path:
            parent, child = path.rsplit(".", 1)
            setattr(sys.modules[parent], child, module)
    sys.meta_path.append(_Finder())


class _Distribution(importlib.metadata.Distribution):
    def read_text(self, filename: str) -> str | None:
        return f"Name: onnxruntime\nVersion: {API_VERSION}\n" if filename == "METADATA" else None

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        return Path(path)


class _Finder(importlib.metadata.DistributionFinder):
    """For packages that ask for the installed version before they import it."""

    def find_spec(self, *arguments: object, **keywords: object) -> None:
        return None

    def find_distributions(
        self, context: importlib.metadata.DistributionFinder.Context | None = None
    ) -> Iterator[_Distribution]:
        if context and context.name == "onnxruntime":
            yield _Distribution()
