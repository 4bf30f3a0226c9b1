"""`compile`. It loads the compiler only if the cache does not have the model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from numpy.typing import DTypeLike

from tilework.backends import Backends
from tilework.errors import memory_for
from tilework.graph import arguments
from tilework.graph.hints import Hints
from tilework.notices import Progress
from tilework.runtime.options import Options
from tilework.runtime.program import Host

if TYPE_CHECKING:
    from tilework.cache.folder import Place
    from tilework.graph.tensor import Tensor
    from tilework.runtime.model import Model
    from tilework.runtime.sources import Source


def compile(
    graph: Source,
    *,
    target: str = "cpu",
    fast_math: bool = False,
    conv_method: str = "auto",
    precision: DTypeLike | None = None,
    weights: str | None = None,
    threads: int | None = None,
    outputs: Sequence[str | Tensor] | None = None,
    state: str | Mapping[str, str] | None = None,
    sizes: Mapping[str, int] | None = None,
    memory_limit: int | None = None,
    cache: Place = False,
) -> Model:
    """Compiles a graph, or anything that `from_onnx` takes. The graph is left as it is.

    `target`, `fast_math` and `conv_method` fill in the hints that nodes leave unset.
    `precision="float16"` stores weights and inner tensors as FP16, except at nodes whose
    `fast_math` is off. `weights="int8"` or `"int4"` quantises constant matrices in blocks, with the
    same exception. `outputs` picks any tensors as the outputs; the rest is pruned.
    `state` maps inputs to the outputs that feed them in a context's next run, or is "auto".
    `sizes` fixes named sizes of the inputs. `memory_limit` bounds the bytes of each run.
    `cache` is True or a folder, where the model waits for the next process that compiles it.
    """
    options = Options.read(Hints(target, conv_method, fast_math), precision, weights, state, sizes)
    if memory_limit is not None:
        memory_limit = arguments.integer(memory_limit, "memory_limit", 1, most=2**63)
    folder = None
    if cache is not False:
        from tilework.cache.folder import Folder

        folder = Folder.at(cache)
    host = Host(Backends(threads, folder), memory_limit)
    host.backends(options.defaults.target or "cpu")
    with memory_for("compile the model"), Progress("compiling").working():
        if folder:
            from tilework.runtime.cached import cached_model

            return cached_model(folder, graph, options, outputs, host)
        from tilework.runtime.compiler import compile_on

        return compile_on(host, graph, options, outputs)
