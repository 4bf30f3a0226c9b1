#include "opencl/cuda_pool.h"

#include <algorithm>

namespace tilework::opencl {
namespace {

constexpr Size kMostIdleBytes = Size{256} << 20;
constexpr Size kMostIdle = 16;

} // namespace

Owned CudaPool::allocate(Size bytes) {
  std::shared_ptr<void> buffer = take(bytes);
  if (buffer) {
    context_->call("running on the device", context_->api.cuCtxSynchronize);
  } else {
    buffer = context_->allocate(bytes, CudaContext::Release::kWhenAllAreIdle);
  }
  return {buffer.get(),
          [pool = shared_from_this(), buffer, bytes](void*) { pool->keep({buffer, bytes}); }};
}

std::shared_ptr<void> CudaPool::take(Size bytes) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(idle_, bytes, &Idle::bytes);
  if (found == idle_.end()) {
    return nullptr;
  }
  std::shared_ptr<void> buffer = std::move(found->buffer);
  idle_bytes_ -= bytes;
  idle_.erase(found);
  return buffer;
}

void CudaPool::keep(Idle idle) {
  const std::scoped_lock lock(mutex_);
  idle_bytes_ += idle.bytes;
  idle_.push_back(std::move(idle));
  while (idle_.size() > kMostIdle || idle_bytes_ > kMostIdleBytes) {
    idle_bytes_ -= idle_.front().bytes;
    idle_.pop_front();
  }
}

} // namespace tilework::opencl
