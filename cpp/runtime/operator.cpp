#include "runtime/operator.h"

#include "core/check.h"
#include "runtime/cpu_features.h"

namespace tilework {

Cpu::Cpu(const Isa& isa, int threads)
    : kernels(isa.vector), threads(threads), l2_bytes(cpu_features().l2_bytes) {
  require(isa.supported, "this CPU runs the ISA");
  require(threads >= 1 && threads <= kMaxThreads, "threads are between 1 and MAX_THREADS");
}

void Footprint::writes(const View& view) {
  require(view.elements != 0, "an operator's output is not empty");
  accesses.push_back({view.slot, view.end_bytes, true});
}

} // namespace tilework
