// Copies between the host and a device, through memory that the driver has pinned.
//
// A driver copies ordinary memory through such a buffer too, but on one thread and with no overlap.
// Here the host's threads work on one half while the other crosses the bus.
#pragma once

#include <array>
#include <span>

#include "opencl/stream.h"

namespace tilework::opencl {

// Callers hold the stream's mutex.
class Staging {
public:
  Staging(StreamPtr stream, Size bytes, int threads);

  struct Upload {
    bool narrows;   // Floats arrive as BF16, in half the time.
    bool continues; // The previous upload, so no kernel since then touches what it writes.
  };

  // Returns when `from` has been read, which is before it has arrived.
  void upload(std::span<const std::byte> from, const Slot& to, Size offset, Upload how);
  void download(const Slot& from, Size offset, std::span<std::byte> to);
  void await_all();

  Stream& stream() const { return *stream_; }

private:
  struct Half {
    std::byte* data = nullptr;
    Owned in_flight; // The event of the last copy that named it.
  };

  void await(Half& half) const;

  StreamPtr stream_;
  Owned pinned_;
  Size half_bytes_;
  int threads_;
  std::array<Half, 2> halves_;
  Size turn_ = 0;
};

} // namespace tilework::opencl
