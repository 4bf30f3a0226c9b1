// Indices that kernels find out of range. A run hears of them with its next download, which waits
// for the device anyway, and so before the host can use a wrong result.
#pragma once

#include <utility>

#include "opencl/stream.h"

namespace tilework::opencl {

// Callers hold the stream's mutex.
class IndexFaults {
public:
  explicit IndexFaults(StreamPtr stream);

  // Where kernels leave the first fault. See `common/indices.cl`.
  const SlotPtr& slot() const { return slot_; }
  Stream& stream() const { return *stream_; }

  // A kernel that signs its faults with that number has been enqueued.
  void watch(int finder, const std::string& label) { watched_.emplace_back(finder, label); }
  // Starts to read any fault, and gives the event for `check`, which raises it.
  Owned fetch();
  void check(const Owned& fetched);
  // Drops what has not been checked.
  void forget();

private:
  struct Fault {
    std::int32_t extent_plus_one = 0; // 0 if there is none.
    std::int32_t finder = 0;
  };

  static constexpr Fault kNone{0, 0};

  Fault* found() const { return static_cast<Fault*>(pinned_.get()); }

  StreamPtr stream_;
  SlotPtr slot_ = std::make_shared<Slot>();
  Owned pinned_;
  std::vector<std::pair<int, std::string>> watched_;
};

} // namespace tilework::opencl
