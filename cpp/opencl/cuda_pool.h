// Memory for tensors that other libraries take. The driver's own freeing and allocating would take
// longer than a small network's run, so the last few buffers are kept.
#pragma once

#include <deque>

#include "opencl/cuda_context.h"

namespace tilework::opencl {

class CudaPool : public std::enable_shared_from_this<CudaPool> {
public:
  explicit CudaPool(std::shared_ptr<const CudaContext> context) : context_(std::move(context)) {}

  // It may be released in any thread, while the context's streams still use it.
  Owned allocate(Size bytes);

private:
  struct Idle {
    std::shared_ptr<void> buffer;
    Size bytes;
  };

  std::shared_ptr<void> take(Size bytes);
  void keep(Idle idle);

  const std::shared_ptr<const CudaContext> context_;
  std::mutex mutex_;
  std::deque<Idle> idle_; // From the oldest.
  Size idle_bytes_ = 0;
};

} // namespace tilework::opencl
