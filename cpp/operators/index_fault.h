#pragma once

#include <atomic>

#include "core/check.h"

namespace tilework {

// The first index out of range that any of an operator's threads meets.
class IndexFault {
public:
  void record(Index index, Index extent) {
    if (!found_.exchange(true)) {
      index_ = index;
      extent_ = extent;
    }
  }

  // For when the threads have finished.
  void rethrow(const std::string& label) const {
    if (found_) {
      throw index_error(label, index_, extent_);
    }
  }

private:
  std::atomic<bool> found_ = false;
  Index index_ = 0;
  Index extent_ = 0;
};

} // namespace tilework
