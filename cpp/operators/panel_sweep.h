#pragma once

#include "kernels/gemm/contract.h"
#include "runtime/operator.h"

namespace tilework {

// One panel of packed B, and the columns of the result that it makes.
struct Panel {
  const std::byte* data;
  Index col;
  Index cols;
};

// The inner two loops of the GEMM engine: a block of A's rows times one panel of B.
//
// A block of the panel, at most a quarter of L2, stays in cache while the microkernel sweeps down
// the rows. Meanwhile the kernel prefetches the next block, a slice in each tile, so that weights
// stream from memory evenly and behind the arithmetic.
class PanelSweep {
public:
  // K is `segments` x `depth`, and a block has at most `rows` rows.
  PanelSweep(const Cpu& cpu, const GemmKernel& kernel, Index segments, Index depth, Index rows);

  Index sums_bytes() const;
  Index packed_rows_bytes() const;

  // Makes the rows in `table` ready for the kernel. If it wants them packed, that uses `packed` and
  // rewrites the table.
  RowTable prepare(const void** table, Index stride, Index rows, std::byte* packed) const;

  // `next` is the panel that this thread is likely to want afterwards.
  void multiply(const RowTable& a, Range rows, const Panel& panel, const std::byte* next,
                const Epilogue& epilogue, std::byte* sums) const;

private:
  const GemmKernel* kernel_;
  Index segments_;
  Index depth_;
  Index rows_;
  Index block_depth_;
};

} // namespace tilework
