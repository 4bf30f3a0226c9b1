#include "operators/formula.h"

#include <pybind11/native_enum.h>

#include "bindings/bindings.h"

namespace tilework {

void bind_formula(py::module_& module) {
  using namespace pybind11::literals;
  py::native_enum<TermKind>(module, "TermKind", "enum.Enum")
      .value("binary", TermKind::binary)
      .value("activation", TermKind::activation)
      .value("sin", TermKind::sine)
      .value("cos", TermKind::cosine)
      .value("atan", TermKind::arctangent)
      .finalize();
  py::class_<Term>(module, "Term")
      .def(py::init<TermKind, BinaryKind, Activation, int, int, int>(), "kind"_a, "binary"_a,
           "activation"_a, "a"_a, "b"_a, "to"_a);
  module.def("formula", &make_formula, "cpu"_a, "terms"_a, "operands"_a, "to"_a);
}

} // namespace tilework
