#include "runtime/operator.h"

#include <chrono>

#include "core/check.h"
#include "runtime/topology.h"

namespace tilework {

Cpu::Cpu(const Isa& isa, int threads)
    : kernels(isa.vector), threads(threads), l2_bytes(topology().l2_bytes) {
  require(isa.supported, "this CPU runs the ISA");
  require(threads >= 1 && threads <= kMaxThreads, "threads are between 1 and MAX_THREADS");
  for (const Isa& each : kernel_table()) {
    const bool is_extended =
        &each <= &isa && each.vector->direct_float32.lanes == kernels->direct_float32.lanes;
    if (is_extended && each.supported && each.gemm->convolutions != nullptr) {
      on_bytes = each.gemm->convolutions;
    }
  }
}

void Footprint::reads(const View& view, bool any_type) {
  require(any_type || takes_any_type || is_vector_float(view.type),
          "the operator has a kernel for the type");
  accesses.push_back({view.slot, view.end_bytes, false});
}

void Footprint::writes(const View& view, bool any_type) {
  require(view.elements != 0, "an operator's output is not empty");
  reads(view, any_type);
  accesses.back().writes = true;
}

void Footprint::starts_on(int threads, Index tasks, FunctionRef<Ahead(Index)> weights_of) {
  const Index sharers = lesser(threads, tasks);
  for (Index thread = 0; thread < sharers; ++thread) {
    if (const Ahead weights = weights_of(share(tasks, sharers, thread).begin); weights.bytes > 0) {
      first_weights.push_back(weights);
    }
  }
}

double Operator::time(const Memory& memory) const {
  const auto start = std::chrono::steady_clock::now();
  run(memory);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

} // namespace tilework
