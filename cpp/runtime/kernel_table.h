// The one table of kernels. Dispatch, tests and benchmarks all read it.
#pragma once

#include <span>

#include "kernels/gemm/contract.h"

namespace tilework {

struct Isa {
  const char* name;
  bool supported; // By this CPU.
  const VectorKernels* vector;
  const GemmKernels* gemm; // Only those that it adds to, or improves on, the ISAs before it.
};

// The ISAs built for this architecture, from the plainest up.
std::span<const Isa> kernel_table();

} // namespace tilework
