#include "opencl/cuda_stream.h"

#include <algorithm>
#include <utility>

namespace tilework::opencl {
namespace {

using Release = CudaContext::Release;
using Axes = std::array<unsigned, 3>;

constexpr unsigned kNonBlocking = 1; // A stream's flag.
constexpr unsigned kTimed = 0;       // An event's.
constexpr unsigned kUntimed = 2;
constexpr unsigned kMostGroups = 65535; // Along the second and third axes of one launch.
constexpr CudaApi::Edge kAfterEnd{0, 0, 0};
constexpr CudaApi::Edge kProgrammatic{1, 0, 1};

// Every kernel's last argument. See `backends/opencl/cuda.py`.
struct Environment {
  Axes first_group;
  Axes first_item;
  Axes groups;
};

void* at(const Slot& slot, Size offset) { return static_cast<std::byte*>(slot.buffer()) + offset; }

} // namespace

class CudaStream::HeldKernel final : public Kernel,
                                     public std::enable_shared_from_this<HeldKernel> {
public:
  HeldKernel(CudaStream& stream, KernelCall call)
      : stamp(++stream.stamps_), stream_(stream), action_("launching " + call.name),
        call_(std::move(call)), function_(*std::get<std::shared_ptr<CudaFunction>>(call_.program)) {
    for (Size axis = 0; axis < call_.items.size(); ++axis) {
      group_.at(axis) = call_.group[axis];
      groups_.at(axis) = call_.items[axis] / call_.group[axis];
    }
  }

  void set(Size index, std::span<const std::byte> argument) override {
    const std::string_view bytes(reinterpret_cast<const char*>(argument.data()), argument.size());
    if (call_.arguments[index] != bytes) {
      stream_.submit(); // It may be among those that are held.
      call_.arguments[index] = bytes;
      stamp = ++stream_.stamps_;
    }
  }

  void enqueue() override { stream_.held_.push_back(shared_from_this()); }

  Owned start() override {
    enqueue();
    return stream_.mark(kUntimed);
  }

  double time() override {
    const Owned begin = stream_.mark(kTimed);
    launch();
    const Owned end = stream_.mark(kTimed);
    stream_.await(end);
    float milliseconds = 0;
    stream_.context_->call("reading a kernel's time", stream_.api_.cuEventElapsedTime,
                           &milliseconds, begin.get(), end.get());
    return milliseconds * 1e-3;
  }

  void launch() {
    for_each_part([&](const CudaApi::KernelNode& part) {
      const auto [x, y, z] = part.groups;
      stream_.context_->call(action_, stream_.api_.cuLaunchKernel, part.function, x, y, z,
                             group_[0], group_[1], group_[2], part.shared_bytes,
                             stream_.stream_.get(), part.arguments, nullptr);
      ++stream_.launches_;
    });
  }

  // There are several if it has more work-groups than one launch can.
  template <class Visit> void for_each_part(Visit visit) {
    Environment environment{};
    std::vector<void*> arguments;
    arguments.reserve(call_.arguments.size() + 1);
    for (std::string& argument : call_.arguments) {
      arguments.push_back(argument.data());
    }
    arguments.push_back(&environment);
    for (unsigned z = 0; z < groups_[2]; z += kMostGroups) {
      for (unsigned y = 0; y < groups_[1]; y += kMostGroups) {
        environment = {{0, y, z}, {0, y * group_[1], z * group_[2]}, groups_};
        const Axes part{groups_[0], std::min(groups_[1] - y, kMostGroups),
                        std::min(groups_[2] - z, kMostGroups)};
        visit({function_.handle, part, group_, function_.shared_bytes, arguments.data()});
      }
    }
  }

  bool awaits_previous() const { return function_.awaits_previous; }

  // No other kernel of the stream has it, nor this one with other arguments.
  std::uint64_t stamp;
  // The stamps of the last sequence that began with it, and any graph of that. So a graph goes
  // with its plan.
  std::vector<std::uint64_t> sequence;
  Owned graph;

private:
  CudaStream& stream_;
  std::string action_;
  KernelCall call_;
  const CudaFunction& function_;
  Axes group_{1, 1, 1};
  Axes groups_{1, 1, 1};
};

CudaStream::CudaStream(std::shared_ptr<const CudaContext> context)
    : context_(std::move(context)), api_(context_->api),
      stream_(context_->make("making a stream", api_.cuStreamDestroy_v2, Release::kAtOnce,
                             api_.cuStreamCreate, kNonBlocking)) {}

Owned CudaStream::allocate(Size bytes, const void* contents) {
  const std::string action = "allocating " + std::to_string(bytes) + " bytes";
  Owned buffer =
      context_->make(action, api_.cuMemFree_v2, Release::kWhenIdle, api_.cuMemAlloc_v2, bytes);
  if (contents != nullptr) {
    // On the context's default stream, which waits for no run.
    context_->call(action, api_.cuMemcpyHtoDAsync_v2, buffer.get(), contents, bytes, nullptr);
    context_->call(action, api_.cuStreamSynchronize, nullptr);
  }
  return buffer;
}

Owned CudaStream::allocate_pinned(Size bytes) {
  return context_->make("allocating pinned memory", api_.cuMemFreeHost, Release::kWhenIdle,
                        api_.cuMemAllocHost_v2, bytes);
}

std::shared_ptr<Kernel> CudaStream::kernel(KernelCall call) {
  return std::make_shared<HeldKernel>(*this, std::move(call));
}

Owned CudaStream::write(std::span<const std::byte> from, const Slot& to, Size offset) {
  submit();
  context_->call("starting a copy", api_.cuMemcpyHtoDAsync_v2, at(to, offset), from.data(),
                 from.size(), stream_.get());
  return mark(kUntimed);
}

Owned CudaStream::read(const Slot& from, Size offset, std::span<std::byte> to) {
  submit();
  context_->call("starting a copy", api_.cuMemcpyDtoHAsync_v2, to.data(), at(from, offset),
                 to.size(), stream_.get());
  return mark(kUntimed);
}

void CudaStream::submit() {
  if (held_.empty()) {
    return;
  }
  const Sequence sequence = std::exchange(held_, {});
  HeldKernel& first = *sequence.front();
  if (sequence.size() > 1 && std::ranges::equal(sequence, first.sequence, {}, &HeldKernel::stamp)) {
    if (!first.graph) {
      first.graph = recorded(sequence);
    }
    context_->call("launching a graph", api_.cuGraphLaunch, first.graph.get(), stream_.get());
    ++launches_;
    return;
  }
  first.graph.reset();
  first.sequence.clear();
  for (const auto& kernel : sequence) {
    first.sequence.push_back(kernel->stamp);
    kernel->launch();
  }
}

void CudaStream::await(const Owned& event) {
  context_->call("running on the device", api_.cuEventSynchronize, event.get());
}

void CudaStream::finish() {
  submit();
  context_->call("running on the device", api_.cuStreamSynchronize, stream_.get());
}

Owned CudaStream::recorded(const Sequence& sequence) const {
  constexpr std::string_view kAction = "recording a graph";
  const Owned graph =
      context_->make(kAction, api_.cuGraphDestroy, Release::kAtOnce, api_.cuGraphCreate, 0);
  void* previous = nullptr;
  for (const auto& kernel : sequence) {
    const CudaApi::Edge& edge = kernel->awaits_previous() ? kProgrammatic : kAfterEnd;
    kernel->for_each_part([&](const CudaApi::KernelNode& part) {
      void* node = nullptr;
      context_->call(kAction, api_.cuGraphAddKernelNode_v2, &node, graph.get(), nullptr, 0, &part);
      if (previous != nullptr) {
        context_->call(kAction, api_.cuGraphAddDependencies_v2, graph.get(), &previous, &node,
                       &edge, 1);
      }
      previous = node;
    });
  }
  return context_->make(kAction, api_.cuGraphExecDestroy, Release::kAtOnce,
                        api_.cuGraphInstantiateWithFlags, graph.get(), 0);
}

// An event behind all that has been enqueued.
Owned CudaStream::mark(unsigned flags) {
  submit();
  Owned event = context_->make("making an event", api_.cuEventDestroy_v2, Release::kAtOnce,
                               api_.cuEventCreate, flags);
  context_->call("making an event", api_.cuEventRecord, event.get(), stream_.get());
  return event;
}

} // namespace tilework::opencl
