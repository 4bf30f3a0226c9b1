#include "operators/recurrent.h"

#include <pybind11/native_enum.h>

#include "bindings/bindings.h"

namespace tilework {

void bind_recurrent(py::module_& module) {
  using namespace pybind11::literals;
  using MaybeView = std::optional<View>;
  py::native_enum<CellKind>(module, "CellKind", "enum.Enum")
      .value("lstm", CellKind::lstm)
      .value("gru", CellKind::gru)
      .value("gru_linear_before_reset", CellKind::gru_linear_before_reset)
      .value("rnn", CellKind::rnn)
      .finalize();
  py::class_<RecurrentDirection>(module, "RecurrentDirection")
      .def(py::init([](bool reverse, const std::vector<Activation>& activations, float clip,
                       bool couples_gates) {
             RecurrentDirection direction{reverse, {{}, clip, couples_gates}};
             std::copy_n(activations.begin(), lesser(std::ssize(activations), 3),
                         direction.rules.activations);
             return direction;
           }),
           "reverse"_a, "activations"_a, "clip"_a, "couples_gates"_a);
  py::class_<RecurrentLayer>(module, "RecurrentLayer")
      .def(py::init<CellKind, std::vector<RecurrentDirection>, WeightsPtr, WeightsPtr, MaybeView,
                    MaybeView, std::string>(),
           "cell"_a, "directions"_a, "input_weights"_a, "hidden_weights"_a, "bias"_a, "peepholes"_a,
           "label"_a);
  py::class_<RecurrentTensors>(module, "RecurrentTensors")
      .def(py::init<View, MaybeView, std::vector<MaybeView>, View, std::vector<View>>(), "x"_a,
           "lengths"_a, "initial"_a, "y"_a, "last"_a);
  module.def("recurrent", &make_recurrent, "cpu"_a, "kernel"_a, "layer"_a, "tensors"_a);
}

} // namespace tilework
