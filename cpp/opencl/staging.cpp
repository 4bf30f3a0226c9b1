#include "opencl/staging.h"

#include <algorithm>
#include <cstring>

#include "core/check.h"
#include "runtime/thread_pool.h"

namespace tilework::opencl {

Staging::Staging(StreamPtr stream, cl_mem buffer, Size bytes, int threads)
    : stream_(std::move(stream)), half_bytes_(bytes / 2), threads_(threads) {
  require(half_bytes_ != 0, "a staging buffer is not empty");
  require(threads >= 1 && threads <= kMaxThreads, "threads are between 1 and MAX_THREADS");
  const Api& api = stream_->api;
  check(api.clRetainMemObject(buffer), "retaining a buffer");
  buffer_ = Reference<cl_mem>(buffer, api.clReleaseMemObject);
  cl_int status = 0;
  halves_[0].data = static_cast<std::byte*>(
      api.clEnqueueMapBuffer(stream_->queue.get(), buffer, CL_BLOCKING, CL_MAP_READ | CL_MAP_WRITE,
                             0, bytes, 0, nullptr, nullptr, &status));
  check(status, "mapping a staging buffer");
  halves_[1].data = halves_[0].data + half_bytes_;
}

// The queue is in order, so the memory outlives the copies that are still in flight.
Staging::~Staging() {
  stream_->api.clEnqueueUnmapMemObject(stream_->queue.get(), buffer_.get(), halves_[0].data, 0,
                                       nullptr, nullptr);
}

void Staging::upload(std::span<const std::byte> from, cl_mem to, Size offset) {
  for (Size done = 0; done < from.size(); done += half_bytes_) {
    const Size bytes = std::min(half_bytes_, from.size() - done);
    Half& half = halves_[turn_++ % 2];
    await(half);
    copy(half.data, &from[done], bytes);
    start(stream_->api.clEnqueueWriteBuffer, half, to, offset + done, bytes);
  }
}

void Staging::download(cl_mem from, Size offset, std::span<std::byte> to) {
  const auto bytes_at = [&](Size done) { return std::min(half_bytes_, to.size() - done); };
  const auto fetch = [&](Size done) {
    if (done < to.size()) {
      Half& half = halves_[done / half_bytes_ % 2];
      start(stream_->api.clEnqueueReadBuffer, half, from, offset + done, bytes_at(done));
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
void Staging::start(Enqueue enqueue, Half& half, cl_mem buffer, Size offset, Size bytes) {
  cl_event event = nullptr;
  cl_command_queue queue = stream_->queue.get();
  check(enqueue(queue, buffer, CL_NON_BLOCKING, offset, bytes, half.data, 0, nullptr, &event),
        "starting a copy");
  half.in_flight = Reference<cl_event>(event, stream_->api.clReleaseEvent);
  check(stream_->api.clFlush(queue), "starting a copy");
}

void Staging::await(Half& half) const {
  if (const Reference<cl_event> held = std::move(half.in_flight)) {
    cl_event event = held.get();
    check(stream_->api.clWaitForEvents(1, &event), "running on the device");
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
