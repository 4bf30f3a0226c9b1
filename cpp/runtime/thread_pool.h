// The process's one pool of worker threads.
#pragma once

#include <atomic>
#include <exception>
#include <optional>
#include <span>
#include <utility>

#include "core/function_ref.h"
#include "core/types.h"
#include "runtime/core_mode.h"

namespace tilework {

inline constexpr int kMaxThreads = 1024;

// Marks the jobs that this thread starts, while it lives, as those of one run. The thread calls
// `check` between their tasks, which cancels the job by throwing.
class RunScope {
public:
  explicit RunScope(FunctionRef<void()> check);
  RunScope(const RunScope&) = delete;
  RunScope& operator=(const RunScope&) = delete;
  ~RunScope();

  static RunScope* current(); // This thread's innermost, or null.

  void check();
  // True once.
  bool starts_sharing() { return !std::exchange(has_shared_, true); }

private:
  FunctionRef<void()> check_;
  RunScope* outer_;
  bool has_shared_ = false;
};

// A stretch of task numbers, on a cache line of its own.
struct alignas(2 * kCacheLine) TaskShare {
  std::atomic<Index> next;
  Index end;
};

class Tasks;

struct Job {
  FunctionRef<void(Tasks&)> work;
  std::span<TaskShare> shares; // One for each thread.
  CoreMode mode;               // The caller's.
  RunScope* run;               // Or null.
  std::atomic<bool> cancelled = false;
  std::exception_ptr reason = nullptr;

  // For the caller's thread alone.
  void poll();
};

// One thread's source of tasks. It works through its own consecutive share first, which keeps its
// data in its cache from one layer to the next and makes the following task predictable. Then it
// helps with the other shares, so that nothing waits for a worker that is late or absent.
class Tasks {
public:
  Tasks(Job& job, int thread) : job_(&job), thread_(thread) {}

  // In [0, threads): no two threads of a job have the same. The caller has 0.
  int thread() const { return thread_; }

  // A task that can take long asks this as it goes, and returns early.
  bool cancelled() const {
    if (thread_ == 0) {
      job_->poll();
    }
    return job_->cancelled.load(std::memory_order_relaxed);
  }

  bool ends_own_share(Index task) const { return task + 1 == job_->shares[thread_].end; }

  std::optional<Index> claim() {
    const std::span<TaskShare> shares = job_->shares;
    for (; emptied_ < shares.size(); ++emptied_) {
      TaskShare& share = shares[(thread_ + emptied_) % shares.size()];
      if (share.next.load(std::memory_order_relaxed) < share.end && !cancelled()) {
        if (const Index task = share.next.fetch_add(1, std::memory_order_relaxed);
            task < share.end) {
          return task;
        }
      }
    }
    return std::nullopt;
  }

private:
  Job* job_;
  int thread_;
  std::size_t emptied_ = 0;
};

// Calls `work` on this thread and on up to threads - 1 idle workers, and returns once `count` tasks
// are done. `work` claims tasks until there are none, and must not throw. If the job is cancelled,
// this throws the reason once every thread has left it.
void run_in_parallel(int threads, Index count, FunctionRef<void(Tasks&)> work);

// The most tasks of any job that this thread has started since it last asked.
Index take_most_tasks();

} // namespace tilework
