#include "opencl/staging.h"

#include <algorithm>
#include <cstring>

#include "core/check.h"
#include "runtime/thread_pool.h"

namespace tilework::opencl {

Staging::Staging(StreamPtr stream, Size bytes, int threads)
    : stream_(std::move(stream)), half_bytes_(bytes / 2), threads_(threads) {
  require(half_bytes_ != 0, "a staging buffer is not empty");
  require(threads >= 1 && threads <= kMaxThreads, "threads are between 1 and MAX_THREADS");
  pinned_ = stream_->allocate_pinned(bytes);
  halves_[0].data = static_cast<std::byte*>(pinned_.get());
  halves_[1].data = halves_[0].data + half_bytes_;
}

void Staging::upload(std::span<const std::byte> from, const Slot& to, Size offset) {
  for (Size done = 0; done < from.size(); done += half_bytes_) {
    const Size bytes = std::min(half_bytes_, from.size() - done);
    Half& half = halves_[turn_++ % 2];
    await(half);
    copy(half.data, &from[done], bytes);
    half.in_flight = stream_->write({half.data, bytes}, to, offset + done);
  }
}

void Staging::download(const Slot& from, Size offset, std::span<std::byte> to) {
  const auto bytes_at = [&](Size done) { return std::min(half_bytes_, to.size() - done); };
  const auto fetch = [&](Size done) {
    if (done < to.size()) {
      Half& half = halves_[done / half_bytes_ % 2];
      half.in_flight = stream_->read(from, offset + done, {half.data, bytes_at(done)});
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

void Staging::await(Half& half) const {
  if (const Owned event = std::move(half.in_flight)) {
    stream_->await(event);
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
