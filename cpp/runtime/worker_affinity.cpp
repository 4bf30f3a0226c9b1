#include "runtime/worker_affinity.h"

#include <unistd.h>

namespace tilework {

#ifdef __linux__

bool WorkerAffinity::update() {
  cpu_set_t process;
  cpu_set_t caller;
  if (sched_getaffinity(getpid(), sizeof process, &process) != 0 ||
      sched_getaffinity(0, sizeof caller, &caller) != 0) {
    return false;
  }
  const cpu_set_t before = allowed_;
  if (!CPU_EQUAL(&process, &process_)) {
    allowed_ = process_ = process;
  }
  CPU_OR(&allowed_, &allowed_, &caller);
  return !CPU_EQUAL(&allowed_, &before);
}

// If the system refuses, the thread stays where it is.
void WorkerAffinity::apply_to(pthread_t thread) const {
  pthread_setaffinity_np(thread, sizeof allowed_, &allowed_);
}

#else

bool WorkerAffinity::update() { return false; }
void WorkerAffinity::apply_to(pthread_t /*thread*/) const {}

#endif

} // namespace tilework
