// The process's one pool of worker threads.
#pragma once

#include <atomic>
#include <optional>

#include "core/function_ref.h"
#include "core/types.h"

namespace tilework {

inline constexpr int kMaxThreads = 1024;

// A stretch of task numbers, on a cache line of its own.
struct alignas(2 * kCacheLine) TaskShare {
  std::atomic<Index> next;
  Index end;
};

// One thread's source of tasks. It works through its own consecutive share first, which keeps its
// data in its cache from one layer to the next and makes the following task predictable. Then it
// helps with the other shares, so that nothing waits for a worker that is late or absent.
class Tasks {
public:
  Tasks(TaskShare* shares, int threads, int thread)
      : shares_(shares), threads_(threads), thread_(thread) {}

  // In [0, threads): no two threads of a job have the same.
  int thread() const { return thread_; }

  std::optional<Index> claim() {
    for (; emptied_ < threads_; ++emptied_) {
      TaskShare& share = shares_[(thread_ + emptied_) % threads_];
      if (share.next.load(std::memory_order_relaxed) < share.end) {
        if (const Index task = share.next.fetch_add(1, std::memory_order_relaxed);
            task < share.end) {
          return task;
        }
      }
    }
    return std::nullopt;
  }

private:
  TaskShare* shares_;
  int threads_;
  int thread_;
  int emptied_ = 0;
};

// Calls `work` on this thread and on up to threads - 1 idle workers, and returns once `count` tasks
// are done. `work` claims tasks until there are none, and must not throw.
void run_in_parallel(int threads, Index count, FunctionRef<void(Tasks&)> work);

// The most tasks of any job that this thread has started since it last asked.
Index take_most_tasks();

} // namespace tilework
