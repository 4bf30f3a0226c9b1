"""ONNX's Backend API. Keywords, such as `target=` and `fast_math=`, go to `tilework.compile`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend import base

from tilework.errors import DeviceError, InputError, UnsupportedError
from tilework.graph.dtypes import Array, real_array
from tilework.onnx import from_onnx
from tilework.runtime.compile import compile

__all__ = [
    "Backend",
    "PreparedModel",
    "is_compatible",
    "prepare",
    "run_model",
    "run_node",
    "supports_device",
]


class PreparedModel(base.BackendRep):
    def __init__(self, model: onnx.ModelProto, **options: Any) -> None:
        self._model = compile(model, **options)
        self._names = list(self._model.inputs)
        self._outputs = [info.name for info in model.graph.output]
        self._outputs_type = base.namedtupledict("Outputs", self._outputs)

    def run(self, inputs: Any, **_: Any) -> tuple[Array, ...]:
        """Takes arrays in their declared order or by name. The outputs come both ways too."""
        results = self._model.run(self._named(inputs))
        outputs: tuple[Array, ...] = self._outputs_type(*(results[y] for y in self._outputs))
        return outputs

    def _named(self, inputs: Any) -> Mapping[str, Any]:
        if isinstance(inputs, np.ndarray):
            inputs = [inputs]
        if isinstance(inputs, Sequence) and len(inputs) == len(self._names):
            return dict(zip(self._names, inputs, strict=True))
        if not isinstance(inputs, Mapping) or not inputs.keys() >= set(self._names):
            raise InputError(f"expected an array for each of the inputs {self._names}")
        return inputs


class Backend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        """Arrays are the host's, whatever the target."""
        return device == "CPU"

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        try:
            from_onnx(model)
        except UnsupportedError:
            return False
        return cls.supports_device(device)

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> PreparedModel:
        if not cls.supports_device(device):
            raise DeviceError(
                f"expected the device 'CPU', got {device!r}; for a GPU, pass target='opencl'"
            )
        return PreparedModel(model, **kwargs)

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **kwargs: Any,
    ) -> tuple[Array, ...]:
        """The opset is `opset_version=`, by default the newest."""
        helper, names = onnx.helper, [name for name in node.input if name]
        if len(inputs) != len(names):
            raise InputError(f"expected an array for each of the inputs {names}")
        given = inputs.items() if isinstance(inputs, Mapping) else zip(names, inputs, strict=True)
        feed = {name: real_array(value, InputError) for name, value in given}
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feed.items()
        ]
        results = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opset = helper.make_opsetid("", kwargs.pop("opset_version", onnx.defs.onnx_opset_version()))
        model = helper.make_model(
            helper.make_graph([node], "node", declared, results), opset_imports=[opset]
        )
        return cls.prepare(model, device, **kwargs).run(feed)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
