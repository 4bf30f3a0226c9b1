#pragma once

#include "kernels/gemm/contract.h"
#include "operators/weights.h"

namespace tilework {

// Neighbouring panels of packed B, and the columns of the result that they make.
struct Panels {
  const std::byte* data;
  Index stride_bytes;
  Index col;
  Index cols;
};

// The inner two loops of the GEMM engine: a block of A's rows times one panel of B.
//
// A block of the panel, at most a quarter of L2, stays in cache while the microkernel sweeps down
// the rows. Meanwhile the kernel prefetches the next block, a slice in each tile, so that weights
// stream from memory evenly and behind the arithmetic. Block-quantised weights are widened first, a
// block that fits L1 at a time.
class PanelSweep {
public:
  // K is `segments` x `depth`, and a block has at most `rows` rows.
  PanelSweep(const Cpu& cpu, const GemmKernel& kernel, Index segments, Index depth, Index rows);

  // How many panels `multiply` would like at once.
  Index strip_panels() const;

  // The block of a panel that is read first, or nothing if the weights are packed in each run.
  Ahead start_of(const Weights& weights, Index batch, Index panel) const;

  Index sums_bytes() const; // With room for a widened block.
  Index packed_tile_bytes() const;
  Index packed_rows_bytes() const;

  // Makes the rows in `table` ready for the kernel. If it wants them packed, that uses `packed` and
  // rewrites the table.
  RowTable prepare(const void** table, Index stride, Index rows, std::byte* packed) const;
  // The same for rows that are packed already.
  RowTable point_at_packed(const void** table, Index stride, Index rows,
                           const std::byte* packed) const;

  // `next` is the first of the panels that this thread is likely to want afterwards. With `zeros`,
  // a tile skips each segment in which all its rows point there.
  void multiply(const RowTable& a, Range rows, const Panels& panels, Ahead next,
                const Epilogue& epilogue, std::byte* sums, const void* zeros = nullptr) const;

private:
  bool widens() const { return kernel_->widening.widen != nullptr; }
  Index widened_at() const;
  void multiply_panel(const RowTable& a, Range rows, const Panels& panel, Ahead next,
                      const Epilogue& epilogue, std::byte* sums, const void* zeros) const;

  const GemmKernel* kernel_;
  Index segments_;
  Index depth_;
  Index rows_;
  Index block_depth_;
};

} // namespace tilework
