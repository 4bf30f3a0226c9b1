// The launcher. Handles are the `int_ptr` of pyopencl's objects.
#include <bit>

#include "bindings/bindings.h"
#include "bindings/gil.h"
#include "core/check.h"
#include "opencl/command_queue.h"
#include "opencl/commands.h"
#include "opencl/cuda_context.h"

namespace tilework {
namespace {

using namespace pybind11::literals;
using namespace opencl;

using LaunchPtr = std::shared_ptr<Launch>;

template <class Handle> Handle handle(std::intptr_t address) {
  return std::bit_cast<Handle>(address);
}

std::span<std::byte> bytes_of(const py::buffer_info& array) {
  require(array.ndim == 1 && array.itemsize == 1 && array.strides[0] == 1, "bytes are dense");
  return {static_cast<std::byte*>(array.ptr), static_cast<Size>(array.size)};
}

SlotPtr hold(Stream& stream, const py::buffer& contents) {
  const py::buffer_info array = contents.request();
  const std::span bytes = bytes_of(array);
  const WithoutGil unlocked;
  auto slot = std::make_shared<Slot>();
  slot->bind(stream.allocate(bytes.size(), bytes.data()));
  return slot;
}

// The slot is a new one, or the caller is within a run that holds the stream's mutex.
void allocate(Stream& stream, Slot& slot, Size bytes) {
  slot.bind(stream.allocate(bytes, nullptr));
}

void read_into(Stream& stream, const Slot& slot, const py::buffer& to) {
  const py::buffer_info array = to.request(true);
  const std::span bytes = bytes_of(array);
  const WithoutGil unlocked;
  const std::scoped_lock lock(stream.mutex);
  stream.await(stream.read(slot, 0, bytes));
}

void finish(Stream& stream) {
  const std::scoped_lock lock(stream.mutex);
  stream.finish();
}

void replay(Stream& stream, const std::vector<LaunchPtr>& launches) {
  const std::scoped_lock lock(stream.mutex);
  for (const LaunchPtr& launch : launches) {
    require(launch != nullptr && launch->mutex() == &stream.mutex &&
                launch->footprint().accesses.empty(),
            "launches are the stream's, and read nothing on the host");
    launch->kernel_for({}).enqueue();
  }
  stream.submit();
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
      .def_property_readonly("lock",
                             [](const StreamPtr& stream) {
                               return std::shared_ptr<std::mutex>(stream, &stream->mutex);
                             })
      .def_property_readonly("replays", &Stream::replays)
      .def_property_readonly("launches", &Stream::launches)
      .def("hold", &hold, "contents"_a)
      .def("allocate", &allocate, "slot"_a, "bytes"_a, unlocked)
      .def("release", &Stream::release, "slot"_a, unlocked)
      .def("read", &read_into, "slot"_a, "to"_a)
      .def("replay", &replay, "launches"_a, unlocked)
      .def("finish", &finish, unlocked);
  py::class_<CommandQueue, Stream, std::shared_ptr<CommandQueue>>(module, "CommandQueue")
      .def(py::init([](const std::string& library, std::intptr_t queue, bool is_shared) {
             return std::make_shared<CommandQueue>(Api(library), handle<cl_command_queue>(queue),
                                                   is_shared);
           }),
           "library"_a, "queue"_a, "is_shared"_a)
      .def(
          "bind",
          [](const CommandQueue& queue, Slot& slot, std::intptr_t buffer) {
            slot.bind(queue.retained(handle<cl_mem>(buffer)));
          },
          "slot"_a, "buffer"_a);

  module.def(
      "device_uuid",
      [](const std::string& library, std::intptr_t device) {
        return py::bytes(Api(library).uuid_of(handle<cl_device_id>(device)));
      },
      "library"_a, "device"_a);

  launch.def(py::init([](StreamPtr stream, decltype(KernelCall::program) program, std::string name,
                         const std::vector<Launch::Argument>& arguments, std::vector<Size> items,
                         std::vector<Size> group) {
               KernelCall call{
                   std::move(program), std::move(name), std::move(items), std::move(group), {}, {}};
               return std::make_shared<Launch>(std::move(stream), std::move(call), arguments);
             }),
             "stream"_a.none(false), "program"_a.none(false), "name"_a, "arguments"_a, "items"_a,
             "group"_a);
  py::class_<Staging, std::shared_ptr<Staging>>(module, "Staging")
      .def(py::init<StreamPtr, Size, int>(), "stream"_a.none(false), "bytes"_a, "threads"_a);
  using FaultsPtr = std::shared_ptr<IndexFaults>;
  py::class_<IndexFaults, FaultsPtr>(module, "IndexFaults")
      .def(py::init<StreamPtr>(), "stream"_a.none(false))
      .def_property_readonly("slot", &IndexFaults::slot);
  py::class_<WatchedLaunch, Operator, std::shared_ptr<WatchedLaunch>>(module, "WatchedLaunch")
      .def(py::init<LaunchPtr, FaultsPtr, int, std::string>(), "launch"_a.none(false),
           "faults"_a.none(false), "finder"_a, "label"_a);
  py::class_<FaultBoundary, Operator, std::shared_ptr<FaultBoundary>>(module, "FaultBoundary")
      .def(py::init<FaultsPtr, bool>(), "faults"_a.none(false), "closes"_a);
  py::class_<Transfer, Operator, std::shared_ptr<Transfer>>(module, "Transfer")
      .def(py::init([](std::shared_ptr<Staging> staging, FaultsPtr faults, View host, SlotPtr slot,
                       Size offset_bytes, bool to_device, bool narrows, bool continues) {
             const Staging::Upload how{narrows, continues};
             return std::make_shared<Transfer>(std::move(staging), std::move(faults),
                                               std::move(host), std::move(slot), offset_bytes,
                                               to_device ? std::optional(how) : std::nullopt);
           }),
           "staging"_a.none(false), "faults"_a.none(false), "host"_a, "slot"_a.none(false),
           "offset_bytes"_a, "to_device"_a, "narrows"_a, "continues"_a);
  py::class_<AddressedTransfer, Operator, std::shared_ptr<AddressedTransfer>>(module,
                                                                              "AddressedTransfer")
      .def(py::init<StreamPtr, View, SlotPtr, Size, bool>(), "stream"_a.none(false), "tensor"_a,
           "slot"_a.none(false), "offset_bytes"_a, "to_device"_a);
}

} // namespace tilework
