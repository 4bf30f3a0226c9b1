#include "runtime/topology.h"

#include <algorithm>
#include <span>

#include <cpuinfo.h>

namespace tilework {
namespace {

Topology detect() {
  Topology found;
  if (!cpuinfo_initialize() || cpuinfo_get_processors_count() == 0) {
    return found;
  }
  // They come from the fastest kind to the slowest.
  const std::span processors(cpuinfo_get_processors(), cpuinfo_get_processors_count());
  const cpuinfo_core& fastest = *processors.front().core;
  const cpuinfo_uarch slowest = processors.back().core->uarch;
  for (const cpuinfo_processor& processor : processors) {
#ifdef __linux__
    const int id = processor.linux_id;
#else
    const auto id = static_cast<int>(found.processors.size());
#endif
    found.processors.push_back({id, static_cast<int>(processor.core - cpuinfo_get_cores()),
                                processor.core->uarch == slowest && slowest != fastest.uarch});
  }
  if (const cpuinfo_cache* l2 = processors.front().cache.l2; l2 != nullptr) {
    const Index cores = greater(l2->processor_count / greater(fastest.processor_count, 1), 1);
    found.l2_bytes = std::clamp(l2->size / cores, Index{256} << 10, Index{2} << 20);
  }
  return found;
}

} // namespace

const Topology& topology() {
  static const Topology found = detect();
  return found;
}

} // namespace tilework
