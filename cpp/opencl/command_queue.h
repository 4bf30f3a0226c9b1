// The stream that OpenCL's own driver runs. It replays command buffers, if the device has them.
#pragma once

#include "opencl/api.h"

namespace tilework::opencl {

class CommandQueue final : public Stream {
public:
  // The queue is in order. To time kernels, it must also profile. One that others use does not
  // replay, as their commands would overtake the kernels that it holds back.
  CommandQueue(const Api& api, cl_command_queue queue, bool is_shared);

  // What must be known of a caller's buffer.
  struct BufferFacts {
    Size bytes = 0;
    cl_mem root = nullptr;           // Its parent, or else itself.
    bool is_foreign = false;         // Of another context.
    std::uintptr_t host_address = 0; // Of any memory of the caller's own under it.
  };

  BufferFacts facts_of(cl_mem buffer) const;
  bool is_pending_elsewhere(cl_event event) const;
  Owned retained(cl_mem buffer) const;
  // Launches one of its kernels, and gives the event of its end.
  Owned start(Kernel& kernel);

  Owned allocate(Size bytes, const void* contents) override;
  Owned allocate_pinned(Size bytes) override;
  std::shared_ptr<Kernel> kernel(KernelCall call) override;
  Owned write(std::span<const std::byte> from, const Slot& to, Size offset) override;
  Owned read(const Slot& from, Size offset, std::span<std::byte> to) override;
  void submit() override;
  void await(const Owned& event) override;
  void finish() override;

private:
  class QueuedKernel;

  CommandQueue(const Api& api, cl_command_queue queue, std::optional<CommandBufferApi> buffers);

  Owned recorded(const Sequence& sequence) override;
  bool replay(const Owned& recording) override;
  Owned buffer(cl_mem_flags flags, Size bytes, const void* contents) const;
  template <class Enqueue, class Byte>
  Owned start_copy(Enqueue enqueue, const Slot& slot, Size offset, std::span<Byte> host);

  const Api api_;
  const std::optional<CommandBufferApi> command_buffers_;
  cl_command_queue queue_;
  Owned reference_; // To the queue.
  cl_context context_ = nullptr;
};

} // namespace tilework::opencl
