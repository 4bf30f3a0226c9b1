#pragma once

#include "kernels/formula_contract.h"
#include "kernels/row_winograd_contract.h"

namespace tilework {

struct SignalKernels {
  const RowWinogradKernel* row_winograd; // kRowWinogradKernels of them.
  void (*formula)(const FormulaBlock& block);
};

// Those of the same ISA.
SignalKernels signal_kernels(const VectorKernels* kernels);

} // namespace tilework
