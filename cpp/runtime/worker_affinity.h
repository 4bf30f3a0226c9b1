#pragma once

#include <pthread.h>

#ifdef __linux__
#include <sched.h>
#endif

namespace tilework {

// The CPUs that workers may use. A thread inherits those of its creator, which may be pinned.
// Workers get the process's instead, which are those of its main thread, and any that a caller has
// had since those last changed.
class WorkerAffinity {
public:
  // Takes in the calling thread, and tells whether the set has changed.
  bool update();
  void apply_to(pthread_t thread) const;

private:
#ifdef __linux__
  cpu_set_t process_{};
  cpu_set_t allowed_{};
#endif
};

} // namespace tilework
