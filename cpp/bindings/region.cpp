#include "bindings/bindings.h"

#include "core/check.h"

namespace tilework {
namespace {

DType type_of(const py::dtype& dtype) {
  constexpr int kFirstUserType = 256; // BF16 is the only one that a region may have.
  if (dtype.num() >= kFirstUserType && dtype.itemsize() == 2) {
    return DType::bfloat16;
  }
  using enum DType;
  for (const auto& [kind, type] : {std::pair{'f', float32},
                                   {'f', float16},
                                   {'f', float64},
                                   {'b', boolean},
                                   {'i', int8},
                                   {'i', int16},
                                   {'i', int32},
                                   {'i', int64},
                                   {'u', uint8},
                                   {'u', uint16},
                                   {'u', uint32},
                                   {'u', uint64}}) {
    if (dtype.kind() == kind && dtype.itemsize() == size_of(type)) {
      return type;
    }
  }
  throw std::invalid_argument("a region has one of the kernels' types");
}

// Planning converts many of these, and pybind11's general way takes an iterator for each.
Dims dims_of(py::handle tuple) {
  require(PyTuple_Check(tuple.ptr()), "a region's shape and strides are tuples");
  Dims dims(PyTuple_GET_SIZE(tuple.ptr()));
  for (Index axis = 0; axis < std::ssize(dims); ++axis) {
    dims[axis] = py::handle(PyTuple_GET_ITEM(tuple.ptr(), axis)).cast<Index>();
  }
  return dims;
}

} // namespace

std::optional<View> view_of(py::handle region) {
  if (!PyTuple_Check(region.ptr()) || PyTuple_GET_SIZE(region.ptr()) != 6) {
    return std::nullopt;
  }
  const auto field = [&](int number) { return py::handle(PyTuple_GET_ITEM(region.ptr(), number)); };
  require(py::isinstance<py::dtype>(field(2)), "a region has a dtype");
  View view(field(0).cast<int>(), field(1).cast<Index>(),
            type_of(py::reinterpret_borrow<py::dtype>(field(2))), dims_of(field(3)),
            dims_of(field(4)));
  if (const py::handle quantization = field(5); !quantization.is_none()) {
    return view.quantized(quantization.attr("scale").cast<float>(),
                          quantization.attr("zero_point").cast<int>());
  }
  return view;
}

} // namespace tilework
