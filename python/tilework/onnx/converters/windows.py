"""Converters of the operators that slide a window over an image."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from tilework.errors import ModelError, UnsupportedError
from tilework.graph import arguments, nodes
from tilework.graph.builder import Graph
from tilework.graph.dims import product
from tilework.graph.dtypes import BYTES, FLOAT32, FLOATS
from tilework.graph.layers import matrix, operands
from tilework.graph.layers.operands import as_indices, as_type
from tilework.graph.layers.sampling import exact_float32
from tilework.graph.nodes.window import per_axis, read_margins
from tilework.graph.tensor import Tensor
from tilework.onnx.call import Call, Table, plain

_AUTO_PADS = ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
# What each attribute has for the one row of a signal.
_ROW = {"kernel_shape": 1, "strides": 1, "dilations": 1, "output_padding": 0, "output_shape": 1}

_Results = TypeVar("_Results", Tensor, Tensor | list[Tensor])


def on_images(convert: Callable[[Call], _Results]) -> Callable[[Call], _Results]:
    """A signal is an image of one row."""

    @functools.wraps(convert)
    def converter(call: Call) -> _Results:
        shape = call.operand().shape
        if len(shape) in (4, 5):
            return convert(call)
        if len(shape) != 3:
            raise UnsupportedError(
                f"only one to three spatial axes are supported, got shape {shape}"
            )
        _add_row(call)
        results = convert(call)
        if isinstance(results, Tensor):
            return _without_row(call, results)
        return [_without_row(call, y) for y in results]

    return converter


def _add_row(call: Call) -> None:
    given = call.attributes
    for port, x in enumerate(call.inputs[:2]):
        if x is not None:
            call.inputs[port] = _with_row(call, call.tensor(port))
    given.update({key: [row, *given[key]] for key, row in _ROW.items() if key in given})
    if "pads" in given:
        given["pads"] = [size for pad in given["pads"] for size in (0, pad)]


def _with_row(call: Call, x: Tensor) -> Tensor:
    return call.graph.reshape(x, (*x.shape[:2], 1, *x.shape[2:]))


def _without_row(call: Call, x: Tensor) -> Tensor:
    return call.graph.reshape(x, (*x.shape[:2], x.shape[3]))


def conv_op(call: Call) -> nodes.Conv:
    filters = matrix.as_filters(call.core, _filters(call), _rank(call))
    groups = arguments.integer(call.attributes["group"], "group", 1)
    return matrix.conv_op(filters, groups=groups, **_geometry(call))


def conv(call: Call) -> Tensor:
    """1-D to 3-D."""
    return call.core.add_op(
        conv_op(call), operands.given(call.tensor(0), call.tensor(1), call.optional(2))
    )


def _conv_transpose(call: Call) -> Tensor:
    """1-D to 3-D."""
    x, filters, geometry = call.tensor(0), _filters(call), _geometry(call)
    rank = _rank(call)
    extra = list(per_axis(call.attributes.get("output_padding", 0), "output_padding", 0, rank))
    auto_pad, wanted = call.attributes["auto_pad"], call.attributes.get("output_shape")
    if auto_pad.startswith("SAME") or wanted:
        geometry["padding"] = []
        for axis in range(rank):
            size, stride = x.shape[2 + axis], geometry["stride"][axis]
            span = (filters.shape[2 + axis] - 1) * geometry["dilation"][axis] + 1
            full = (size - 1) * stride + span + extra[axis]
            crop = full - (wanted[axis - rank] if wanted else size * stride)
            crop = call.assume.value(crop, guess=0)
            extra[axis] -= min(crop, 0)
            crop = max(crop, 0)
            before = crop // 2 if auto_pad == "SAME_UPPER" else crop - crop // 2
            geometry["padding"].append((before, crop - before))
    elif auto_pad == "VALID":
        geometry["padding"] = 0
    groups = call.attributes["group"]
    convolve = call.graph.conv_transpose3d if rank == 3 else call.graph.conv_transpose2d
    return convolve(x, filters, call.optional(2), output_padding=extra, groups=groups, **geometry)


def _deform_conv(call: Call) -> Tensor:
    """1-D to 3-D."""
    graph, x, offsets, mask = call.graph, call.tensor(), call.tensor(2), call.optional(4)
    if offsets.ndim == 3 and x.shape[2] == 1:  # A signal's taps stay in its one row.
        batch, taps, length = offsets.shape
        pairs = graph.pad(_with_row(call, offsets), [(0, 0), (0, 0), (1, 0), (0, 0)])
        offsets = graph.reshape(pairs, (batch, 2 * taps, 1, length))
        mask = None if mask is None else _with_row(call, mask)
    groups = {"groups": call.attributes["group"], "offset_groups": call.attributes["offset_group"]}
    return graph.deform_conv(
        x, offsets, _filters(call), call.optional(3), mask=mask, **groups, **_geometry(call)
    )


def _col2im(call: Call) -> Tensor:
    """1-D to 3-D, of float32 or float16."""
    x, image = call.tensor(), call.sizes("image_shape", 1)
    block, rank = call.listed("block_shape", 2) or [], len(image)
    if x.dtype not in FLOATS or not 1 <= rank <= 3:
        raise UnsupportedError(f"expected floats and 1 to 3 axes, got {x.dtype} and {rank}")
    row = [1] * (rank == 1)
    stride, dilation = (row + call.attributes.get(k, [1] * rank) for k in ("strides", "dilations"))
    margins = ((0, 0),) * len(row) + read_margins(call.attributes.get("pads", 0), rank)
    window = nodes.Window.read(row + block, stride, margins, dilation, rank=max(rank, 2))
    y = call.core.add_op(nodes.Col2Im(window, (*row, *image)), [as_type(call.core, x, FLOAT32)])
    return as_type(call.core, _without_row(call, y) if row else y, x.dtype)


def _max_pool(call: Call) -> Tensor | list[Tensor]:
    """1-D to 3-D."""
    graph, x, window = call.graph, call.tensor(), _pool_window(call)
    if any(call.outputs[1:]):
        floats = exact_float32(call.core, x)
        maxima = _pooled(call, floats, "maximum", window)
        search = nodes.PoolIndices(window, bool(call.attributes.get("storage_order")))
        return [as_type(call.core, maxima, x.dtype), call.core.add_op(search, [floats, maxima])]
    if x.dtype not in BYTES:
        return _pooled(call, x, "maximum", window)
    one = graph.constant(1.0)  # As quantised values of that scale, they stay in their bytes.
    maxima = _pooled(call, graph.dequantize(x, one), "maximum", window)
    return graph.quantize(maxima, one, 0, x.dtype)


def _max_unpool(call: Call) -> Tensor:
    graph, x, given = call.graph, call.tensor(), call.attributes
    if call.has(2):
        shape = call.sizes("output_shape", 2)
    else:
        rank = _rank(call)
        window = nodes.Window.read(given["kernel_shape"], rank=rank, **_geometry(call))
        axes = zip(x.shape[2:], window.kernel, window.stride, window.margins, strict=True)
        sizes = ((n - 1) * stride + taps - sum(pads) for n, taps, stride, pads in axes)
        shape = [*x.shape[:2], *sizes]
    zeros = graph.expand(graph.constant(0, dtype=x.dtype), [product(shape)])
    indices = as_indices(call.core, call.tensor(1))
    scatter = nodes.Scatter(nodes.Indexing.of_slices(zeros.shape, indices.shape, 0), "copy")
    return graph.reshape(call.core.add_op(scatter, [zeros, indices, x]), shape)


def _average_pool(call: Call) -> Tensor:
    """1-D to 3-D. In 3-D, not with all of `dilations`, `ceil_mode` and `count_include_pad`."""
    window = _pool_window(call)
    if not call.attributes["count_include_pad"]:
        return _pooled(call, call.tensor(), "average", window)
    if window.rank == 3 and window.ceil_mode and max(window.dilation) > 1:
        raise UnsupportedError(
            "ONNX's tests and ONNX Runtime disagree on what a dilated 3-D window counts with"
            " ceil_mode and count_include_pad; give explicit pads instead of ceil_mode"
        )
    # The specification leaves open what a window beyond the padding counts. This is ONNX Runtime's.
    if call.version < 19 and not window.ceil_mode:
        window = replace(window, overhang="padded")
    return _pooled(call, call.tensor(), "average_with_padding", window)


def _lp_pool(call: Call) -> Tensor:
    """1-D to 3-D, without `ceil_mode`."""
    graph, x, p, window = call.graph, call.tensor(), call.attributes["p"], _pool_window(call)
    if window.ceil_mode:
        raise UnsupportedError("ceil_mode is not supported")
    powers = graph.apply("power", graph.apply("abs", as_type(call.core, x, FLOAT32)), p)
    means = _pooled(call, powers, "average_with_padding", replace(window, overhang="padded"))
    return as_type(call.core, graph.apply("power", means * window.taps, 1 / p), x.dtype)


def _pooled(call: Call, x: Tensor, function: str, window: nodes.Window) -> Tensor:
    return call.core.add_op(nodes.Pool(function, window), [x])


def _rank(call: Call) -> int:
    return len(call.operand().shape) - 2


def _filters(call: Call) -> Tensor:
    filters, channels, ones = call.tensor(1), call.operand().shape[1], [1] * _rank(call)
    if filters.ndim == 2 + len(ones) and not all(isinstance(size, int) for size in filters.shape):
        groups = arguments.integer(call.attributes["group"], "group", 1)
        guesses = [channels, channels // groups, *call.attributes.get("kernel_shape", ones)]
        settled = map(call.assume.value, filters.shape, guesses)
        filters = call.inputs[1] = call.graph.reshape(filters, list(settled))
    stated = tuple(call.attributes.get("kernel_shape", filters.shape[2:]))
    if stated != filters.shape[2:]:
        raise ModelError(f"kernel_shape is {stated}, but the filters have shape {filters.shape}")
    return filters


def _geometry(call: Call) -> dict[str, Any]:
    given = call.attributes
    auto_pad = arguments.choice(given.get("auto_pad") or "NOTSET", "auto_pad", _AUTO_PADS)
    rank = _rank(call)
    pads = given.get("pads", [0] * 2 * rank)
    if len(pads) != 2 * rank:
        raise ModelError(f"expected {2 * rank} pads, got {pads}")
    return {
        "stride": given.get("strides", (1,) * rank),
        "dilation": given.get("dilations", (1,) * rank),
        "padding": pads if auto_pad == "NOTSET" else auto_pad,
    }


def _pool_window(call: Call) -> nodes.Window:
    given = call.attributes
    # With auto_pad, the specification's formulas give the same size in either mode.
    ceil_mode = bool(given.get("ceil_mode")) and given["auto_pad"] in ("", "NOTSET")
    window = nodes.Window.read(
        given["kernel_shape"], ceil_mode=ceil_mode, rank=_rank(call), **_geometry(call)
    )
    return replace(window, overhang="clipped")


CONVERTERS: Table = {
    "AveragePool": on_images(_average_pool),
    "Col2Im": _col2im,
    "Conv": on_images(conv),
    "ConvTranspose": on_images(_conv_transpose),
    "DeformConv": on_images(_deform_conv),
    "GlobalAveragePool": plain(Graph.global_avg_pool),
    "GlobalMaxPool": plain(Graph.global_max_pool),
    "LpPool": on_images(_lp_pool),
    "MaxPool": on_images(_max_pool),
    "MaxUnpool": _max_unpool,
}
