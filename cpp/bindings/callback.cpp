// The operators that call Python: the work of back ends that are driven from there, and the
// resizing of any device's arena.
#include <atomic>
#include <chrono>
#include <mutex>
#include <numeric>

#include "bindings/bindings.h"
#include "bindings/gil.h"
#include "runtime/arena_pool.h"
#include "runtime/operator.h"

namespace tilework {
namespace {

// For a thread without the GIL. `format` is that of `Py_BuildValue`.
template <class... Arguments>
void call_python(const py::function& function, const char* format, Arguments... arguments) {
  std::optional<py::error_already_set> raised;
  unless_python_exits([&] {
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject* result = PyObject_CallFunction(function.ptr(), format, arguments...);
    if (result == nullptr) {
      raised.emplace();
    }
    Py_XDECREF(result);
    PyGILState_Release(state);
  });
  if (raised) {
    throw py::error_already_set(*raised);
  }
}

// It calls `work(address, timed)`, where the address is that of its view of the host's memory, if
// it has one. Work that is timed must be finished when the call returns.
class Callback final : public Operator {
public:
  Callback(py::function work, std::shared_ptr<std::mutex> lock, std::optional<View> host,
           bool writes)
      : work_(std::move(work)), lock_(std::move(lock)), host_(std::move(host)) {
    if (host_) {
      writes ? footprint_.writes(*host_, true) : footprint_.reads(*host_, true);
    }
  }

  void run(const Memory& memory) const override { call(memory, false); }

  double time(const Memory& memory) const override {
    const auto start = std::chrono::steady_clock::now();
    call(memory, true);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  std::mutex* mutex() const override { return lock_.get(); }

private:
  void call(const Memory& memory, bool timed) const {
    const auto address = reinterpret_cast<Py_ssize_t>(host_ ? memory[*host_] : nullptr);
    call_python(work_, "nO", address, timed ? Py_True : Py_False);
  }

  py::function work_;
  std::shared_ptr<std::mutex> lock_;
  std::optional<View> host_;
};

// The sizes of the buffers that a device's plans share. They grow at once, and shrink by the rules
// of the host's pool. `resize(index, bytes)` replaces a buffer, and is called under `lock`.
class DeviceArena {
public:
  DeviceArena(py::function resize, std::shared_ptr<std::mutex> lock)
      : resize_(std::move(resize)), lock_(std::move(lock)) {}

  std::mutex* mutex() const { return lock_.get(); }
  Index bytes() const { return bytes_; }

  void fit(const Dims& wanted) {
    const Index needed = std::reduce(wanted.begin(), wanted.end());
    oversized_runs_ = ArenaPool::is_oversized(bytes_, needed) ? oversized_runs_ + 1 : 0;
    const bool shrinks = oversized_runs_ > ArenaPool::kPatience;
    sizes_.resize(std::max(sizes_.size(), wanted.size()));
    for (std::size_t i = 0; i < sizes_.size(); ++i) {
      const Index size = i < wanted.size() ? greater(wanted[i], 1) : 0;
      if (size > sizes_[i] || (shrinks && size < sizes_[i])) {
        bytes_ -= std::exchange(sizes_[i], 0); // It is lost even if the call fails.
        call_python(resize_, "nn", static_cast<Py_ssize_t>(i), static_cast<Py_ssize_t>(size));
        bytes_ += sizes_[i] = size;
      }
    }
  }

private:
  py::function resize_;
  std::shared_ptr<std::mutex> lock_;
  Dims sizes_;
  std::atomic<Index> bytes_ = 0;
  int oversized_runs_ = 0;
};

// The first operator of a plan that uses a device.
class Reservation final : public Operator {
public:
  Reservation(std::shared_ptr<DeviceArena> arena, Dims sizes)
      : arena_(std::move(arena)), sizes_(std::move(sizes)) {}

  void run(const Memory& /*memory*/) const override { arena_->fit(sizes_); }
  std::mutex* mutex() const override { return arena_->mutex(); }

private:
  std::shared_ptr<DeviceArena> arena_;
  Dims sizes_;
};

} // namespace

void bind_callback(py::module_& module) {
  using namespace pybind11::literals;
  py::class_<std::mutex, std::shared_ptr<std::mutex>>(module, "RunLock", py::module_local())
      .def(py::init<>());
  py::class_<DeviceArena, std::shared_ptr<DeviceArena>>(module, "DeviceArena")
      .def(py::init<py::function, std::shared_ptr<std::mutex>>(), "resize"_a, "lock"_a.none(false))
      .def_property_readonly("nbytes", &DeviceArena::bytes)
      .def(
          "reservation",
          [](std::shared_ptr<DeviceArena> arena, Dims sizes) -> std::shared_ptr<Operator> {
            return std::make_shared<Reservation>(std::move(arena), std::move(sizes));
          },
          "sizes"_a);
  py::class_<Callback, Operator, std::shared_ptr<Callback>>(module, "Callback")
      .def(py::init<py::function, std::shared_ptr<std::mutex>, std::optional<View>, bool>(),
           "work"_a, "lock"_a.none(false), "host"_a = py::none(), "writes"_a = false);
}

} // namespace tilework
