// What the launcher asks of a driver: memory, kernels, and copies, all in order.
//
// A stream that replays holds kernels back until something must follow them, such as a copy. A
// sequence that comes twice in a row, with the same arguments, is recorded, and from then on is one
// launch.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

namespace tilework::opencl {

using Size = std::size_t;

// A driver's handle, with the way to release it.
using Owned = std::unique_ptr<void, std::function<void(void*)>>;

class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

// A place for a buffer, which may be replaced after the commands that name it were made.
class Slot {
public:
  // A null buffer empties it. Callers hold the mutex of any stream that uses the slot.
  void bind(Owned buffer) {
    buffer_ = std::move(buffer);
    ++version_;
  }

  // As a kernel takes it.
  void* buffer() const {
    if (!buffer_) {
      throw Error("a command names an empty slot");
    }
    return buffer_.get();
  }

  // A new buffer may have the handle of a freed one, so handles cannot tell a change.
  std::uint64_t version() const { return version_; }

private:
  Owned buffer_;
  std::uint64_t version_ = 1;
};

using SlotPtr = std::shared_ptr<Slot>;

class CudaFunction;
class Stream;

struct KernelCall {
  std::variant<std::intptr_t, std::shared_ptr<CudaFunction>> program; // The first is OpenCL's.
  std::string name;
  std::vector<Size> items;
  std::vector<Size> group;
  std::vector<std::string> arguments; // Empty where one is set later.
  std::vector<SlotPtr> slots;         // To keep for as long as it may wait to start.
};

// A kernel with its sizes and arguments. Callers hold its stream's mutex.
class Kernel : public std::enable_shared_from_this<Kernel> {
public:
  explicit Kernel(Stream& stream);
  virtual ~Kernel() = default;

  // For the launches that are enqueued from now on.
  void set(Size index, std::span<const std::byte> argument);
  // The stream may hold it back until its next `submit`, or any other command.
  void enqueue();
  // Runs to the end, and gives the seconds by the device's clock.
  virtual double time() = 0;

private:
  friend Stream;

  virtual void assign(Size index, std::span<const std::byte> argument) = 0;
  virtual void launch() = 0;

  Stream& stream_;
  // No other kernel of the stream has it, nor this one with other arguments.
  std::uint64_t stamp_;
  // The stamps of the last sequence that began with it, and any recording of that. So a recording
  // goes with its plan.
  std::vector<std::uint64_t> sequence_;
  Owned recording_;
};

// Runs that share a stream share its arena and its kernels' arguments, so they take turns: each
// holds `mutex` from its first command to its last.
class Stream {
public:
  virtual ~Stream() = default;

  // These need no mutex. `contents` may be null.
  virtual Owned allocate(Size bytes, const void* contents) = 0;
  virtual Owned allocate_pinned(Size bytes) = 0; // The host's memory. The stream must outlive it.
  virtual std::shared_ptr<Kernel> kernel(KernelCall call) = 0;
  bool replays() const { return replays_; }
  std::uint64_t launches() const { return launches_; } // Of enqueued kernels, and of recordings.

  // Each starts a copy, and gives the event of its end. Under CUDA, the span may lie on a GPU.
  virtual Owned write(std::span<const std::byte> from, const Slot& to, Size offset) = 0;
  virtual Owned read(const Slot& from, Size offset, std::span<std::byte> to) = 0;
  // It need not wait for earlier commands, though later ones wait for it. OpenCL's does wait: two
  // of its queues must not use one buffer at once.
  virtual Owned write_early(std::span<const std::byte> from, const Slot& to, Size offset) {
    return write(from, to, offset);
  }

  // Empties the slot. A run that was stopped may have left launches that name its buffer, and
  // recordings may hold on to it.
  void release(Slot& slot);

  virtual void submit() { launch_held(); }
  virtual void await(const Owned& event) = 0;
  virtual void finish() = 0;

  std::mutex mutex;

protected:
  using Sequence = std::vector<std::shared_ptr<Kernel>>;

  explicit Stream(bool replays) : replays_(replays) {}
  void launch_held();

private:
  friend Kernel;

  // Null if the driver will not. It is then not asked again.
  virtual Owned recorded(const Sequence& sequence) = 0;
  // False if the driver cannot just now.
  virtual bool replay(const Owned& recording) = 0;

  bool replay_if_known(const Sequence& sequence);

  std::atomic<bool> replays_;
  Sequence held_;
  std::vector<std::weak_ptr<Kernel>> with_recordings_;
  std::atomic<std::uint64_t> stamps_ = 0;
  std::atomic<std::uint64_t> launches_ = 0;
};

using StreamPtr = std::shared_ptr<Stream>;

} // namespace tilework::opencl
