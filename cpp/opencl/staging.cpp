#include "opencl/staging.h"

#include <algorithm>
#include <cstring>

#include "core/check.h"
#include "runtime/thread_pool.h"

namespace tilework::opencl {

Staging::Staging(StreamPtr stream, Handle buffer, Size bytes, int threads)
    : stream_(std::move(stream)), half_bytes_(bytes / 2), threads_(threads) {
  require(half_bytes_ != 0, "a staging buffer is not empty");
  require(threads >= 1 && threads <= kMaxThreads, "threads are between 1 and MAX_THREADS");
  const Api& api = stream_->api;
  check(api.retain_buffer(buffer), "retaining a buffer");
  buffer_ = Reference(buffer, api.release_buffer);
  constexpr std::uint64_t kReadAndWrite = 3;
  Status status = 0;
  halves_[0].data = static_cast<std::byte*>(api.enqueue_map(stream_->queue.get(), buffer,
                                                            /*blocking=*/1, kReadAndWrite, 0, bytes,
                                                            0, nullptr, nullptr, &status));
  check(status, "mapping a staging buffer");
  halves_[1].data = halves_[0].data + half_bytes_;
}

// The queue is in order, so the memory outlives the copies that are still in flight.
Staging::~Staging() {
  stream_->api.enqueue_unmap(stream_->queue.get(), buffer_.get(), halves_[0].data, 0, nullptr,
                             nullptr);
}

void Staging::upload(std::span<const std::byte> from, Handle to, Size offset) {
  for (Size done = 0; done < from.size(); done += half_bytes_) {
    const Size bytes = std::min(half_bytes_, from.size() - done);
    Half& half = halves_[turn_++ % 2];
    await(half);
    copy(half.data, &from[done], bytes);
    start(stream_->api.enqueue_write, half, to, offset + done, bytes);
  }
}

void Staging::download(Handle from, Size offset, std::span<std::byte> to) {
  const auto bytes_at = [&](Size done) { return std::min(half_bytes_, to.size() - done); };
  const auto fetch = [&](Size done) {
    if (done < to.size()) {
      Half& half = halves_[done / half_bytes_ % 2];
      start(stream_->api.enqueue_read, half, from, offset + done, bytes_at(done));
    }
  };
  fetch(0);
  for (Size done = 0; done < to.size(); done += half_bytes_) {
    fetch(done + half_bytes_);
    Half& half = halves_[done / half_bytes_ % 2];
    await(half);
    copy(&to[done], half.data, bytes_at(done));
  }
  turn_ = 0; // Both are free now, and a small input finds this one in cache.
}

void Staging::await_all() {
  for (Half& half : halves_) {
    await(half);
  }
}

template <class Enqueue>
void Staging::start(Enqueue enqueue, Half& half, Handle buffer, Size offset, Size bytes) {
  Handle event = nullptr;
  Handle queue = stream_->queue.get();
  check(enqueue(queue, buffer, /*blocking=*/0, offset, bytes, half.data, 0, nullptr, &event),
        "starting a copy");
  half.in_flight = Reference(event, stream_->api.release_event);
  check(stream_->api.flush(queue), "starting a copy");
}

void Staging::await(Half& half) const {
  if (const Reference held = std::move(half.in_flight)) {
    Handle event = held.get();
    check(stream_->api.wait_for_events(1, &event), "running on the device");
  }
}

void Staging::copy(std::byte* to, const std::byte* from, Size bytes) const {
  constexpr Size kTaskBytes = Size{128} << 10;
  const auto count = static_cast<Index>((bytes + kTaskBytes - 1) / kTaskBytes);
  run_in_parallel(static_cast<int>(std::min<Index>(threads_, count)), count, [&](Tasks& tasks) {
    while (const auto task = tasks.claim()) {
      const Size first = *task * kTaskBytes;
      std::memcpy(to + first, from + first, std::min(kTaskBytes, bytes - first));
    }
  });
}

} // namespace tilework::opencl
