// Releases Python's lock in a way that survives the interpreter's exit.
#pragma once

#include <unistd.h>

#include "bindings/bindings.h"

namespace tilework {

// While Python exits, it ends a thread that asks for the lock by unwinding its stack, and that
// would abort the process at the first destructor. Such a thread waits here for the end instead.
// `call` must not throw.
template <class Call> [[gnu::noinline]] void unless_python_exits(Call call) {
  struct Parking {
    bool unwinding = true;
    ~Parking() {
      while (unwinding) { // NOLINT(bugprone-infinite-loop)
        pause();
      }
    }
  } parking;
  call();
  parking.unwinding = false;
}

class WithoutGil {
public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() { acquire(state_); }

  // Takes the lock for a moment to run signal handlers, and throws what they raise.
  void check_signals() {
    acquire(state_);
    std::exception_ptr raised;
    if (PyErr_CheckSignals() != 0) {
      raised = std::make_exception_ptr(py::error_already_set());
    }
    state_ = PyEval_SaveThread();
    if (raised) {
      std::rethrow_exception(raised);
    }
  }

private:
  static void acquire(PyThreadState* state) {
    unless_python_exits([state] { PyEval_RestoreThread(state); });
  }

  PyThreadState* state_;
};

} // namespace tilework
