#include "operators/operators.h"

#include <pybind11/native_enum.h>

#include "bindings/bindings.h"
#include "core/check.h"

namespace tilework {
namespace {

using namespace pybind11::literals;

void bind_kinds(py::module_& module) {
  py::native_enum<ActivationKind>(module, "ActivationKind", "enum.Enum")
      .value("clamp", ActivationKind::clamp)
      .value("leaky_relu", ActivationKind::leaky_relu)
      .value("linear", ActivationKind::linear)
      .value("abs", ActivationKind::abs)
      .value("square", ActivationKind::square)
      .value("sqrt", ActivationKind::sqrt)
      .value("logistic", ActivationKind::logistic)
      .value("tanh", ActivationKind::tanh)
      .value("soft_relu", ActivationKind::soft_relu)
      .value("elu", ActivationKind::elu)
      .value("hard_swish", ActivationKind::hard_swish)
      .value("swish", ActivationKind::swish)
      .value("gelu", ActivationKind::gelu)
      .finalize();
  py::native_enum<BinaryKind>(module, "BinaryKind", "enum.Enum")
      .value("add", BinaryKind::add)
      .value("subtract", BinaryKind::subtract)
      .value("multiply", BinaryKind::multiply)
      .value("divide", BinaryKind::divide)
      .value("maximum", BinaryKind::maximum)
      .value("minimum", BinaryKind::minimum)
      .finalize();
  py::native_enum<ReduceKind>(module, "ReduceKind", "enum.Enum")
      .value("sum", ReduceKind::sum)
      .value("mean", ReduceKind::mean)
      .value("maximum", ReduceKind::maximum)
      .value("minimum", ReduceKind::minimum)
      .finalize();
  py::native_enum<PoolKind>(module, "PoolKind", "enum.Enum")
      .value("maximum", PoolKind::maximum)
      .value("average", PoolKind::average)
      .value("average_with_padding", PoolKind::average_with_padding)
      .finalize();
}

WeightsPtr packed_from(const Weights& weights, const py::array& array) {
  require((array.flags() & py::array::c_style) != 0, "weights come from a contiguous array");
  const auto* data = static_cast<const std::byte*>(array.data());
  const Index bytes = array.nbytes();
  const py::gil_scoped_release unlocked;
  return weights.packed_from(data, bytes);
}

py::array_t<float> unpack(const Weights& weights) {
  py::array_t<float> array({weights.batches(), weights.depth(), weights.cols()});
  weights.unpack(array.mutable_data());
  return array;
}

void bind_operands(py::module_& module) {
  using Pair = std::array<Index, 2>;
  using MaybeView = std::optional<View>;
  py::class_<View>(module, "View")
      .def(py::init<int, Index, DType, Dims, Dims>(), "slot"_a, "offset_bytes"_a, "type"_a,
           "shape"_a, "strides"_a);
  py::class_<Window>(module, "Window")
      .def(py::init<Pair, Pair, Pair, Pair, Pair>(), "kernel"_a, "stride"_a, "dilation"_a,
           "pad_before"_a, "pad_after"_a);
  py::class_<Activation>(module, "Activation")
      .def(py::init<ActivationKind, float, float>(), "kind"_a, "a"_a, "b"_a);
  py::class_<Output>(module, "Output")
      .def(py::init<View, float, MaybeView, MaybeView, float, MaybeView, Activation>(), "view"_a,
           "alpha"_a, "scale"_a, "bias"_a, "beta"_a, "residual"_a, "activation"_a);
  py::class_<Weights, WeightsPtr>(module, "Weights")
      .def(py::init<const Cpu&, const Packing&, View, int, const WinogradKernel*>(), "cpu"_a,
           "packing"_a, "source"_a, "depth_axes"_a, "tile"_a = nullptr)
      .def("packed_from", &packed_from, "array"_a)
      .def("unpack", &unpack)
      .def_property_readonly("nbytes", &Weights::bytes);
}

} // namespace

void bind_operators(py::module_& module) {
  bind_kinds(module);
  bind_operands(module);
  const py::class_<Operator, OperatorPtr> opaque(module, "Operator");
  const auto weights = "weights"_a.none(false);
  module.def("copy", &make_copy, "cpu"_a, "source"_a, "to"_a);
  module.def("unary", &make_unary, "cpu"_a, "x"_a, "output"_a);
  module.def("binary", &make_binary, "cpu"_a, "kind"_a, "a"_a, "b"_a, "output"_a);
  module.def("softmax", &make_softmax, "cpu"_a, "x"_a, "to"_a);
  module.def("reduce", &make_reduce, "cpu"_a, "kind"_a, "x"_a, "to"_a);
  module.def("pool", &make_pool, "cpu"_a, "kind"_a, "window"_a, "x"_a, "to"_a);
  module.def("matmul", &make_matmul, "cpu"_a, "kernel"_a, "a"_a, weights, "batches"_a, "output"_a);
  module.def("gemm_convolution", &make_gemm_convolution, "cpu"_a, "kernel"_a, "window"_a, "x"_a,
             weights, "output"_a);
  module.def("direct_convolution", &make_direct_convolution, "cpu"_a, "window"_a, "groups"_a, "x"_a,
             weights, "output"_a);
  module.def("winograd_convolution", &make_winograd_convolution, "cpu"_a, "kernel"_a, "tile"_a,
             "window"_a, "x"_a, weights, "output"_a);
}

} // namespace tilework
