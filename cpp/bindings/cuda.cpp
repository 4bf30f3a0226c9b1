// The launcher's part that goes through NVIDIA's own library.
#include <bit>

#include "bindings/bindings.h"
#include "bindings/gil.h"
#include "opencl/cuda_pool.h"
#include "opencl/cuda_stream.h"

namespace tilework {

void bind_cuda(py::module_& module) {
  using namespace pybind11::literals;
  using namespace opencl;
  const py::call_guard<WithoutGil> unlocked;
  py::class_<CudaFunction, std::shared_ptr<CudaFunction>>(module, "CudaFunction")
      .def(py::init<>())
      .def(
          "load",
          [](CudaFunction& function, const CudaContext& context, const std::string& cubin,
             const std::string& name, unsigned shared_bytes, bool awaits_previous) {
            function.finish(context.load(cubin, name, shared_bytes, awaits_previous));
          },
          "context"_a, "cubin"_a, "name"_a, "shared_bytes"_a, "awaits_previous"_a, unlocked)
      .def("fail", &CudaFunction::fail, "why"_a);
  py::class_<CudaContext, std::shared_ptr<CudaContext>>(module, "CudaContext")
      .def(py::init<std::string, std::string>(), "library"_a, "uuid"_a)
      .def_readonly("device", &CudaContext::device)
      .def(
          "assembled",
          [](const CudaContext& context, const std::string& ptx, const std::string& name) {
            std::string cubin;
            {
              const WithoutGil released;
              cubin = context.assembled(ptx, name);
            }
            return py::bytes(cubin);
          },
          "ptx"_a, "name"_a)
      .def(
          "copy",
          [](const CudaContext& context, std::intptr_t to, std::intptr_t from, Size bytes) {
            context.copy(std::bit_cast<void*>(to), std::bit_cast<void*>(from), bytes);
          },
          "to"_a, "source"_a, "bytes"_a, unlocked)
      .def("finish", &CudaContext::finish, unlocked);
  py::class_<CudaPool, std::shared_ptr<CudaPool>>(module, "CudaPool")
      .def(py::init<std::shared_ptr<CudaContext>>(), "context"_a.none(false))
      .def(
          "allocate",
          [](CudaPool& pool, Size bytes) {
            auto slot = std::make_shared<Slot>();
            slot->bind(pool.allocate(bytes));
            return slot;
          },
          "bytes"_a, unlocked);
  py::class_<CudaStream, Stream, std::shared_ptr<CudaStream>>(module, "CudaStream")
      .def(py::init<std::shared_ptr<CudaContext>, bool>(), "context"_a.none(false),
           "is_guest"_a = false);
  module.def(
      "cuda_uuid",
      [](const std::string& library, int ordinal) {
        return py::bytes(CudaApi(library).uuid_of(ordinal));
      },
      "library"_a, "ordinal"_a);
}

} // namespace tilework
