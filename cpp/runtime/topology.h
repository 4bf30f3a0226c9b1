// The cores and caches of this CPU.
#pragma once

#include <vector>

#include "core/types.h"

namespace tilework {

struct Processor {
  int id;   // The system's, as in an affinity mask.
  int core; // The same for the hardware threads of one core.
  bool is_efficient;
};

struct Topology {
  std::vector<Processor> processors; // None if the system does not tell.
  Index l2_bytes = Index{512} << 10; // The share of one of the fastest cores.
};

const Topology& topology();

} // namespace tilework
