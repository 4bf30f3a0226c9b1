#include "runtime/plan.h"

#include <algorithm>
#include <cmath>

#include "core/check.h"
#include "runtime/core_mode.h"

namespace tilework {
namespace {

// Nothing stops the work that a device has been given. So a run waits for the device whenever it
// has queued kStopInterval of work, as judged by the least time that each step has ever taken.
void enqueue(const Operator& step, const Memory& memory, double& seconds, double& queued_seconds) {
  queued_seconds += seconds;
  if (queued_seconds < std::chrono::duration<double>(kStopInterval).count()) {
    step.run(memory);
  } else {
    seconds = std::min(seconds, step.time(memory));
    queued_seconds = 0;
  }
}

// Weights that stream through the caches leave nothing of the plan there from one run to the next.
// An operator's fields would miss one after another, so they are requested a step ahead.
void prefetch(const Operator& step) {
  constexpr Index kUsualBytes = 1536;
  for (Index at = 0; at < kUsualBytes; at += kCacheLine) {
    __builtin_prefetch(reinterpret_cast<const std::byte*>(&step) + at, 0, 2);
  }
}

} // namespace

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
    slots.push_back({input.bytes(), input.writable});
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
    size_ += step->size();
  }
  next_weights_.resize(operators_.size());
  for (Index i = std::ssize(operators_) - 1; i > 0; --i) {
    const std::span<const Ahead> own = operators_[i]->footprint().first_weights;
    next_weights_[i - 1] = own.empty() ? next_weights_[i] : own;
  }
  mutexes_.erase(nullptr);
  device_seconds_.resize(mutexes_.empty() ? 0 : operators_.size(), INFINITY);

  Regions arena;
  arena.add(tensor_bytes);
  slots_at_ = arena.add(std::ssize(slots) * Index{sizeof(std::byte*)});
  workspace_at_ = arena.add(workspace_bytes);
  scratches_at_ = arena.add(checked_product(scratch_stride_, threads));
  arena_bytes_ = arena.bytes();
}

void Plan::run(std::byte* arena, std::span<std::byte* const> ports, std::vector<Timing>* timings,
               FunctionRef<void()> check) const {
  std::vector<std::unique_lock<std::mutex>> locks;
  locks.reserve(mutexes_.size());
  for (std::mutex* mutex : mutexes_) {
    locks.emplace_back(*mutex);
  }
  auto** slots = reinterpret_cast<std::byte**>(arena + slots_at_);
  slots[0] = arena;
  std::ranges::transform(constants_, std::ranges::copy(ports, slots + 1).out, &Buffer::data);
  Memory memory{slots, arena + workspace_at_, arena + scratches_at_, scratch_stride_};
  // A transfer to a device is a job too, and must not be left half done.
  bool may_stop = true;
  const auto check_if_stoppable = [&] { may_stop ? check() : void(); };
  RunScope scope(check_if_stoppable);
  double queued_seconds = 0;
  for (std::size_t i = 0; i < operators_.size(); ++i) {
    const Operator& step = *operators_[i];
    may_stop = step.mutex() == nullptr;
    memory.next_weights = next_weights_[i];
    prefetch(*operators_[(i + 1) % operators_.size()]);
    if (const ModeScope mode(step.mode()); timings != nullptr) {
      take_most_tasks();
      const double seconds = step.time(memory);
      timings->emplace_back(seconds, take_most_tasks());
    } else if (step.mutex() != nullptr) {
      enqueue(step, memory, device_seconds_[i], queued_seconds);
    } else {
      step.run(memory);
    }
    may_stop = true;
    scope.check();
  }
}

} // namespace tilework
