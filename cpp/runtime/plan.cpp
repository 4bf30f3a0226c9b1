#include "runtime/plan.h"

#include <algorithm>

#include "core/check.h"
#include "runtime/float_mode.h"

namespace tilework {

Index Plan::Port::bytes() const {
  Index total = size_of(type);
  for (const Index extent : shape) {
    require(extent >= 0, "extents are not negative");
    total = checked_product(total, extent);
  }
  return total;
}

Plan::Plan(std::vector<std::shared_ptr<Operator>> operators, Index tensor_bytes,
           std::vector<Port> inputs, std::vector<Port> outputs,
           std::vector<std::shared_ptr<Buffer>> constants)
    : operators_(std::move(operators)), inputs_(std::move(inputs)), outputs_(std::move(outputs)),
      constants_(std::move(constants)) {
  struct Slot {
    Index bytes;
    bool writable;
  };
  require(tensor_bytes >= 0, "the arena's size is not negative");
  std::vector<Slot> slots{{checked_product(tensor_bytes, 1), true}};
  for (const Port& input : inputs_) {
    slots.push_back({input.bytes(), false});
  }
  for (const Port& output : outputs_) {
    slots.push_back({output.bytes(), true});
  }
  for (const auto& constant : constants_) {
    require(constant != nullptr, "constants are buffers");
    slots.push_back({constant->size(), false});
  }

  Index workspace_bytes = 0;
  int threads = 1;
  for (const auto& step : operators_) {
    require(step != nullptr, "steps are operators");
    const Footprint& footprint = step->footprint();
    for (const Footprint::Access& access : footprint.accesses) {
      require(access.slot < std::ssize(slots) && access.end_bytes <= slots[access.slot].bytes,
              "a view lies within its slot");
      require(!access.writes || slots[access.slot].writable, "inputs and constants are read-only");
    }
    workspace_bytes = greater(workspace_bytes, footprint.workspace.bytes());
    scratch_stride_ = greater(scratch_stride_, footprint.scratch.bytes());
    threads = std::max(threads, step->threads());
    mutexes_.insert(step->mutex());
  }
  mutexes_.erase(nullptr);

  Regions arena;
  arena.add(tensor_bytes);
  slots_at_ = arena.add(std::ssize(slots) * Index{sizeof(std::byte*)});
  workspace_at_ = arena.add(workspace_bytes);
  scratches_at_ = arena.add(checked_product(scratch_stride_, threads));
  arena_bytes_ = arena.bytes();
}

void Plan::run(const Buffer& arena, std::span<std::byte* const> ports, std::vector<Timing>* timings,
               FunctionRef<void()> after_step) const {
  std::vector<std::unique_lock<std::mutex>> locks;
  locks.reserve(mutexes_.size());
  for (std::mutex* mutex : mutexes_) {
    locks.emplace_back(*mutex);
  }
  auto** slots = reinterpret_cast<std::byte**>(arena.data() + slots_at_);
  slots[0] = arena.data();
  std::ranges::transform(constants_, std::ranges::copy(ports, slots + 1).out, &Buffer::data);
  const Memory memory{slots, arena.data() + workspace_at_, arena.data() + scratches_at_,
                      scratch_stride_};
  // Nothing stops the work that a device has been given, so a long run waits for each step.
  const bool waits = !mutexes_.empty() && !was_brief_.exchange(false);
  const auto start = std::chrono::steady_clock::now();
  for (const auto& step : operators_) {
    {
      const KernelFloatMode mode;
      if (timings != nullptr) {
        take_most_tasks();
        const double seconds = step->time(memory);
        timings->emplace_back(seconds, take_most_tasks());
      } else if (waits) {
        step->time(memory);
      } else {
        step->run(memory);
      }
    }
    after_step();
  }
  if (!mutexes_.empty()) {
    was_brief_ = std::chrono::steady_clock::now() - start < kStopInterval;
  }
}

} // namespace tilework
