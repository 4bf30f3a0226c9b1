// The operators of a plan that go to a device: kernel launches, and copies at its borders.
#pragma once

#include <optional>
#include <tuple>
#include <variant>

#include "opencl/index_faults.h"
#include "opencl/staging.h"
#include "runtime/operator.h"

namespace tilework::opencl {

// Owns a kernel object whose arguments are set once, so that a run only enqueues it.
class Launch final : public Operator {
public:
  // A value's bytes, a place among them, and the host's memory that each run copies there.
  using Patched = std::tuple<std::string, Size, View>;
  using Argument = std::variant<SlotPtr, std::string, Patched>; // A buffer, or a value.

  // `arguments` take the place of the call's own.
  Launch(StreamPtr stream, KernelCall call, const std::vector<Argument>& arguments);

  void run(const Memory& memory) const override { kernel_for(memory).enqueue(); }
  double time(const Memory& memory) const override { return kernel_for(memory).time(); }
  std::mutex* mutex() const override { return &stream_->mutex; }

  // With the arguments brought up to date.
  Kernel& kernel_for(const Memory& memory) const;
  // The same outside a plan, where those bytes are the host's one slot.
  Kernel& kernel_with(std::span<const std::byte> host) const;

private:
  struct Binding {
    Size index;
    SlotPtr slot;
    std::uint64_t version;
  };

  StreamPtr stream_;
  std::shared_ptr<Kernel> kernel_;
  // The stream's mutex guards both.
  mutable std::vector<Binding> bindings_;
  mutable std::vector<std::pair<Size, Patched>> patched_;
};

// Copies a dense tensor. It returns when the host's side is done, which CPU steps rely on.
class Transfer final : public Operator {
public:
  // Without `upload`, it downloads.
  Transfer(std::shared_ptr<Staging> staging, std::shared_ptr<IndexFaults> faults, View host,
           SlotPtr slot, Size offset_bytes, std::optional<Staging::Upload> upload);

  void run(const Memory& memory) const override;
  double time(const Memory& memory) const override;
  std::mutex* mutex() const override { return &staging_->stream().mutex; }

private:
  std::shared_ptr<Staging> staging_;
  std::shared_ptr<IndexFaults> faults_;
  View host_;
  SlotPtr slot_;
  Size offset_bytes_;
  std::optional<Staging::Upload> upload_;
};

// The same for a tensor of another library's on the GPU, whose slot on the host holds only its
// address. It merely starts the copy.
class AddressedTransfer final : public Operator {
public:
  AddressedTransfer(StreamPtr stream, const View& tensor, SlotPtr slot, Size offset_bytes,
                    bool to_device);

  void run(const Memory& memory) const override;
  std::mutex* mutex() const override { return &stream_->mutex; }

private:
  StreamPtr stream_;
  View address_;
  Size skipped_bytes_;
  Size bytes_;
  SlotPtr slot_;
  Size offset_bytes_;
  bool to_device_;
};

// A launch that may find an index out of range. It is one operator, so that no run can stop between
// the launch and its being watched.
class WatchedLaunch final : public Operator {
public:
  WatchedLaunch(std::shared_ptr<Launch> launch, std::shared_ptr<IndexFaults> faults, int finder,
                std::string label)
      : launch_(std::move(launch)), faults_(std::move(faults)), finder_(finder),
        label_(std::move(label)) {
    footprint_ = launch_->footprint();
  }

  void run(const Memory& memory) const override { watched().run(memory); }
  double time(const Memory& memory) const override { return watched().time(memory); }
  std::mutex* mutex() const override { return launch_->mutex(); }

private:
  const Launch& watched() const {
    faults_->watch(finder_, label_);
    return *launch_;
  }

  std::shared_ptr<Launch> launch_;
  std::shared_ptr<IndexFaults> faults_;
  int finder_;
  std::string label_;
};

// A plan opens by forgetting the faults of a run that ended early, and closes by checking for any
// that no download has.
class FaultBoundary final : public Operator {
public:
  FaultBoundary(std::shared_ptr<IndexFaults> faults, bool closes)
      : faults_(std::move(faults)), closes_(closes) {}

  void run(const Memory& /*memory*/) const override {
    closes_ ? faults_->check(faults_->fetch()) : faults_->forget();
  }
  std::mutex* mutex() const override { return &faults_->stream().mutex; }

private:
  std::shared_ptr<IndexFaults> faults_;
  bool closes_;
};

} // namespace tilework::opencl
