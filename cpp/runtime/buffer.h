#pragma once

#include "core/types.h"

namespace tilework {

// Owned memory, aligned to a cache line and not initialised. Large buffers are mapped directly,
// so that they get huge pages and go back to the system when freed.
class Buffer {
public:
  explicit Buffer(Index bytes);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  std::byte* data() const { return data_; }
  Index size() const { return size_; }

private:
  std::byte* data_ = nullptr;
  Index size_;
};

} // namespace tilework
