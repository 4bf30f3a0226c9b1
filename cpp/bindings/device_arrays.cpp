// The run path of `ops.gemm` on pyopencl's arrays. In a tuple of them, None is an absent one.
#include <algorithm>
#include <bit>

#include "bindings/bindings.h"
#include "bindings/gil.h"
#include "core/check.h"
#include "opencl/command_queue.h"
#include "opencl/commands.h"

namespace tilework {
namespace {

using namespace pybind11::literals;
using namespace opencl;

struct AttributeNames {
  static py::handle interned(const char* name) { return PyUnicode_InternFromString(name); }

  py::handle base_data = interned("base_data"), dtype = interned("dtype"),
             events = interned("events"), int_ptr = interned("int_ptr"),
             offset = interned("offset"), shape = interned("shape"), size = interned("size"),
             strides = interned("strides");
};

const AttributeNames& names() {
  static const AttributeNames made;
  return made;
}

template <class Handle> Handle handle_of(py::handle object) {
  return std::bit_cast<Handle>(object.attr(names().int_ptr).cast<std::intptr_t>());
}

// An empty array has none.
cl_mem buffer_of(py::handle array, py::handle buffer_type) {
  if (array.is_none() || array.attr(names().size).cast<Size>() == 0) {
    return nullptr;
  }
  const py::object buffer = array.attr(names().base_data);
  if (!py::isinstance(buffer, buffer_type)) {
    throw InputError("expected an array in an OpenCL buffer, got " +
                     py::type::of(buffer).attr("__name__").cast<std::string>());
  }
  return handle_of<cl_mem>(buffer);
}

// Launches that name a slot for each array, and may read a few numbers on the host.
struct ArrayLaunches {
  std::vector<std::shared_ptr<Launch>> launches;
  OperatorPtr reservation; // Of their scratch.
  std::vector<SlotPtr> slots;
};

class ArrayQueue {
public:
  // `await_elsewhere` makes the queue wait for a list of other queues' events.
  ArrayQueue(std::shared_ptr<CommandQueue> queue, py::type buffer_type,
             py::function await_elsewhere)
      : queue_(std::move(queue)), buffer_type_(std::move(buffer_type)),
        await_elsewhere_(std::move(await_elsewhere)) {}

  // How each array lies, and whether the last may share memory with another.
  py::tuple survey(const py::tuple& arrays) const {
    constexpr Size kAlignment = 128; // Of the widest vector, and of all that a driver allocates.
    const py::tuple views(arrays.size());
    std::vector<cl_mem> roots;
    for (const py::handle array : arrays) {
      auto* const buffer = buffer_of(array, buffer_type_);
      const auto facts = buffer != nullptr ? queue_->facts_of(buffer) : CommandQueue::BufferFacts{};
      if (facts.is_foreign) {
        throw InputError("expected all pyopencl arrays in one context");
      }
      if (facts.host_address % kAlignment != 0) {
        throw InputError("expected host memory under a buffer to be 128-byte aligned");
      }
      views[roots.size()] = array.is_none() ? py::object(py::none()) : view(array, facts.bytes);
      roots.push_back(facts.root);
    }
    return py::make_tuple(views, !roots.empty() && roots.back() != nullptr &&
                                     std::ranges::count(roots, roots.back()) > 1);
  }

  // Gives the last launch's event, which the caller then owns, or 0 if the last array is empty.
  std::intptr_t enqueue(const ArrayLaunches& work, const py::tuple& arrays,
                        const py::array& numbers) const {
    require(arrays.size() == work.slots.size() && !arrays.empty(), "each array has a slot");
    std::vector<cl_mem> buffers;
    py::list pending; // An array's own queue does not tell where its events are.
    for (const py::handle array : arrays) {
      buffers.push_back(buffer_of(array, buffer_type_));
      for (const py::handle event :
           array.is_none() ? py::list() : py::list(array.attr(names().events))) {
        if (queue_->is_pending_elsewhere(handle_of<cl_event>(event))) {
          pending.append(event);
        }
      }
    }
    if (buffers.back() == nullptr) {
      return 0;
    }
    std::ranges::replace(buffers, nullptr, cl_mem{buffers.back()});
    if (!pending.empty()) {
      await_elsewhere_(pending);
    }
    const std::span host(static_cast<const std::byte*>(numbers.data()), numbers.nbytes());
    const WithoutGil unlocked;
    return std::bit_cast<std::intptr_t>(launch(work, buffers, host).release());
  }

private:
  static py::object view(py::handle array, Size buffer_bytes) {
    return py::make_tuple(array.attr(names().dtype), array.attr(names().shape),
                          array.attr(names().strides), array.attr(names().offset), buffer_bytes);
  }

  Owned launch(const ArrayLaunches& work, const std::vector<cl_mem>& buffers,
               std::span<const std::byte> host) const {
    CommandQueue& queue = *queue_;
    require(work.reservation->mutex() == &queue.mutex &&
                work.reservation->footprint().accesses.empty(),
            "a reservation is the stream's");
    const std::scoped_lock lock(queue.mutex);
    work.reservation->run({});
    for (Size i = 0; i < buffers.size(); ++i) {
      require(work.slots[i] != nullptr, "buffers are bound to slots");
      work.slots[i]->bind(queue.retained(buffers[i]));
    }
    Owned event;
    for (const auto& each : work.launches) {
      require(each != nullptr && each->mutex() == &queue.mutex, "launches are the stream's");
      Kernel& kernel = each->kernel_with(host);
      if (&each == &work.launches.back()) {
        event = queue.start(kernel);
      } else {
        kernel.enqueue();
      }
    }
    // The driver keeps a buffer until its commands are done.
    for (const SlotPtr& slot : work.slots) {
      slot->bind(nullptr);
    }
    queue.submit(); // Other queues may wait for the event.
    return event;
  }

  std::shared_ptr<CommandQueue> queue_;
  py::type buffer_type_;
  py::function await_elsewhere_;
};

} // namespace

void bind_device_arrays(py::module_& module) {
  py::class_<ArrayLaunches>(module, "ArrayLaunches")
      .def(py::init<std::vector<std::shared_ptr<Launch>>, OperatorPtr, std::vector<SlotPtr>>(),
           "launches"_a, "reservation"_a.none(false), "slots"_a);
  py::class_<ArrayQueue>(module, "ArrayQueue")
      .def(py::init<std::shared_ptr<CommandQueue>, py::type, py::function>(), "queue"_a.none(false),
           "buffer_type"_a, "await_elsewhere"_a)
      .def("survey", &ArrayQueue::survey, "arrays"_a)
      .def("enqueue", &ArrayQueue::enqueue, "work"_a, "arrays"_a, "numbers"_a);
}

} // namespace tilework
