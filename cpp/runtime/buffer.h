#pragma once

#include <memory>

#include "core/types.h"

namespace tilework {

// Owned memory, aligned to a cache line and not initialised. Large buffers are mapped directly,
// so that they get huge pages and go back to the system when freed.
class Buffer {
public:
  explicit Buffer(Index bytes);
  // Memory that is aligned likewise and is never written, and stays as long as `lender` lives.
  Buffer(const std::byte* data, Index bytes, std::shared_ptr<const void> lender);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  std::byte* data() const { return data_; }
  Index size() const { return size_; }

private:
  std::byte* data_ = nullptr;
  Index size_;
  std::shared_ptr<const void> lender_;
};

} // namespace tilework
