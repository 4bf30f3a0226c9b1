#include "opencl/command_queue.h"

#include <array>
#include <bit>

namespace tilework::opencl {
namespace {

template <class Handle> Owned owned(Handle handle, cl_int (*release)(Handle)) {
  return {handle, [release](void* held) { release(static_cast<Handle>(held)); }};
}

template <class Answer, class Handle>
Answer ask(cl_int (*get_info)(Handle, cl_uint, Size, void*, Size*), Handle handle, cl_uint what) {
  static const std::string action = "asking the driver";
  std::array<Answer, 1> answer{};
  check(get_info(handle, what, sizeof answer, &answer, nullptr), action);
  return answer[0];
}

std::optional<CommandBufferApi> command_buffers_of(const Api& api, cl_command_queue queue) {
  return CommandBufferApi::of(api,
                              ask<cl_device_id>(api.clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE));
}

} // namespace

class CommandQueue::QueuedKernel final : public Kernel {
public:
  QueuedKernel(CommandQueue& stream, KernelCall call)
      : Kernel(stream), stream_(stream), api_(stream.api_), action_("launching " + call.name),
        items_(std::move(call.items)), group_(std::move(call.group)),
        slots_(std::move(call.slots)) {
    const auto program = std::bit_cast<cl_program>(std::get<std::intptr_t>(call.program));
    cl_int status = 0;
    kernel_ = api_.clCreateKernel(program, call.name.c_str(), &status);
    check(status, action_);
    reference_ = owned(kernel_, api_.clReleaseKernel);
    for (Size index = 0; index < call.arguments.size(); ++index) {
      if (!call.arguments[index].empty()) {
        assign(index, std::as_bytes(std::span(call.arguments[index])));
      }
    }
  }

  Owned start() {
    stream_.launch_held();
    cl_event event = nullptr;
    launch(&event);
    return owned(event, api_.clReleaseEvent);
  }

  // Behind the command that `point` names, if there is one. Then it names this one.
  bool add_to(const CommandBufferApi& api, void* buffer, std::optional<cl_uint>& point) const {
    const std::optional<cl_uint> previous = point;
    return api.add_kernel(buffer, nullptr, nullptr, kernel_, items_.size(), nullptr, items_.data(),
                          group_.data(), previous ? 1 : 0, previous ? &*previous : nullptr,
                          &point.emplace(), nullptr) == CL_SUCCESS;
  }

  double time() override {
    const Owned event = start();
    stream_.await(event);
    const auto nanoseconds = [&](cl_profiling_info which) {
      cl_ulong stamp = 0;
      check(api_.clGetEventProfilingInfo(static_cast<cl_event>(event.get()), which, sizeof stamp,
                                         &stamp, nullptr),
            "reading a kernel's time");
      return stamp;
    };
    return static_cast<double>(nanoseconds(CL_PROFILING_COMMAND_END) -
                               nanoseconds(CL_PROFILING_COMMAND_START)) *
           1e-9;
  }

private:
  void assign(Size index, std::span<const std::byte> argument) override {
    check(api_.clSetKernelArg(kernel_, index, argument.size(), argument.data()), action_);
  }

  void launch() override { launch(nullptr); }

  void launch(cl_event* event) const {
    check(api_.clEnqueueNDRangeKernel(stream_.queue_, kernel_, items_.size(), nullptr,
                                      items_.data(), group_.data(), 0, nullptr, event),
          action_);
  }

  CommandQueue& stream_;
  const Api& api_;
  std::string action_;
  std::vector<Size> items_;
  std::vector<Size> group_;
  std::vector<SlotPtr> slots_;
  cl_kernel kernel_;
  Owned reference_; // To the kernel.
};

CommandQueue::CommandQueue(const Api& api, cl_command_queue queue, bool is_shared)
    : CommandQueue(api, queue, is_shared ? std::nullopt : command_buffers_of(api, queue)) {}

CommandQueue::CommandQueue(const Api& api, cl_command_queue queue,
                           std::optional<CommandBufferApi> buffers)
    : Stream(buffers.has_value()), api_(api), command_buffers_(buffers), queue_(queue) {
  check(api.clRetainCommandQueue(queue), "retaining a queue");
  reference_ = owned(queue, api.clReleaseCommandQueue);
  context_ = ask<cl_context>(api.clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT);
}

CommandQueue::BufferFacts CommandQueue::facts_of(cl_mem buffer) const {
  const auto get_info = api_.clGetMemObjectInfo;
  const auto flags = ask<cl_mem_flags>(get_info, buffer, CL_MEM_FLAGS);
  auto* const parent = ask<cl_mem>(get_info, buffer, CL_MEM_ASSOCIATED_MEMOBJECT);
  return {ask<Size>(get_info, buffer, CL_MEM_SIZE), parent != nullptr ? parent : buffer,
          ask<cl_context>(get_info, buffer, CL_MEM_CONTEXT) != context_,
          (flags & CL_MEM_USE_HOST_PTR) != 0
              ? ask<std::uintptr_t>(get_info, buffer, CL_MEM_HOST_PTR)
              : 0};
}

bool CommandQueue::is_pending_elsewhere(cl_event event) const {
  const auto get_info = api_.clGetEventInfo;
  return ask<cl_command_queue>(get_info, event, CL_EVENT_COMMAND_QUEUE) != queue_ &&
         ask<cl_int>(get_info, event, CL_EVENT_COMMAND_EXECUTION_STATUS) != CL_COMPLETE;
}

Owned CommandQueue::retained(cl_mem buffer) const {
  check(api_.clRetainMemObject(buffer), "retaining a buffer");
  return owned(buffer, api_.clReleaseMemObject);
}

Owned CommandQueue::start(Kernel& kernel) { return static_cast<QueuedKernel&>(kernel).start(); }

Owned CommandQueue::allocate(Size bytes, const void* contents) {
  return buffer(contents != nullptr ? CL_MEM_COPY_HOST_PTR : CL_MEM_READ_WRITE, bytes, contents);
}

Owned CommandQueue::allocate_pinned(Size bytes) {
  const std::shared_ptr<void> held = buffer(CL_MEM_ALLOC_HOST_PTR, bytes, nullptr);
  cl_int status = 0;
  void* const mapped =
      api_.clEnqueueMapBuffer(queue_, static_cast<cl_mem>(held.get()), CL_BLOCKING,
                              CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, nullptr, nullptr, &status);
  check(status, "mapping a staging buffer");
  // The queue is in order, so the memory outlives the copies that are still in flight.
  const auto unmap = [this, held](void* data) {
    api_.clEnqueueUnmapMemObject(queue_, static_cast<cl_mem>(held.get()), data, 0, nullptr,
                                 nullptr);
  };
  return {mapped, unmap};
}

std::shared_ptr<Kernel> CommandQueue::kernel(KernelCall call) {
  return std::make_shared<QueuedKernel>(*this, std::move(call));
}

Owned CommandQueue::write(std::span<const std::byte> from, const Slot& to, Size offset) {
  return start_copy(api_.clEnqueueWriteBuffer, to, offset, from);
}

Owned CommandQueue::read(const Slot& from, Size offset, std::span<std::byte> to) {
  return start_copy(api_.clEnqueueReadBuffer, from, offset, to);
}

void CommandQueue::submit() {
  launch_held();
  check(api_.clFlush(queue_), "starting the queue");
}

void CommandQueue::await(const Owned& event) {
  auto* const handle = static_cast<cl_event>(event.get());
  check(api_.clWaitForEvents(1, &handle), "running on the device");
}

void CommandQueue::finish() {
  launch_held();
  check(api_.clFinish(queue_), "running on the device");
}

Owned CommandQueue::recorded(const Sequence& sequence) {
  cl_int status = 0;
  void* const made =
      command_buffers_ ? command_buffers_->create(1, &queue_, nullptr, &status) : nullptr;
  if (!command_buffers_ || status != CL_SUCCESS) {
    return nullptr;
  }
  Owned buffer = owned(made, command_buffers_->release);
  // Early versions of the extension do not keep an in-order queue's order by themselves.
  std::optional<cl_uint> point;
  for (const auto& kernel : sequence) {
    if (!static_cast<const QueuedKernel&>(*kernel).add_to(*command_buffers_, made, point)) {
      return nullptr;
    }
  }
  return command_buffers_->finalize(made) == CL_SUCCESS ? std::move(buffer) : nullptr;
}

// They also refuse a command buffer that is still pending.
bool CommandQueue::replay(const Owned& recording) {
  const cl_int status =
      command_buffers_ ? command_buffers_->enqueue(0, nullptr, recording.get(), 0, nullptr, nullptr)
                       : CL_INVALID_OPERATION;
  if (status != CL_INVALID_OPERATION) {
    check(status, "launching a command buffer");
  }
  return status == CL_SUCCESS;
}

Owned CommandQueue::buffer(cl_mem_flags flags, Size bytes, const void* contents) const {
  cl_int status = 0;
  cl_mem made = api_.clCreateBuffer(context_, flags, bytes, const_cast<void*>(contents), &status);
  check(status, "allocating " + std::to_string(bytes) + " bytes");
  return owned(made, api_.clReleaseMemObject);
}

template <class Enqueue, class Byte>
Owned CommandQueue::start_copy(Enqueue enqueue, const Slot& slot, Size offset,
                               std::span<Byte> host) {
  launch_held();
  cl_event event = nullptr;
  check(enqueue(queue_, static_cast<cl_mem>(slot.buffer()), CL_NON_BLOCKING, offset, host.size(),
                host.data(), 0, nullptr, &event),
        "starting a copy");
  Owned end = owned(event, api_.clReleaseEvent);
  submit();
  return end;
}

} // namespace tilework::opencl
