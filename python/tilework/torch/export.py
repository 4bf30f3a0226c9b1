"""From a module to ONNX in memory, by way of `torch.export`, so that one importer serves both."""

from __future__ import annotations

import io
import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr
from typing import Any

import onnx

from tilework.errors import DeviceError, ModelError, TileworkError, UnsupportedError

try:
    import onnxscript  # noqa: F401
    import torch
except ImportError as error:
    raise DeviceError(f"{error}; install the extra with `pip install 'tilework[torch]'`") from error

_CHANGES = {"BUFFER_MUTATION", "PARAMETER_MUTATION", "USER_INPUT_MUTATION"}


def exported(module: Any, inputs: Any, dynamic_shapes: Any) -> onnx.ModelProto:
    if not isinstance(module, torch.nn.Module):
        raise ModelError(f"expected a torch.nn.Module, got {type(module).__name__}")
    keywords = dict(inputs) if isinstance(inputs, Mapping) else {}
    arguments = (
        tuple(inputs) if isinstance(inputs, (tuple, list)) else () if keywords else (inputs,)
    )
    with _reported(), torch.no_grad():
        program = torch.onnx.export(
            module,
            arguments,
            kwargs=keywords,
            dynamic_shapes=dynamic_shapes,
            verbose=False,
            optimize=False,
        )
        assert program
        assert program.exported_program
        _refuse_effects(program.exported_program)
        return program.model_proto


def _refuse_effects(program: torch.export.ExportedProgram) -> None:
    """A graph would lose them."""
    advice = "; if it is in training mode, call `.eval()`"
    for spec in program.graph_signature.output_specs:
        if spec.kind.name in _CHANGES:
            raise UnsupportedError(f"the module changes {spec.target!r} in place{advice}")
    for node in program.graph.nodes:
        is_off = "dropout" in str(node.target) and False in node.args[2:3]
        draws = torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())
        if draws and not is_off and "attention" not in str(node.target):
            raise UnsupportedError(f"the module draws random numbers in {node.target}{advice}")


@contextmanager
def _reported() -> Iterator[None]:
    """The exporter talks of its own affairs, and buries a failure's cause in advice."""
    log = logging.getLogger("torch.onnx")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(), redirect_stderr(io.StringIO()):
            warnings.simplefilter("ignore")
            yield
    except (TileworkError, MemoryError):
        raise
    except Exception as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        reason = str(cause).strip().partition("\n")[0]
        raise UnsupportedError(f"PyTorch cannot export the module: {reason}") from error
    finally:
        log.setLevel(level)
