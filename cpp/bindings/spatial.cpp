#include "operators/spatial.h"

#include <pybind11/native_enum.h>

#include "bindings/bindings.h"

namespace tilework {

void bind_spatial(py::module_& module) {
  using namespace pybind11::literals;
  py::native_enum<SampleMode>(module, "SampleMode", "enum.Enum")
      .value("nearest", SampleMode::nearest)
      .value("linear", SampleMode::linear)
      .value("cubic", SampleMode::cubic)
      .finalize();
  py::native_enum<SamplePadding>(module, "SamplePadding", "enum.Enum")
      .value("zeros", SamplePadding::zeros)
      .value("border", SamplePadding::border)
      .value("reflection", SamplePadding::reflection)
      .finalize();
  py::class_<SampleRules>(module, "SampleRules")
      .def(py::init([](SampleMode mode, SamplePadding padding, bool align_corners) {
             return SampleRules{mode, padding,
                                align_corners ? SampleUnits::centres : SampleUnits::edges};
           }),
           "mode"_a, "padding"_a, "align_corners"_a);
  module.def("grid_sample", &make_grid_sample, "cpu"_a, "rules"_a, "planar"_a, "x"_a, "grid"_a,
             "to"_a);
  module.def("deformable_convolution", &make_deformable_convolution, "cpu"_a, "kernel"_a,
             "window"_a, "x"_a, "offsets"_a, "mask"_a, "weights"_a.none(false), "output"_a);
  module.def("pool_indices", &make_pool_indices, "cpu"_a, "window"_a, "x"_a, "maxima"_a, "steps"_a,
             "to"_a);
  module.def("col2im", &make_col2im, "cpu"_a, "window"_a, "columns"_a, "to"_a);
}

} // namespace tilework
