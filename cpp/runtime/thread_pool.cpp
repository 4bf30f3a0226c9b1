// A caller posts its job in the mailboxes of idle workers and starts on the tasks itself. When
// they are all claimed, it takes back the posts that nobody opened and waits only for workers that
// did join. Concurrent callers share the workers this way without a lock.
#include "runtime/thread_pool.h"

#include <array>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include <pthread.h>

#include "runtime/worker_affinity.h"

namespace tilework {
namespace {

// Long enough to bridge the steps of a run and calls made back to back.
constexpr std::chrono::microseconds kSpinBeforeSleep{500};

// An offer of one place in a job.
struct Post {
  Job* job;
  int thread;
  class Worker* worker;
};

// Spins a while, and returns whether `done` came true. It ends by yielding, in case the thread
// that we wait for needs this core.
template <class Done> bool spin_briefly(Done done) {
  for (int spin = 0; spin < 128; ++spin) {
    if (done()) {
      return true;
    }
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    asm volatile("isb");
#endif
  }
  std::this_thread::yield();
  return false;
}

class alignas(2 * kCacheLine) Worker {
public:
  bool offer(const Post& post) {
    std::uintptr_t expected = kIdle;
    if (!mailbox_.compare_exchange_strong(expected, address(post))) {
      return false;
    }
    if (asleep_.load()) {
      const std::scoped_lock lock(sleep_);
      wake_.notify_one();
    }
    return true;
  }

  void withdraw_or_await(const Post& post) {
    std::uintptr_t expected = address(post);
    if (!mailbox_.compare_exchange_strong(expected, kIdle)) {
      while (!spin_briefly([&] { return mailbox_.load() != (address(post) | kOpened); })) {
        post.job->poll();
      }
    }
  }

  [[noreturn]] void serve() {
    for (;;) {
      await_mail();
      std::uintptr_t mail = mailbox_.load();
      if (mail != kIdle && mailbox_.compare_exchange_strong(mail, mail | kOpened)) {
        const Post& post = *reinterpret_cast<const Post*>(mail); // NOLINT(*-no-int-to-ptr)
        const ModeScope mode(post.job->mode);
        Tasks tasks(*post.job, post.thread);
        post.job->work(tasks);
        mailbox_.store(kIdle, std::memory_order_release);
      }
    }
  }

private:
  static constexpr std::uintptr_t kIdle = 0;
  static constexpr std::uintptr_t kOpened = 1;

  static std::uintptr_t address(const Post& post) {
    return reinterpret_cast<std::uintptr_t>(&post);
  }

  void await_mail() {
    const auto has_mail = [&] { return mailbox_.load() != kIdle; };
    const auto bedtime = std::chrono::steady_clock::now() + kSpinBeforeSleep;
    while (!spin_briefly(has_mail)) {
      if (std::chrono::steady_clock::now() > bedtime) {
        std::unique_lock lock(sleep_);
        asleep_.store(true);
        // Any wake-up leads back to spinning: the post may be gone, but the next is near.
        if (!has_mail()) {
          wake_.wait(lock); // NOLINT(bugprone-spuriously-wake-up-functions)
        }
        asleep_.store(false);
        return;
      }
    }
  }

  std::atomic<std::uintptr_t> mailbox_ = kIdle;
  std::atomic<bool> asleep_ = false;
  std::mutex sleep_;
  std::condition_variable wake_;
};

class Pool {
public:
  // Never destroyed: its threads may outlive main(). A forked child has none of them, so it
  // abandons the pool and starts another.
  static Pool& instance() { return *current; }

  // Starts workers until there are `wanted`, or as many as the system allows.
  int grow(int wanted) {
    if (size_.load() < wanted) {
      const std::scoped_lock lock(changing_);
      while (size_.load() < wanted && start_worker()) {
      }
    }
    return size_.load();
  }

  Worker& worker(int index) { return *workers_[index]; }

  void update_affinity() {
    const std::scoped_lock lock(changing_);
    if (affinity_.update()) {
      for (int index = 0; index < size_.load(); ++index) {
        affinity_.apply_to(threads_[index]);
      }
    }
  }

private:
  bool start_worker() {
    auto worker = std::make_unique<Worker>();
    // The thread inherits this mask, which leaves signals to the application's own threads. Those
    // of faults cannot wait, and if blocked would pass over any handler.
    sigset_t all;
    sigset_t callers;
    sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) {
      sigdelset(&all, fault);
    }
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    pthread_t thread{};
    const auto serve = [](void* self) -> void* { static_cast<Worker*>(self)->serve(); };
    const bool started = pthread_create(&thread, nullptr, serve, worker.get()) == 0;
    pthread_sigmask(SIG_SETMASK, &callers, nullptr);
    if (started) {
      pthread_detach(thread);
      affinity_.apply_to(thread);
      threads_[size_.load()] = thread;
      workers_[size_.load()] = worker.release();
      ++size_;
    }
    return started;
  }

  static Pool* current;
  std::array<Worker*, kMaxThreads> workers_{};
  std::array<pthread_t, kMaxThreads> threads_{};
  std::atomic<int> size_ = 0;
  std::mutex changing_;
  WorkerAffinity affinity_;
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): without 16 KB, nothing could run anyway.
Pool* Pool::current = [] {
  pthread_atfork(nullptr, nullptr, [] { current = new Pool; });
  return new Pool;
}();

thread_local Index most_tasks = 0;
thread_local RunScope* current_run = nullptr;

// What a job needs for each of its threads.
struct Places {
  std::vector<TaskShare> shares;
  std::vector<Post> posts;
};

// Gives how many workers have been offered a place.
int offer_to_workers(Job& job, std::span<Post> posts) {
  Pool& pool = Pool::instance();
  if (job.run == nullptr || job.run->starts_sharing()) {
    pool.update_affinity();
  }
  const int wanted = static_cast<int>(job.shares.size()) - 1;
  const int workers = pool.grow(wanted);
  int posted = 0;
  for (int index = 0; index < workers && posted < wanted; ++index) {
    posts[posted] = {&job, posted + 1, &pool.worker(index)};
    posted += pool.worker(index).offer(posts[posted]) ? 1 : 0;
  }
  return posted;
}

} // namespace

RunScope::RunScope(FunctionRef<void()> check)
    : check_(check), outer_(std::exchange(current_run, this)) {}

RunScope::~RunScope() { current_run = outer_; }

RunScope* RunScope::current() { return current_run; }

// The check may run a signal handler, whose own jobs are not this run's.
void RunScope::check() {
  current_run = nullptr;
  check_();
  current_run = this;
}

void Job::poll() {
  if (run != nullptr && !reason) {
    try {
      run->check();
    } catch (...) {
      reason = std::current_exception();
      cancelled.store(true, std::memory_order_relaxed);
    }
  }
}

Index take_most_tasks() { return std::exchange(most_tasks, 0); }

void run_in_parallel(int threads, Index count, FunctionRef<void(Tasks&)> work) {
  most_tasks = greater(most_tasks, count);
  threads = static_cast<int>(greater(lesser(threads, count), 1));
  // Taken, not borrowed, since a signal handler may start a job within this one.
  thread_local Places spare;
  Places places = std::exchange(spare, {});
  if (std::ssize(places.shares) < threads) {
    places = {std::vector<TaskShare>(threads), std::vector<Post>(threads)};
  }
  for (int thread = 0; thread < threads; ++thread) {
    const Range range = share(count, threads, thread);
    places.shares[thread].next.store(range.begin, std::memory_order_relaxed);
    places.shares[thread].end = range.end;
  }

  Job job{work, std::span(places.shares).first(threads), ModeScope::current(), current_run};
  const int posted = threads > 1 ? offer_to_workers(job, places.posts) : 0;
  Tasks tasks(job, 0);
  work(tasks);
  for (const Post& post : std::span(places.posts).first(posted)) {
    post.worker->withdraw_or_await(post);
  }
  spare = std::move(places);
  if (job.reason) {
    std::rethrow_exception(job.reason);
  }
}

} // namespace tilework
