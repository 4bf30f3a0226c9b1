// DLPack's capsules, in the form without a version, which every library takes and gives.
#include "bindings/dlpack.h"

#include <bit>
#include <cstring>

#include "core/check.h"
#include "opencl/stream.h"

namespace tilework {
namespace {

using dlpack::Managed;

constexpr const char* kUnclaimed = "dltensor"; // A consumer renames the capsule.

// The capsule stays unclaimed, so the memory lives as long as it does.
py::tuple read_capsule(const py::capsule& capsule) {
  require(capsule.name() != nullptr && std::strcmp(capsule.name(), kUnclaimed) == 0,
          "a capsule holds an unclaimed tensor");
  const dlpack::Tensor& tensor = capsule.get_pointer<Managed>()->tensor;
  const auto listed = [&](const Index* values) { return Dims(values, values + tensor.rank); };
  return py::make_tuple(std::bit_cast<std::uint64_t>(tensor.data) + tensor.offset_bytes,
                        py::make_tuple(tensor.type.code, tensor.type.bits, tensor.type.lanes),
                        listed(tensor.shape),
                        tensor.strides ? py::cast(listed(tensor.strides)) : py::none());
}

// It holds no Python object, as a consumer may release it in any thread.
struct Lent {
  Managed tensor;
  opencl::SlotPtr memory;
  Dims shape;
  Dims strides;
};

void release_if_unclaimed(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kUnclaimed) != 0) {
    auto* tensor = static_cast<Managed*>(PyCapsule_GetPointer(capsule, kUnclaimed));
    tensor->release(tensor);
  }
}

py::capsule make_capsule(opencl::SlotPtr memory, std::pair<int, int> device, dlpack::TypeTuple type,
                         Dims shape, Dims strides) {
  require(shape.size() == strides.size(), "each axis has a stride");
  void* const data = memory->buffer();
  auto* lent = new Lent{{}, std::move(memory), std::move(shape), std::move(strides)};
  const auto [code, bits, lanes] = type;
  const auto release = [](Managed* tensor) { delete static_cast<Lent*>(tensor->manager); };
  const auto rank = static_cast<std::int32_t>(lent->shape.size());
  const dlpack::Tensor tensor{data,
                              {device.first, device.second},
                              rank,
                              {code, bits, lanes},
                              lent->shape.data(),
                              lent->strides.data(),
                              0};
  lent->tensor = {tensor, lent, release};
  return py::capsule(&lent->tensor, kUnclaimed, release_if_unclaimed);
}

} // namespace

void bind_dlpack(py::module_& module) {
  using namespace pybind11::literals;
  module.def("read_capsule", &read_capsule, "capsule"_a);
  module.def("make_capsule", &make_capsule, "memory"_a.none(false), "device"_a, "type"_a, "shape"_a,
             "strides"_a);
}

} // namespace tilework
