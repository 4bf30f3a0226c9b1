#pragma once

#include "operators/panel_sweep.h"
#include "operators/weights.h"

namespace tilework {

// Rows of a matrix, as windows of one tap.
inline Windows plain_rows(const View& a, Index rows, Index stride) {
  return {{nullptr, a.type, stride}, a.extent(-1), {}, {.input = rows, .output = rows}};
}

// How the driver reads such windows: whether it copies them, and what share of the taps it takes.
bool needs_gathering(const GemmKernel& kernel, const Windows& windows);
double share_multiplied(const GemmKernel& kernel, const Windows& windows);

// The outer loops of the GEMM engine, under fully connected layers, matmul and convolution.
//
// Row p of A is the window of output pixel p. A task is a block of rows times one panel of B, and
// a thread keeps its block ready while it walks across the panels. Rows are read where they lie,
// through a table of pointers, unless they need converting or their taps are too short to be worth
// a pointer each: then the block, and never more than the block, is gathered into scratch.
// Rows that a kernel rounds to 8 bits are rounded once for all threads if they have few blocks.
class GemmDriver {
public:
  struct Batch {
    const void* a;
    Index weights; // Which of the weights' matrices.
    Epilogue epilogue;
  };

  // A task: rows that are ready, and the panels that they meet.
  struct Strip {
    RowTable a;
    Range rows;
    Panels panels;
    Ahead next; // The panels that this thread is likely to want afterwards.
    const Epilogue* epilogue;
    std::byte* scratch;
  };

  GemmDriver(const Cpu& cpu, const GemmKernel& kernel, const Windows& windows, Index rows,
             Index batches, WeightsPtr weights, Footprint& footprint);

  // The zero point is that of A, for an integer kernel.
  void run(const Memory& memory, int zero_point, FunctionRef<Batch(Index)> batch_at) const;

  // The parts of `run`, for an operator that does more in a task. It covers the first columns.
  void for_each_strip(const Memory& memory, int zero_point, Index cols,
                      FunctionRef<Batch(Index)> batch_at,
                      FunctionRef<void(const Strip&)> visit) const;
  void multiply(const Strip& strip) const;
  Index most_strip_sums() const { return block_rows_ * sweep_.strip_panels() * kernel_->b.nr; }

private:
  bool weights_stay() const; // In L2, from one block to the next.
  const std::byte* fresh_input(const void* a, Index row) const;
  Index choose_row_blocks() const;
  int zero_point_in_rows(int zero_point) const;
  RowTable prepare_rows(const void* a, int zero_point, Range rows, std::byte* scratch,
                        std::byte* packed) const;
  std::byte* shared_rows(const Memory& memory, Index block) const;
  void round_shared_rows(const Memory& memory, FunctionRef<Batch(Index)> batch_at) const;
  void point_at_windows(const Windows& windows, Range rows, const void* zeros,
                        const void** table) const;

  Cpu cpu_;
  const GemmKernel* kernel_;
  Windows windows_;
  WeightsPtr weights_;
  Index rows_;
  Index batches_;
  bool gathers_;
  bool skips_padding_;
  Index padded_depth_;
  int threads_;
  Index row_blocks_;
  Index block_rows_;
  PanelSweep sweep_;
  std::optional<Index> shared_at_; // In the workspace.
  Index table_at_ = 0;             // Offsets in a thread's scratch.
  Index rows_at_ = 0;              // Gathered rows, or the zeros that stand for padding.
  Index packed_at_ = 0;
  Index sums_at_ = 0;
};

} // namespace tilework
