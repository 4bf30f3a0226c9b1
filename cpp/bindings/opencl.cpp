// The launcher. Handles are the `int_ptr` of pyopencl's objects.
#include <algorithm>
#include <bit>

#include "bindings/bindings.h"
#include "bindings/gil.h"
#include "core/check.h"
#include "opencl/command_queue.h"
#include "opencl/commands.h"
#include "opencl/cuda_stream.h"

namespace tilework {
namespace {

using namespace pybind11::literals;
using namespace opencl;

using LaunchPtr = std::shared_ptr<Launch>;
using SlotBinding = std::pair<SlotPtr, std::intptr_t>;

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

// Within a run. One that was stopped may have left launches that name the buffer.
void release(Stream& stream, Slot& slot) {
  stream.submit();
  slot.bind(nullptr);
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

// `host` is the one slot of the launch's memory.
Kernel& kernel_of(const LaunchPtr& launch, Stream& stream, std::span<char> host) {
  require(launch != nullptr && launch->mutex() == &stream.mutex, "launches are the stream's");
  for (const Footprint::Access& access : launch->footprint().accesses) {
    require(access.slot == 0 && access.end_bytes <= std::ssize(host),
            "a view lies within its slot");
  }
  auto* const slot = reinterpret_cast<std::byte*>(host.data());
  return launch->kernel_for({&slot, nullptr, nullptr, 0});
}

void replay(Stream& stream, const std::vector<LaunchPtr>& launches) {
  const std::scoped_lock lock(stream.mutex);
  for (const LaunchPtr& launch : launches) {
    kernel_of(launch, stream, {}).enqueue();
  }
  stream.submit();
}

// The size of each buffer, and whether the last may share memory with another. Any may be null.
std::pair<std::vector<Size>, bool> survey(const CommandQueue& queue,
                                          const std::vector<std::intptr_t>& buffers) {
  constexpr Size kAlignment = 128; // Of the widest vector, and of all that a driver allocates.
  std::vector<Size> sizes;
  std::vector<cl_mem> roots;
  for (const std::intptr_t buffer : buffers) {
    const auto facts =
        buffer != 0 ? queue.facts_of(handle<cl_mem>(buffer)) : CommandQueue::BufferFacts{};
    if (facts.is_foreign) {
      throw InputError("expected all pyopencl arrays in one context");
    }
    if (facts.host_address % kAlignment != 0) {
      throw InputError("expected host memory under a buffer to be 128-byte aligned");
    }
    sizes.push_back(facts.bytes);
    roots.push_back(facts.root);
  }
  return {sizes,
          !roots.empty() && roots.back() != nullptr && std::ranges::count(roots, roots.back()) > 1};
}

std::vector<py::object> pending_elsewhere(const CommandQueue& queue,
                                          std::vector<py::object> events) {
  const py::str address("int_ptr");
  std::erase_if(events, [&](const py::object& event) {
    return !queue.is_pending_elsewhere(handle<cl_event>(event.attr(address).cast<std::intptr_t>()));
  });
  return events;
}

// Gives the last launch's event, which the caller then owns. Other queues may wait for it.
std::intptr_t replay_on(CommandQueue& queue, const std::vector<LaunchPtr>& launches,
                        const Operator& reservation, const std::vector<SlotBinding>& bindings,
                        std::string host) {
  require(reservation.mutex() == &queue.mutex && reservation.footprint().accesses.empty(),
          "a reservation is the stream's");
  const std::scoped_lock lock(queue.mutex);
  reservation.run({});
  for (const auto& [slot, buffer] : bindings) {
    require(slot != nullptr, "buffers are bound to slots");
    slot->bind(queue.retained(handle<cl_mem>(buffer)));
  }
  Owned event;
  for (const LaunchPtr& launch : launches) {
    Kernel& kernel = kernel_of(launch, queue, host);
    if (&launch == &launches.back()) {
      event = kernel.start();
    } else {
      kernel.enqueue();
    }
  }
  // The driver keeps a buffer until its commands are done.
  for (const auto& [slot, buffer] : bindings) {
    slot->bind(nullptr);
  }
  queue.submit();
  return std::bit_cast<std::intptr_t>(event.release());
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
  py::class_<Slot, SlotPtr>(module, "Slot").def(py::init<>());
  py::class_<Launch, Operator, LaunchPtr> launch(module, "Launch");
  py::class_<Stream, StreamPtr>(module, "Stream")
      .def_property_readonly("lock",
                             [](const StreamPtr& stream) {
                               return std::shared_ptr<std::mutex>(stream, &stream->mutex);
                             })
      .def("hold", &hold, "contents"_a)
      .def("allocate", &allocate, "slot"_a, "bytes"_a, unlocked)
      .def("release", &release, "slot"_a, unlocked)
      .def("read", &read_into, "slot"_a, "to"_a)
      .def("replay", &replay, "launches"_a, unlocked)
      .def("finish", &finish, unlocked);
  py::class_<CommandQueue, Stream, std::shared_ptr<CommandQueue>>(module, "CommandQueue")
      .def(py::init([](const std::string& library, std::intptr_t queue) {
             return std::make_shared<CommandQueue>(Api(library), handle<cl_command_queue>(queue));
           }),
           "library"_a, "queue"_a)
      .def(
          "bind",
          [](const CommandQueue& queue, Slot& slot, std::intptr_t buffer) {
            slot.bind(queue.retained(handle<cl_mem>(buffer)));
          },
          "slot"_a, "buffer"_a)
      .def("survey", &survey, "buffers"_a)
      .def("pending_elsewhere", &pending_elsewhere, "events"_a)
      .def("replay_on", &replay_on, "launches"_a, "reservation"_a, "bindings"_a, "host"_a,
           unlocked);

  module.def(
      "device_uuid",
      [](const std::string& library, std::intptr_t device) {
        return py::bytes(Api(library).uuid_of(handle<cl_device_id>(device)));
      },
      "library"_a, "device"_a);
  const py::class_<CudaFunction, std::shared_ptr<CudaFunction>> function(module, "CudaFunction");
  py::class_<CudaContext, std::shared_ptr<CudaContext>>(module, "CudaContext")
      .def(py::init<std::string, std::string>(), "library"_a, "uuid"_a)
      .def("load", &CudaContext::load, "ptx"_a, "name"_a, "shared_bytes"_a, "awaits_previous"_a,
           unlocked);
  py::class_<CudaStream, Stream, std::shared_ptr<CudaStream>>(module, "CudaStream")
      .def(py::init<std::shared_ptr<CudaContext>>(), "context"_a.none(false))
      .def_property_readonly("launches", &CudaStream::launches);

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
                       Size offset_bytes, bool to_device, bool narrows) {
             using enum Transfer::Way;
             const Transfer::Way up = narrows ? kUpAsBFloat16 : kUp;
             return std::make_shared<Transfer>(std::move(staging), std::move(faults),
                                               std::move(host), std::move(slot), offset_bytes,
                                               to_device ? up : kDown);
           }),
           "staging"_a.none(false), "faults"_a.none(false), "host"_a, "slot"_a.none(false),
           "offset_bytes"_a, "to_device"_a, "narrows"_a);
}

} // namespace tilework
