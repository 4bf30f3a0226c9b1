// An operator is one step of a plan: it is built for fixed shapes, picks its tiling then, and is
// immutable afterwards, so that many threads can run it at once on memory of their own.
#pragma once

#include <mutex>
#include <vector>

#include "kernels/contract.h"
#include "runtime/kernel_table.h"
#include "runtime/thread_pool.h"
#include "runtime/view.h"

namespace tilework {

// The kernels and threads that operators may use.
struct Cpu {
  Cpu(const Isa& isa, int threads);

  Cpu with_one_thread() const {
    Cpu alone = *this;
    alone.threads = 1;
    return alone;
  }

  const VectorKernels* kernels;
  const ByteConvolutions* on_bytes = nullptr; // If this ISA, or one that it extends, has them.
  int threads;
  Index l2_bytes;
};

// What a thread will read soon, for a kernel to request behind its arithmetic.
struct Ahead {
  const std::byte* data = nullptr;
  Index bytes = 0; // If 0, as many as the kernel reads meanwhile.
};

// The memory of one run.
struct Memory {
  std::byte* const* slots;
  std::byte* workspace; // Shared by an operator's threads.
  std::byte* scratches; // A stretch of `scratch_stride` bytes for each thread.
  Index scratch_stride;
  std::span<const Ahead> next_weights = {}; // The `first_weights` of the next operator with any.

  std::byte* operator[](const View& view) const { return slots[view.slot] + view.offset_bytes; }
  // The matrix that starts this many elements into the view.
  Source source(const View& view, Index at, Index row_stride, Index step = 1) const {
    return {advance((*this)[view], view.type, at), view.type, row_stride, step, view.quantization};
  }
  Destination destination(const View& view, Index at, Index row_stride) const {
    return {advance((*this)[view], view.type, at), view.type, row_stride, view.quantization};
  }
  std::byte* scratch(const Tasks& tasks) const {
    return scratches + tasks.thread() * scratch_stride;
  }
  // `own` is what follows the task within its operator, unless it is the thread's last.
  Ahead after(const Tasks& tasks, Index task, Ahead own) const {
    const bool leads_on = tasks.ends_own_share(task) && tasks.thread() < std::ssize(next_weights);
    return leads_on ? next_weights[tasks.thread()] : own;
  }
};

// Lays out parts of a workspace or scratch, each on a cache line.
class Regions {
public:
  // Returns the new part's offset.
  Index add(Index bytes) {
    const Index offset = bytes_;
    bytes_ += round_up(bytes, kCacheLine);
    return offset;
  }
  Index bytes() const { return bytes_; }

private:
  Index bytes_ = 0;
};

// The least stride of at least `elements` that is an odd number of cache lines. Rows that far apart
// share no cache set.
inline Index staggered(Index elements, DType type) {
  return (ceil_div(elements * size_of(type), kCacheLine) | 1) * kCacheLine / size_of(type);
}

// What an operator touches. A plan checks it against the slots.
struct Footprint {
  struct Access {
    int slot;
    Index end_bytes;
    bool writes;
  };

  void reads(const View& view, bool any_type = false);
  void writes(const View& view, bool any_type = false);
  void reads_floats_or_bytes(const View& view) { reads(view, is_byte(view.type)); }
  void writes_floats_or_bytes(const View& view) { writes(view, is_byte(view.type)); }

  // `weights_of` gives the constants that a task of the operator's first job reads first.
  void starts_on(int threads, Index tasks, FunctionRef<Ahead(Index)> weights_of);

  bool takes_any_type = false; // Otherwise a view must have a float type of the vector kernels.
  std::vector<Access> accesses;
  std::vector<Ahead> first_weights; // For each thread.
  Regions workspace;
  Regions scratch;
};

class Operator {
public:
  Operator() = default;
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  virtual ~Operator() = default;

  virtual void run(const Memory& memory) const = 0;
  // Runs to the end, also on a device, and gives the seconds that it took.
  virtual double time(const Memory& memory) const;

  const Footprint& footprint() const { return footprint_; }
  virtual int threads() const { return 1; }
  // How many operators it is, with those of any plans that it owns.
  virtual Index size() const { return 1; }
  // What a run must hold throughout, if the operator has state on a device.
  virtual std::mutex* mutex() const { return nullptr; }
  virtual CoreMode mode() const { return {}; }

protected:
  Footprint footprint_;
};

class CpuOperator : public Operator {
public:
  explicit CpuOperator(const Cpu& cpu) : cpu_(cpu) {}

  int threads() const final { return cpu_.threads; }

protected:
  Cpu cpu_;
};

// Matrix products and convolutions. One denormal would slow all the sums that it enters, on some
// CPUs a hundredfold.
class ProductOperator : public CpuOperator {
public:
  explicit ProductOperator(const Cpu& cpu, const TaskHooks* hooks = nullptr)
      : CpuOperator(cpu), hooks_(hooks) {}

  CoreMode mode() const final { return {CoreMode::kFlushesDenormals, hooks_}; }

private:
  const TaskHooks* hooks_;
};

// The threads worth waking for work of about this many cycles.
inline int threads_for(const Cpu& cpu, double cycles) {
  constexpr double kCyclesPerThread = 4000;
  const double useful = 1 + cycles / kCyclesPerThread;
  return useful < cpu.threads ? static_cast<int>(useful) : cpu.threads;
}

} // namespace tilework
