// Releases Python's lock in a way that survives the interpreter's exit.
#pragma once

#include <unistd.h>

#include "bindings/bindings.h"

namespace tilework {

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
  // While Python exits, it ends a thread that asks for the lock by unwinding its stack, and that
  // would abort the process at the first destructor. Such a thread waits for the end instead.
  [[gnu::noinline]] static void acquire(PyThreadState* state) {
    struct Parking {
      bool unwinding = true;
      ~Parking() {
        while (unwinding) { // NOLINT(bugprone-infinite-loop)
          pause();
        }
      }
    } parking;
    PyEval_RestoreThread(state);
    parking.unwinding = false;
  }

  PyThreadState* state_;
};

} // namespace tilework
