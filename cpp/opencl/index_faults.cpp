#include "opencl/index_faults.h"

#include <algorithm>

#include "core/check.h"

namespace tilework::opencl {

IndexFaults::IndexFaults(StreamPtr stream)
    : stream_(std::move(stream)), pinned_(stream_->allocate_pinned(sizeof(Fault))) {
  slot_->bind(stream_->allocate(sizeof kNone, &kNone));
}

Owned IndexFaults::fetch() {
  if (watched_.empty()) {
    return nullptr;
  }
  return stream_->read(*slot_, 0, std::as_writable_bytes(std::span(found(), 1)));
}

void IndexFaults::check(const Owned& fetched) {
  if (!fetched) {
    return;
  }
  stream_->await(fetched);
  if (const Fault fault = *found(); fault.extent_plus_one != 0) {
    const auto finder =
        std::ranges::find(watched_, fault.finder, &std::pair<int, std::string>::first);
    require(finder != watched_.end(), "a kernel that finds faults is watched");
    throw index_error(finder->second, fault.extent_plus_one - 1);
  }
  watched_.clear();
}

void IndexFaults::forget() {
  if (!watched_.empty()) {
    stream_->await(stream_->write(std::as_bytes(std::span(&kNone, 1)), *slot_, 0));
    watched_.clear();
  }
}

} // namespace tilework::opencl
