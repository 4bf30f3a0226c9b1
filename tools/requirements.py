"""What pyproject.toml and CMakeLists.txt require, for the tools that install it apart."""

from __future__ import annotations

import re
import sys

from builds import ROOT
from packaging.requirements import Requirement

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
_PROJECT = _SETTINGS["project"]
[_CMAKE] = re.findall(r"required\(VERSION (\S+)\)", (ROOT / "CMakeLists.txt").read_text("utf-8"))

PYTHON = Requirement(f"python{_PROJECT['requires-python']}")
TO_BUILD = [Requirement(r) for r in (*_SETTINGS["build-system"]["requires"], f"cmake>={_CMAKE}")]
TO_RUN = [
    Requirement(r) for r in (*_PROJECT["dependencies"], *_PROJECT["optional-dependencies"]["gles"])
]


def lowest(requirement: Requirement) -> str:
    bounds = [clause.version for clause in requirement.specifier if clause.operator == ">="]
    if len(bounds) != 1:
        raise ValueError(f"{requirement} needs one lower bound")
    return bounds[0]
