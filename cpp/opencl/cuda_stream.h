// The stream that CUDA's driver runs, with kernels that OpenCL compiled.
//
// It holds kernels back until something must follow them, such as a copy. A sequence that comes
// twice in a row, with the same arguments, is recorded as a graph, and from then on is one launch.
#pragma once

#include <atomic>

#include "opencl/cuda_context.h"

namespace tilework::opencl {

class CudaStream final : public Stream {
public:
  explicit CudaStream(std::shared_ptr<const CudaContext> context);

  // How many kernels and graphs it has launched.
  std::uint64_t launches() const { return launches_; }

  Owned allocate(Size bytes, const void* contents) override;
  Owned allocate_pinned(Size bytes) override;
  std::shared_ptr<Kernel> kernel(KernelCall call) override;
  Owned write(std::span<const std::byte> from, const Slot& to, Size offset) override;
  Owned read(const Slot& from, Size offset, std::span<std::byte> to) override;
  void submit() override;
  void await(const Owned& event) override;
  void finish() override;

private:
  class HeldKernel;
  using Sequence = std::vector<std::shared_ptr<HeldKernel>>;

  Owned recorded(const Sequence& sequence) const;
  Owned mark(unsigned flags);

  const std::shared_ptr<const CudaContext> context_;
  const CudaApi& api_;
  const Owned stream_;
  Sequence held_;
  std::atomic<std::uint64_t> stamps_ = 0;
  std::atomic<std::uint64_t> launches_ = 0;
};

} // namespace tilework::opencl
