// The executor: a model's operators for one set of input shapes, replayed without Python.
#pragma once

#include <chrono>
#include <memory>
#include <set>
#include <span>

#include "runtime/buffer.h"
#include "runtime/operator.h"

namespace tilework {

// How long a run may go on without a chance to be stopped, unless a single task takes longer.
inline constexpr std::chrono::milliseconds kStopInterval{100};

// Slots are numbered: the arena, the inputs, the outputs, the constants.
class Plan {
public:
  struct Port {
    DType type;
    Dims shape;
    bool writable = false; // Of an input, such as a cache.

    Index bytes() const;
    bool operator==(const Port&) const = default;
  };

  using Timing = std::pair<double, Index>; // Seconds, and the tasks that threads could share.

  // Throws unless every operator stays within its slots and writes only those that it may.
  Plan(std::vector<std::shared_ptr<Operator>> operators, Index tensor_bytes,
       std::vector<Port> inputs, std::vector<Port> outputs,
       std::vector<std::shared_ptr<Buffer>> constants);

  const std::vector<Port>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const { return outputs_; }
  Index port_count() const { return std::ssize(inputs_) + std::ssize(outputs_); }
  Index size() const { return size_; } // In operators.
  Index arena_bytes() const { return arena_bytes_; }

  // `ports` holds the inputs' addresses, then the outputs'. `timings`, unless null, gets each
  // operator's. `check` is called between steps and tasks, and cancels the run by throwing.
  void run(std::byte* arena, std::span<std::byte* const> ports, std::vector<Timing>* timings,
           FunctionRef<void()> check) const;

private:
  std::vector<std::shared_ptr<Operator>> operators_;
  std::vector<std::span<const Ahead>> next_weights_; // For each operator.
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<std::shared_ptr<Buffer>> constants_;
  std::set<std::mutex*> mutexes_; // Every plan locks them in the same order.
  Index size_ = 0;
  Index slots_at_ = 0; // Offsets in the arena, after the tensors.
  Index workspace_at_ = 0;
  Index scratches_at_ = 0;
  Index scratch_stride_ = 0;
  Index arena_bytes_ = 0;
  mutable std::vector<double> device_seconds_; // For each step. The mutexes guard it.
};

} // namespace tilework
