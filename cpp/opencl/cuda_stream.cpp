#include "opencl/cuda_stream.h"

#include <algorithm>
#include <utility>

namespace tilework::opencl {
namespace {

using Release = CudaContext::Release;
using Axes = std::array<unsigned, 3>;

constexpr unsigned kTimed = 0; // An event's flags.
constexpr unsigned kUntimed = 2;
constexpr unsigned kMostGroups = 65535; // Along the second and third axes of one launch.
constexpr CudaApi::Edge kAfterEnd{0, 0, 0};
constexpr CudaApi::Edge kProgrammatic{1, 0, 1};
constexpr CudaApi::LaunchAttribute kStartsEarly{6, {1}}; // Programmatic stream serialization.

// Every kernel's last argument. See `backends/opencl/cuda.py`.
struct Environment {
  Axes first_group;
  Axes first_item;
  Axes groups;
};

void* at(const Slot& slot, Size offset) { return static_cast<std::byte*>(slot.buffer()) + offset; }

} // namespace

class CudaStream::CudaKernel final : public Kernel {
public:
  CudaKernel(CudaStream& stream, KernelCall call)
      : Kernel(stream), stream_(stream), action_("launching " + call.name), call_(std::move(call)),
        function_(*std::get<std::shared_ptr<CudaFunction>>(call_.program)) {
    for (Size axis = 0; axis < call_.items.size(); ++axis) {
      group_.at(axis) = call_.group[axis];
      groups_.at(axis) = call_.items[axis] / call_.group[axis];
    }
  }

  double time() override {
    function_.loaded(); // The wait for it does not count.
    const Owned begin = stream_.mark(kTimed, stream_.stream_.get());
    launch();
    const Owned end = stream_.mark(kTimed, stream_.stream_.get());
    stream_.await(end);
    float milliseconds = 0;
    stream_.context_->call("reading a kernel's time", stream_.api_.cuEventElapsedTime,
                           &milliseconds, begin.get(), end.get());
    return milliseconds * 1e-3;
  }

  // There are several if it has more work-groups than one launch can.
  template <class Visit> void for_each_part(Visit visit) {
    const CudaFunction::Loaded& function = function_.loaded();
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
        visit({function.handle, part, group_, function.shared_bytes, arguments.data()});
      }
    }
  }

  bool awaits_previous() const { return function_.loaded().awaits_previous; }

  void launch_on(void* stream, bool starts_early) {
    for_each_part([&](const CudaApi::KernelNode& part) {
      const CudaApi::LaunchConfig config{part.groups, group_,        part.shared_bytes,
                                         stream,      &kStartsEarly, starts_early ? 1U : 0U};
      stream_.context_->call(action_, stream_.api_.cuLaunchKernelEx, &config, part.function,
                             part.arguments, nullptr);
    });
  }

private:
  void assign(Size index, std::span<const std::byte> argument) override {
    call_.arguments[index].assign(reinterpret_cast<const char*>(argument.data()), argument.size());
  }

  void launch() override { launch_on(stream_.stream_.get(), false); }

  CudaStream& stream_;
  std::string action_;
  KernelCall call_;
  const CudaFunction& function_;
  Axes group_{1, 1, 1};
  Axes groups_{1, 1, 1};
};

CudaStream::CudaStream(std::shared_ptr<const CudaContext> context, bool is_guest)
    : Stream(true), context_(std::move(context)), api_(context_->api),
      release_(is_guest ? Release::kWhenAllAreIdle : Release::kWhenIdle),
      stream_(context_->new_stream()), early_writes_(context_->new_stream()) {}

// Buffers that are released later cannot wait for it.
CudaStream::~CudaStream() { context_->await_streams(); }

void CudaStream::start_on(void* stream, Kernel& kernel) {
  auto& own = static_cast<CudaKernel&>(kernel);
  own.launch_on(stream, own.awaits_previous());
}

Owned CudaStream::allocate(Size bytes, const void* contents) {
  Owned buffer = context_->allocate(bytes, release_);
  if (contents != nullptr) {
    context_->copy(buffer.get(), contents, bytes);
  }
  return buffer;
}

Owned CudaStream::allocate_pinned(Size bytes) {
  return context_->make("allocating pinned memory", api_.cuMemFreeHost, Release::kWhenIdle,
                        api_.cuMemAllocHost_v2, bytes);
}

std::shared_ptr<Kernel> CudaStream::kernel(KernelCall call) {
  return std::make_shared<CudaKernel>(*this, std::move(call));
}

Owned CudaStream::write(std::span<const std::byte> from, const Slot& to, Size offset) {
  return copy(at(to, offset), from.data(), from.size(), stream_.get());
}

Owned CudaStream::read(const Slot& from, Size offset, std::span<std::byte> to) {
  return copy(to.data(), at(from, offset), to.size(), stream_.get());
}

Owned CudaStream::write_early(std::span<const std::byte> from, const Slot& to, Size offset) {
  Owned end = copy(at(to, offset), from.data(), from.size(), early_writes_.get());
  context_->call("starting a copy", api_.cuStreamWaitEvent, stream_.get(), end.get(), 0);
  return end;
}

void CudaStream::await(const Owned& event) {
  context_->call("running on the device", api_.cuEventSynchronize, event.get());
}

void CudaStream::finish() {
  submit();
  context_->call("running on the device", api_.cuStreamSynchronize, stream_.get());
}

Owned CudaStream::recorded(const Sequence& sequence) {
  constexpr std::string_view kAction = "recording a graph";
  const Owned graph =
      context_->make(kAction, api_.cuGraphDestroy, Release::kAtOnce, api_.cuGraphCreate, 0);
  void* previous = nullptr;
  for (const auto& held : sequence) {
    auto& kernel = static_cast<CudaKernel&>(*held);
    const CudaApi::Edge& edge = kernel.awaits_previous() ? kProgrammatic : kAfterEnd;
    kernel.for_each_part([&](const CudaApi::KernelNode& part) {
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

bool CudaStream::replay(const Owned& recording) {
  context_->call("launching a graph", api_.cuGraphLaunch, recording.get(), stream_.get());
  return true;
}

Owned CudaStream::copy(void* to, const void* from, Size bytes, void* stream) {
  submit();
  context_->call("starting a copy", api_.cuMemcpyAsync, to, from, bytes, stream);
  return mark(kUntimed, stream);
}

// An event behind all that has been enqueued.
Owned CudaStream::mark(unsigned flags, void* stream) {
  submit();
  Owned event = context_->make("making an event", api_.cuEventDestroy_v2, Release::kAtOnce,
                               api_.cuEventCreate, flags);
  context_->call("making an event", api_.cuEventRecord, event.get(), stream);
  return event;
}

} // namespace tilework::opencl
