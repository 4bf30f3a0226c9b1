// The stream that CUDA's driver runs, with kernels that OpenCL compiled. It replays graphs.
#pragma once

#include "opencl/cuda_context.h"

namespace tilework::opencl {

class CudaStream final : public Stream {
public:
  // A guest's kernels are also started on other streams, so its buffers' release waits for all.
  CudaStream(std::shared_ptr<const CudaContext> context, bool is_guest);
  CudaStream(const CudaStream&) = delete;
  CudaStream& operator=(const CudaStream&) = delete;
  ~CudaStream() override;

  // Launches a guest's kernel. As in a graph, it may start before the previous one has ended.
  static void start_on(void* stream, Kernel& kernel);

  Owned allocate(Size bytes, const void* contents) override;
  Owned allocate_pinned(Size bytes) override;
  std::shared_ptr<Kernel> kernel(KernelCall call) override;
  Owned write(std::span<const std::byte> from, const Slot& to, Size offset) override;
  Owned read(const Slot& from, Size offset, std::span<std::byte> to) override;
  Owned write_early(std::span<const std::byte> from, const Slot& to, Size offset) override;
  void await(const Owned& event) override;
  void finish() override;

private:
  class CudaKernel;

  Owned recorded(const Sequence& sequence) override;
  bool replay(const Owned& recording) override;
  Owned copy(void* to, const void* from, Size bytes, void* stream);
  Owned mark(unsigned flags, void* stream);

  const std::shared_ptr<const CudaContext> context_;
  const CudaApi& api_;
  const CudaContext::Release release_;
  const std::shared_ptr<void> stream_;
  const std::shared_ptr<void> early_writes_; // Another of CUDA's streams.
};

} // namespace tilework::opencl
