#include "operators/operators.h"

#include <pybind11/native_enum.h>

#include "bindings/bindings.h"
#include "operators/gated_product.h"
#include "operators/gathered_product.h"
#include "operators/gemm_driver.h"
#include "operators/rotary.h"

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
      .value("mish", ActivationKind::mish)
      .value("gelu_tanh", ActivationKind::gelu_tanh)
      .value("exp", ActivationKind::exp)
      .value("log", ActivationKind::log)
      .value("erf", ActivationKind::erf)
      .value("hard_sigmoid", ActivationKind::hard_sigmoid)
      .value("softsign", ActivationKind::softsign)
      .value("thresholded_relu", ActivationKind::thresholded_relu)
      .value("gelu", ActivationKind::gelu)
      .value("coarse_swish", ActivationKind::coarse_swish)
      .value("coarse_gelu_tanh", ActivationKind::coarse_gelu_tanh)
      .value("coarse_gelu", ActivationKind::coarse_gelu)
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
  py::native_enum<ScanKind>(module, "ScanKind", "enum.Enum")
      .value("total", ScanKind::total)
      .value("inclusive", ScanKind::inclusive)
      .value("exclusive", ScanKind::exclusive)
      .finalize();
  py::native_enum<ResizeMode>(module, "ResizeMode", "enum.Enum")
      .value("nearest", ResizeMode::nearest)
      .value("linear", ResizeMode::linear)
      .value("cubic", ResizeMode::cubic)
      .finalize();
  py::native_enum<Rounding>(module, "Rounding", "enum.Enum")
      .value("round_prefer_floor", Rounding::round_prefer_floor)
      .value("round_prefer_ceil", Rounding::round_prefer_ceil)
      .value("floor", Rounding::floor)
      .value("ceil", Rounding::ceil)
      .finalize();
  py::native_enum<Coordinates>(module, "Coordinates", "enum.Enum")
      .value("half_pixel", Coordinates::half_pixel)
      .value("half_pixel_symmetric", Coordinates::half_pixel_symmetric)
      .value("pytorch_half_pixel", Coordinates::pytorch_half_pixel)
      .value("align_corners", Coordinates::align_corners)
      .value("asymmetric", Coordinates::asymmetric)
      .value("tf_half_pixel_for_nn", Coordinates::tf_half_pixel_for_nn)
      .value("tf_crop_and_resize", Coordinates::tf_crop_and_resize)
      .finalize();
  py::native_enum<MapFunction> functions(module, "MapFunction", "enum.Enum");
#define TW_BIND(name) functions.value(#name, MapFunction::name);
  TW_FUNCTIONS(TW_BIND)
#undef TW_BIND
  functions.finalize();
}

void bind_operands(py::module_& module) {
  using MaybeView = std::optional<View>;
  py::class_<Window>(module, "Window")
      .def(py::init<Dims, Dims, Dims, Dims, Dims>(), "kernel"_a, "stride"_a, "dilation"_a,
           "pad_before"_a, "pad_after"_a);
  py::class_<Activation>(module, "Activation")
      .def(py::init<ActivationKind, float, float>(), "kind"_a, "a"_a, "b"_a);
  py::class_<Output>(module, "Output")
      .def(py::init<View, float, MaybeView, MaybeView, float, MaybeView, Activation, MaybeView,
                    MaybeView, MaybeView, MaybeView>(),
           "view"_a, "alpha"_a, "scale"_a, "bias"_a, "beta"_a, "residual"_a, "activation"_a,
           "zero_point"_a = py::none(), "numbers"_a = py::none(), "rounding"_a = py::none(),
           "ramp"_a = py::none());
  py::class_<Resizing>(module, "Resizing")
      .def(py::init<Index, double, double, std::array<double, 2>, ResizeMode, Coordinates, Rounding,
                    double, bool, bool, float>(),
           "size"_a, "numerator"_a, "denominator"_a, "crop"_a, "mode"_a, "coordinates"_a,
           "rounding"_a, "cubic_a"_a, "exclude_outside"_a, "antialias"_a, "fill"_a);
  py::class_<RoiSampling>(module, "RoiSampling")
      .def(py::init<ReduceKind, float, Index, bool, std::string>(), "kind"_a, "scale"_a,
           "samples"_a, "half_pixel"_a, "label"_a);
  py::class_<Indexing>(module, "Indexing")
      .def(py::init([](Dims walked, Dims indexed, View indices, std::string label) {
             return Indexing{std::move(walked), std::move(indexed), std::move(indices),
                             std::move(label)};
           }),
           "walked"_a, "indexed"_a, "indices"_a, "label"_a);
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
  module.def("look_up", &make_look_up, "cpu"_a, "x"_a, "table"_a, "to"_a);
  module.def("quantize", &make_quantize, "cpu"_a, "x"_a, "scale"_a, "zero_point"_a, "to"_a);
  module.def("choose_quantization", &make_choose_quantization, "cpu"_a, "x"_a, "to"_a);
  module.def("softmax", &make_softmax, "cpu"_a, "x"_a, "to"_a);
  module.def("reduce", &make_reduce, "cpu"_a, "kind"_a, "x"_a, "to"_a);
  module.def("normalize", &make_normalize, "cpu"_a, "centre"_a, "eps"_a, "x"_a, "output"_a);
  module.def("resample", &make_resample, "cpu"_a, "x"_a, "taps"_a, "to"_a);
  module.def("resize_taps", &make_resize_taps, "cpu"_a, "how"_a, "to"_a);
  module.def("roi_align", &make_roi_align, "cpu"_a, "how"_a, "x"_a, "regions"_a, "images"_a,
             "to"_a);
  module.def("suppression", &make_suppression, "cpu"_a, "centred"_a, "boxes"_a, "scores"_a,
             "thresholds"_a, "to"_a);
  module.def("map", &make_map, "cpu"_a, "function"_a, "computing"_a, "operands"_a, "to"_a);
  module.def("scan", &make_scan, "cpu"_a, "function"_a, "kind"_a, "x"_a, "to"_a);
  module.def("top_k", &make_top_k, "cpu"_a, "largest"_a, "last_wins"_a, "nan_wins"_a, "x"_a,
             "to"_a);
  module.def("range", &make_range, "start"_a, "step"_a, "to"_a);
  module.def("gated_product", &make_gated_product, "cpu"_a, "kernel"_a, "a"_a, weights, "first"_a,
             "second"_a);
  module.def("gathered_product", &make_gathered_product, "cpu"_a, "kernel"_a, "a"_a,
             "weights"_a.none(false), "batches"_a, "indices"_a, "label"_a, "to"_a);
  module.def("rotary", &make_rotary, "cpu"_a, "interleaved"_a, "x"_a, "cos"_a, "sin"_a, "to"_a);
  module.def("gather", &make_gather, "cpu"_a, "how"_a, "data"_a, "to"_a);
  module.def("scatter", &make_scatter, "cpu"_a, "how"_a, "function"_a, "updates"_a, "data"_a);
  module.def("nonzero", &make_nonzero, "x"_a, "to"_a);
  module.def("pool", &make_pool, "cpu"_a, "kind"_a, "window"_a, "x"_a, "to"_a);
  module.def("matmul", &make_matmul, "cpu"_a, "kernel"_a, "a"_a, weights, "batches"_a, "output"_a);
  module.def("gemm_convolution", &make_gemm_convolution, "cpu"_a, "kernel"_a, "window"_a, "x"_a,
             weights, "output"_a);
  module.def("direct_convolution", &make_direct_convolution, "cpu"_a, "window"_a, "groups"_a, "x"_a,
             weights, "output"_a);
  py::class_<Expansion>(module, "Expansion")
      .def(py::init([](const GemmKernel& kernel, View x, WeightsPtr packed, Output terms) {
             return Expansion{&kernel, std::move(x), std::move(packed), std::move(terms)};
           }),
           "kernel"_a, "x"_a, weights, "terms"_a);
  module.def(
      "depthwise_serves",
      [](Index width, Index stride, Index dilation) {
        return DepthwiseRows::serves({.kernel = width, .stride = stride, .dilation = dilation});
      },
      "width"_a, "stride"_a, "dilation"_a);
  module.def(
      "gemm_reading",
      [](const GemmKernel& kernel, Index channels, const Window& window, const Dims& image,
         const Dims& outputs) {
        Windows windows = windows_over(window, image, outputs);
        windows.pixels.type = kernel.a_type;
        windows.channels = channels;
        return std::pair{needs_gathering(kernel, windows), share_multiplied(kernel, windows)};
      },
      "kernel"_a, "channels"_a, "window"_a, "image"_a, "outputs"_a);
  module.def("expanded_depthwise", &make_expanded_depthwise, "cpu"_a, "expansion"_a, "window"_a,
             weights, "output"_a);
  module.def("winograd_convolution", &make_winograd_convolution, "cpu"_a, "kernel"_a, "tile"_a,
             "window"_a, "x"_a, weights, "plain_kernel"_a, "filters"_a, "output"_a);
}

} // namespace tilework
