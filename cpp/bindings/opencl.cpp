// The launcher. Handles are the `int_ptr` of pyopencl's objects.
#include <bit>

#include "bindings/bindings.h"
#include "bindings/gil.h"
#include "core/check.h"
#include "opencl/commands.h"

namespace tilework {
namespace {

using namespace pybind11::literals;
using namespace opencl;

using LaunchPtr = std::shared_ptr<Launch>;
using Loan = std::pair<SlotPtr, std::intptr_t>;

Handle handle(std::intptr_t address) { return std::bit_cast<Handle>(address); }

void bind_slot(Stream& stream, Slot& slot, std::intptr_t buffer) {
  const std::scoped_lock lock(stream.mutex);
  slot.bind(stream.api, handle(buffer));
}

// If asked, gives the last launch's event, which the caller then owns.
std::intptr_t replay(Stream& stream, const std::vector<LaunchPtr>& launches,
                     const std::vector<Loan>& loans, bool with_event) {
  const std::scoped_lock lock(stream.mutex);
  for (const auto& [slot, buffer] : loans) {
    require(slot != nullptr, "buffers are lent to slots");
    slot->bind(stream.api, handle(buffer));
  }
  Handle event = nullptr;
  for (const LaunchPtr& launch : launches) {
    require(launch != nullptr && launch->mutex() == &stream.mutex, "launches are the stream's");
    launch->enqueue(with_event && &launch == &launches.back() ? &event : nullptr);
  }
  // The driver keeps a buffer until its commands are done.
  for (const auto& [slot, buffer] : loans) {
    slot->bind(stream.api, nullptr);
  }
  return std::bit_cast<std::intptr_t>(event);
}

} // namespace

void bind_opencl(py::module_& module) {
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const Error& error) {
      py::set_error(py::module_::import("tilework.errors").attr("DeviceError"), error.what());
    }
  });

  // A run holds a stream's mutex while it takes the GIL to look for signals, so nothing may wait
  // for the mutex with the GIL.
  const py::call_guard<WithoutGil> unlocked;
  py::class_<Slot, SlotPtr>(module, "Slot")
      .def(py::init<>())
      .def_property_readonly(
          "address", [](const Slot& slot) { return std::bit_cast<std::intptr_t>(slot.buffer()); });
  py::class_<Launch, Operator, LaunchPtr> launch(module, "Launch");
  py::class_<Stream, StreamPtr>(module, "Stream")
      .def(py::init([](const std::string& library, std::intptr_t queue) {
             return std::make_shared<Stream>(Api(library), handle(queue));
           }),
           "library"_a, "queue"_a)
      .def("bind", &bind_slot, "slot"_a, "buffer"_a, unlocked)
      .def("replay", &replay, "launches"_a, "loans"_a = std::vector<Loan>(), "with_event"_a = false,
           unlocked);
  launch.def(py::init([](StreamPtr stream, std::intptr_t program, const std::string& name,
                         const std::vector<Launch::Argument>& arguments, std::vector<Size> items,
                         std::vector<Size> group) {
               return std::make_shared<Launch>(std::move(stream), handle(program), name, arguments,
                                               std::move(items), std::move(group));
             }),
             "stream"_a.none(false), "program"_a, "name"_a, "arguments"_a, "items"_a, "group"_a);
  py::class_<Staging, std::shared_ptr<Staging>>(module, "Staging")
      .def(py::init([](StreamPtr stream, std::intptr_t buffer, Size bytes, int threads) {
             return std::make_shared<Staging>(std::move(stream), handle(buffer), bytes, threads);
           }),
           "stream"_a.none(false), "buffer"_a, "bytes"_a, "threads"_a);
  py::class_<IndexCheck, Operator, std::shared_ptr<IndexCheck>>(module, "IndexCheck")
      .def(py::init<std::shared_ptr<Staging>, SlotPtr, std::string>(), "staging"_a.none(false),
           "fault"_a.none(false), "label"_a);
  py::class_<Transfer, Operator, std::shared_ptr<Transfer>>(module, "Transfer")
      .def(py::init<std::shared_ptr<Staging>, View, SlotPtr, Size, bool>(), "staging"_a.none(false),
           "host"_a, "slot"_a.none(false), "offset_bytes"_a, "to_device"_a);
}

} // namespace tilework
