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
using SlotBinding = std::pair<SlotPtr, std::intptr_t>;

template <class Handle> Handle handle(std::intptr_t address) {
  return std::bit_cast<Handle>(address);
}

// The slot is a new one, or the caller is within a run that holds the stream's mutex.
void bind_slot(const Stream& stream, Slot& slot, std::intptr_t buffer) {
  slot.bind(stream.api, handle<cl_mem>(buffer));
}

// `host` is the one slot of the launches' memory. `last`, unless null, gets the last one's event.
void enqueue_all(Stream& stream, const std::vector<LaunchPtr>& launches, std::string host,
                 cl_event* last) {
  auto* const slot = reinterpret_cast<std::byte*>(host.data());
  for (const LaunchPtr& launch : launches) {
    require(launch != nullptr && launch->mutex() == &stream.mutex, "launches are the stream's");
    for (const Footprint::Access& access : launch->footprint().accesses) {
      require(access.slot == 0 && access.end_bytes <= std::ssize(host),
              "a view lies within its slot");
    }
    launch->enqueue({&slot, nullptr, nullptr, 0}, &launch == &launches.back() ? last : nullptr);
  }
}

void replay(Stream& stream, const std::vector<LaunchPtr>& launches) {
  const std::scoped_lock lock(stream.mutex);
  enqueue_all(stream, launches, {}, nullptr);
}

// Gives the last launch's event, which the caller then owns. Other queues may wait for it.
std::intptr_t replay_on(Stream& stream, const std::vector<LaunchPtr>& launches,
                        const Operator& reservation, const std::vector<SlotBinding>& bindings,
                        std::string host) {
  require(reservation.mutex() == &stream.mutex && reservation.footprint().accesses.empty(),
          "a reservation is the stream's");
  const std::scoped_lock lock(stream.mutex);
  reservation.run({});
  for (const auto& [slot, buffer] : bindings) {
    require(slot != nullptr, "buffers are bound to slots");
    bind_slot(stream, *slot, buffer);
  }
  cl_event event = nullptr;
  enqueue_all(stream, launches, std::move(host), &event);
  Reference<cl_event> held(event, stream.api.clReleaseEvent);
  // The driver keeps a buffer until its commands are done.
  for (const auto& [slot, buffer] : bindings) {
    slot->bind(stream.api, nullptr);
  }
  check(stream.api.clFlush(stream.queue.get()), "starting the queue");
  return std::bit_cast<std::intptr_t>(held.release());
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
             return std::make_shared<Stream>(Api(library), handle<cl_command_queue>(queue));
           }),
           "library"_a, "queue"_a)
      .def_property_readonly("lock",
                             [](const StreamPtr& stream) {
                               return std::shared_ptr<std::mutex>(stream, &stream->mutex);
                             })
      .def("bind", &bind_slot, "slot"_a, "buffer"_a)
      .def("replay", &replay, "launches"_a, unlocked)
      .def("replay_on", &replay_on, "launches"_a, "reservation"_a, "bindings"_a, "host"_a,
           unlocked);
  launch.def(py::init([](StreamPtr stream, std::intptr_t program, const std::string& name,
                         const std::vector<Launch::Argument>& arguments, std::vector<Size> items,
                         std::vector<Size> group) {
               return std::make_shared<Launch>(std::move(stream), handle<cl_program>(program), name,
                                               arguments, std::move(items), std::move(group));
             }),
             "stream"_a.none(false), "program"_a, "name"_a, "arguments"_a, "items"_a, "group"_a);
  py::class_<Staging, std::shared_ptr<Staging>>(module, "Staging")
      .def(py::init([](StreamPtr stream, std::intptr_t buffer, Size bytes, int threads) {
             return std::make_shared<Staging>(std::move(stream), handle<cl_mem>(buffer), bytes,
                                              threads);
           }),
           "stream"_a.none(false), "buffer"_a, "bytes"_a, "threads"_a);
  py::class_<IndexCheck, Operator, std::shared_ptr<IndexCheck>>(module, "IndexCheck")
      .def(py::init<LaunchPtr, std::shared_ptr<Staging>, SlotPtr, std::string>(),
           "launch"_a.none(false), "staging"_a.none(false), "fault"_a.none(false), "label"_a);
  py::class_<Transfer, Operator, std::shared_ptr<Transfer>>(module, "Transfer")
      .def(py::init<std::shared_ptr<Staging>, View, SlotPtr, Size, bool>(), "staging"_a.none(false),
           "host"_a, "slot"_a.none(false), "offset_bytes"_a, "to_device"_a);
}

} // namespace tilework
