#include "operators/attention.h"

#include <pybind11/native_enum.h>

#include "bindings/bindings.h"

namespace tilework {

void bind_attention(py::module_& module) {
  using namespace pybind11::literals;
  py::native_enum<AttentionGuard>(module, "AttentionGuard", "enum.Enum")
      .value("none", AttentionGuard::none)
      .value("masked", AttentionGuard::masked)
      .value("nan", AttentionGuard::nan)
      .finalize();
  py::class_<AttentionRules>(module, "AttentionRules")
      .def(py::init<float, std::optional<Index>, std::optional<Index>, AttentionGuard, bool>(),
           "scale"_a, "causal_offset"_a, "window"_a, "guard"_a, "even_if_hidden"_a = false);
  py::class_<AttentionFill>(module, "AttentionFill")
      .def(py::init<View, View>(), "where"_a, "with_"_a);
  py::class_<AttentionTensors>(module, "AttentionTensors")
      .def(py::init<View, View, View, std::optional<View>, std::optional<AttentionFill>, View>(),
           "q"_a, "k"_a, "v"_a, "mask"_a, "fill"_a, "to"_a);
  py::class_<KvCache>(module, "KvCache")
      .def(py::init<View, View, std::string>(), "bytes"_a, "past"_a, "label"_a);
  module.def("attention", &make_attention, "cpu"_a, "kernel"_a, "rules"_a, "tensors"_a, "cache"_a);
}

} // namespace tilework
