#include "opencl/stream.h"

#include <algorithm>
#include <utility>

namespace tilework::opencl {

Kernel::Kernel(Stream& stream) : stream_(stream), stamp_(++stream.stamps_) {}

void Kernel::set(Size index, std::span<const std::byte> argument) {
  stream_.launch_held(); // It may be among them.
  assign(index, argument);
  stamp_ = ++stream_.stamps_;
}

void Kernel::enqueue() {
  stream_.held_.push_back(shared_from_this());
  if (!stream_.replays_) {
    stream_.launch_held();
  }
}

void Stream::release(Slot& slot) {
  submit();
  for (const auto& first : std::exchange(with_recordings_, {})) {
    if (const auto kernel = first.lock()) {
      kernel->recording_.reset();
    }
  }
  slot.bind(nullptr);
}

void Stream::launch_held() {
  const Sequence sequence = std::exchange(held_, {});
  if (sequence.size() > 1 && replay_if_known(sequence)) {
    ++launches_;
    return;
  }
  for (const auto& kernel : sequence) {
    kernel->launch();
    ++launches_;
  }
}

bool Stream::replay_if_known(const Sequence& sequence) {
  Kernel& first = *sequence.front();
  if (!std::ranges::equal(sequence, first.sequence_, {}, &Kernel::stamp_)) {
    first.recording_.reset();
    first.sequence_.resize(sequence.size());
    std::ranges::transform(sequence, first.sequence_.begin(), &Kernel::stamp_);
    return false;
  }
  if (!first.recording_) {
    std::erase_if(with_recordings_, [](const auto& other) {
      const auto kernel = other.lock();
      return !kernel || !kernel->recording_;
    });
    with_recordings_.push_back(sequence.front());
    first.recording_ = recorded(sequence);
    replays_ = first.recording_ != nullptr;
  }
  return first.recording_ && replay(first.recording_);
}

} // namespace tilework::opencl
