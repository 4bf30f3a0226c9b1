"""Converters of the operators that slide a window over an image."""

from __future__ import annotations

from typing import Any

from tilework.errors import ModelError, UnsupportedError
from tilework.graph import arguments
from tilework.graph.tensor import Tensor
from tilework.onnx.call import Call

_AUTO_PADS = ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")


def conv(call: Call) -> Tensor:
    x, filters, geometry = call.tensor(0), _filters(call), _geometry(call)
    return call.graph.conv2d(
        x, filters, call.optional(2), groups=call.attributes["group"], **geometry
    )


def conv_transpose(call: Call) -> Tensor:
    x, filters, geometry = call.tensor(0), _filters(call), _geometry(call)
    extra = list(arguments.pair(call.attributes.get("output_padding", 0), "output_padding", 0))
    auto_pad, wanted = call.attributes["auto_pad"], call.attributes.get("output_shape")
    if auto_pad.startswith("SAME") or wanted:
        geometry["padding"] = []
        for axis in (0, 1):
            size, stride = x.shape[2 + axis], geometry["stride"][axis]
            span = (filters.shape[2 + axis] - 1) * geometry["dilation"][axis] + 1
            full = (size - 1) * stride + span + extra[axis]
            crop = full - (wanted[axis - 2] if wanted else size * stride)
            if not isinstance(crop, int):
                raise UnsupportedError("output_shape needs an image of fixed size")
            extra[axis] -= min(crop, 0)
            crop = max(crop, 0)
            before = crop // 2 if auto_pad == "SAME_UPPER" else crop - crop // 2
            geometry["padding"].append((before, crop - before))
    elif auto_pad == "VALID":
        geometry["padding"] = 0
    groups = call.attributes["group"]
    return call.graph.conv_transpose2d(
        x, filters, call.optional(2), output_padding=extra, groups=groups, **geometry
    )


def max_pool(call: Call) -> Tensor:
    return call.graph.max_pool2d(call.tensor(), **_pool_geometry(call))


def average_pool(call: Call) -> Tensor:
    counts = bool(call.attributes["count_include_pad"])
    return call.graph.avg_pool2d(call.tensor(), count_include_pad=counts, **_pool_geometry(call))


def _filters(call: Call) -> Tensor:
    filters = call.tensor(1)
    stated = tuple(call.attributes.get("kernel_shape", filters.shape[2:]))
    if stated != filters.shape[2:]:
        raise ModelError(f"kernel_shape is {stated}, but the filters have shape {filters.shape}")
    return filters


def _geometry(call: Call) -> dict[str, Any]:
    if call.tensor().ndim != 4:
        raise UnsupportedError(f"only 2-D images are supported, got shape {call.tensor().shape}")
    given = call.attributes
    auto_pad = arguments.choice(given["auto_pad"] or "NOTSET", "auto_pad", _AUTO_PADS)
    pads = given.get("pads", [0] * 4)
    if len(pads) != 4:
        raise ModelError(f"expected 4 pads, got {pads}")
    return {
        "stride": given.get("strides", (1, 1)),
        "dilation": given.get("dilations", (1, 1)),
        "padding": pads if auto_pad == "NOTSET" else auto_pad,
        "name": call.name,
    }


def _pool_geometry(call: Call) -> dict[str, Any]:
    given = call.attributes
    # With auto_pad, the specification's formulas give the same size in either mode.
    ceil_mode = bool(given.get("ceil_mode")) and given["auto_pad"] in ("", "NOTSET")
    return {**_geometry(call), "kernel_size": given["kernel_shape"], "ceil_mode": ceil_mode}
