// An in-order command queue, and the buffers that its commands name.
#pragma once

#include <mutex>

#include "opencl/api.h"

namespace tilework::opencl {

// Runs that share a stream share its arena and its kernels' arguments, so they take turns: each
// holds `mutex` from its first command to its last.
struct Stream {
  Stream(const Api& api, cl_command_queue queue)
      : api(api), queue(queue, api.clReleaseCommandQueue) {
    check(api.clRetainCommandQueue(queue), "retaining a queue");
  }

  const Api api;
  const Reference<cl_command_queue> queue;
  std::mutex mutex;
};

// A place for a buffer, which may be replaced after the commands that name it were made.
class Slot {
public:
  // A null buffer empties it. Callers hold the mutex of any stream that uses the slot.
  void bind(const Api& api, cl_mem buffer) {
    if (buffer != nullptr) {
      check(api.clRetainMemObject(buffer), "retaining a buffer");
    }
    buffer_ = Reference<cl_mem>(buffer, api.clReleaseMemObject);
    ++version_;
  }

  cl_mem buffer() const {
    if (!buffer_) {
      throw Error("a command names an empty slot");
    }
    return buffer_.get();
  }

  // A new buffer may have the handle of a freed one, so handles cannot tell a change.
  std::uint64_t version() const { return version_; }

private:
  Reference<cl_mem> buffer_{nullptr, nullptr};
  std::uint64_t version_ = 1;
};

using StreamPtr = std::shared_ptr<Stream>;
using SlotPtr = std::shared_ptr<Slot>;

} // namespace tilework::opencl
