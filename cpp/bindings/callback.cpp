// An operator for back ends that are driven from Python.
#include <chrono>
#include <mutex>

#include "bindings/bindings.h"
#include "bindings/gil.h"
#include "runtime/operator.h"

namespace tilework {
namespace {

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
    std::optional<py::error_already_set> raised;
    unless_python_exits([&] {
      const PyGILState_STATE state = PyGILState_Ensure();
      PyObject* result =
          PyObject_CallFunction(work_.ptr(), "nO", address, timed ? Py_True : Py_False);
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

  py::function work_;
  std::shared_ptr<std::mutex> lock_;
  std::optional<View> host_;
};

} // namespace

void bind_callback(py::module_& module) {
  using namespace pybind11::literals;
  py::class_<std::mutex, std::shared_ptr<std::mutex>>(module, "RunLock", py::module_local())
      .def(py::init<>());
  py::class_<Callback, Operator, std::shared_ptr<Callback>>(module, "Callback")
      .def(py::init<py::function, std::shared_ptr<std::mutex>, std::optional<View>, bool>(),
           "work"_a, "lock"_a.none(false), "host"_a = py::none(), "writes"_a = false);
}

} // namespace tilework
