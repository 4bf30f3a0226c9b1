#include "operators/signal.h"

#include "bindings/bindings.h"

namespace tilework {

void bind_signal(py::module_& module) {
  using namespace pybind11::literals;
  py::class_<RandomStream, RandomStreamPtr>(module, "RandomStream")
      .def(py::init<std::optional<std::uint64_t>>(), "seed"_a);
  module.def("fourier", &make_fourier, "cpu"_a, "length"_a, "inverse"_a, "x"_a, "window"_a, "to"_a);
  module.def("random_uniform", &make_random_uniform, "cpu"_a, "stream"_a, "to"_a);
  module.def("pick_classes", &make_pick_classes, "cpu"_a, "totals"_a, "shares"_a, "to"_a,
             "label"_a);
}

} // namespace tilework
