"""From a module to ONNX in memory, by way of `torch.export`, so that one importer serves both."""

from __future__ import annotations

import io
import logging
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr
from typing import Any

import onnx

from tilework.errors import DeviceError, ModelError, TileworkError, UnsupportedError

try:
    import onnxscript  # noqa: F401
    import torch
    from torch.utils import _pytree as pytree
except ImportError as error:
    raise DeviceError(f"{error}; install the extra with `pip install 'tilework[torch]'`") from error

_CHANGES = {"BUFFER_MUTATION", "PARAMETER_MUTATION", "USER_INPUT_MUTATION"}
_SWITCHES = "train", "training", "dropout", "dropout_p"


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
        _name_outputs(program.model.graph, program.exported_program.call_spec.out_spec)
        return program.model_proto


def _refuse_effects(program: torch.export.ExportedProgram) -> None:
    """A graph would lose them."""
    advice = "; if it is in training mode, call `.eval()`"
    for spec in program.graph_signature.output_specs:
        if spec.kind.name in _CHANGES:
            raise UnsupportedError(f"the module changes {spec.target!r} in place{advice}")
    for node in program.graph.nodes:
        if _draws(node):
            raise UnsupportedError(f"the module draws random numbers in {node.target}{advice}")


def _draws(node: Any) -> bool:
    """Attention and recurrent layers bear the tag too, for a dropout that is mostly off."""
    if torch.Tag.nondeterministic_seeded not in getattr(node.target, "tags", ()):
        return False
    values = {x.name: x.default_value for x in node.target._schema.arguments}
    values |= dict(zip(values, node.args, strict=False)) | node.kwargs
    return all(values.get(switch, True) != 0 for switch in _SWITCHES)


def _name_outputs(graph: Any, structure: Any) -> None:
    """After their keys in what the module returns, and otherwise `output`, `output.0` and so on."""
    returned = pytree.tree_unflatten([0] * structure.num_leaves, structure)
    paths = [path for path, _ in pytree.tree_flatten_with_path(returned)[0]]
    made = (y for node in graph.all_nodes() for y in node.outputs)
    taken = {x.name for x in (*graph.inputs, *graph.initializers.values(), *made)}
    for path, y in zip(paths, graph.outputs, strict=False):
        keys = [re.sub(r"^[\['.]+|['\]]+$", "", str(key)) for key in path]
        name = ".".join(keys if keys and not keys[0].isdecimal() else ["output", *keys])
        if len(paths) == len(graph.outputs) and name not in taken and y.producer():
            taken.add(name)
            y.name = name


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
        reason = str(cause).strip().partition("\n")[0].partition(". ")[0]
        raise UnsupportedError(f"PyTorch cannot export the module: {reason}") from error
    finally:
        log.setLevel(level)
