#pragma once

#include <atomic>

#include "core/check.h"

namespace tilework {

// The axis of an index out of range, which any of an operator's threads may meet.
class IndexFault {
public:
  void record(Index extent) { extent_ = extent; }

  // For when the threads have finished.
  void rethrow(const std::string& label) const {
    if (extent_ >= 0) {
      throw index_error(label, extent_);
    }
  }

private:
  std::atomic<Index> extent_ = -1;
};

} // namespace tilework
