#include "operators/signal.h"

#include <numeric>

#include "bindings/bindings.h"

namespace tilework {

void bind_signal(py::module_& module) {
  using namespace pybind11::literals;
  py::class_<RowWinogradKernel>(module, "RowWinogradKernel")
      .def_readonly("outputs", &RowWinogradKernel::outputs)
      .def_readonly("taps", &RowWinogradKernel::taps)
      .def_property_readonly("filter_transform", [](const RowWinogradKernel& tile) {
        return py::array_t<float>({tile.size(), tile.taps}, tile.filter_transform);
      });
  module.def(
      "row_winograd_kernels",
      [](const Cpu& cpu) {
        std::vector<const RowWinogradKernel*> kernels(kRowWinogradKernels);
        std::iota(kernels.begin(), kernels.end(), cpu.kernels->row_winograd);
        return kernels;
      },
      "cpu"_a, py::return_value_policy::reference);
  module.def("row_winograd", &make_row_winograd, "cpu"_a, "kernel"_a, "tile"_a, "window"_a, "x"_a,
             "weights"_a, "filters"_a, "output"_a);
  module.def("channel_moments", &make_channel_moments, "cpu"_a, "eps"_a, "groups"_a, "x"_a,
             "means"_a, "factors"_a);
  py::class_<RandomStream, RandomStreamPtr>(module, "RandomStream")
      .def(py::init<std::optional<std::uint64_t>>(), "seed"_a);
  module.def("fourier", &make_fourier, "cpu"_a, "length"_a, "inverse"_a, "x"_a, "window"_a, "to"_a);
  module.def("random_uniform", &make_random_uniform, "cpu"_a, "stream"_a, "to"_a);
  module.def("pick_classes", &make_pick_classes, "cpu"_a, "totals"_a, "shares"_a, "to"_a,
             "label"_a);
}

} // namespace tilework
