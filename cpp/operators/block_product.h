// Products on a block of rows at a time, for operators that use the results while they are in
// cache.
#pragma once

#include <algorithm>
#include <cstring>

#include "core/check.h"
#include "operators/panel_sweep.h"
#include "operators/weights.h"

namespace tilework {

// For `matrices` of `rows` x `cols` results.
inline Index choose_block_rows(const Cpu& cpu, const GemmKernel& kernel, Index rows, Index cols,
                               Index matrices) {
  constexpr Index kMostTiles = 8;
  constexpr Index kTasksPerThread = 4;
  const Index fitting = cpu.l2_bytes / 4 / (greater(cols, 1) * Index{sizeof(float)}) / kernel.mr;
  const Index tallest = std::clamp<Index>(fitting, 1, kMostTiles) * kernel.mr;
  const Index blocks =
      greater(ceil_div(rows, tallest), ceil_div((cpu.threads - 1) * kTasksPerThread, matrices));
  return round_up(ceil_div(rows, blocks), kernel.mr);
}

// Rows of A in the thread's scratch, times one packed matrix.
class BlockProduct {
public:
  BlockProduct(const Cpu& cpu, const GemmKernel& kernel, WeightsPtr weights, Index rows,
               Footprint& footprint)
      : kernels_(cpu.kernels), weights_(std::move(weights)), type_(kernel.a_type), rows_(rows),
        depth_(round_up(weights_->depth(), kernel.b.kr)), stride_(staggered(depth_, type_)),
        sweep_(cpu, kernel, 1, depth_, rows), weights_at_(weights_->declare(footprint)),
        a_at_(footprint.scratch.add(checked_product(rows, stride_, size_of(type_)))),
        table_at_(footprint.scratch.add(rows * Index{sizeof(void*)})),
        packed_at_(footprint.scratch.add(sweep_.packed_rows_bytes())),
        sums_at_(footprint.scratch.add(sweep_.sums_bytes())) {
    require(&weights_->format() == &kernel.b, "the weights are packed for this kernel");
  }

  const Weights& weights() const { return *weights_; }
  const std::byte* prepare(const Memory& memory) const {
    return weights_->prepare(memory, weights_at_);
  }
  Destination a(std::byte* scratch) const { return {scratch + a_at_, type_, stride_}; }

  // Zeroes a row of A from this column on.
  void end_row(std::byte* scratch, Index row, Index col) const {
    std::memset(offset(a(scratch), row, col).data, 0, (depth_ - col) * size_of(type_));
  }

  void load(std::byte* scratch, const Source& from, Index rows) const {
    if (weights_->depth() > 0) {
      kernels_->copy(from, a(scratch), rows, weights_->depth());
    }
    for (Index r = 0; r < rows; ++r) {
      end_row(scratch, r, weights_->depth());
    }
  }

  // Makes at least these columns.
  void multiply(std::byte* scratch, Index rows, const std::byte* packed, Index matrix, Range cols,
                const Epilogue& epilogue) const {
    auto* table = reinterpret_cast<const void**>(scratch + table_at_);
    for (Index r = 0; r < rows; ++r) {
      table[r] = offset(a(scratch), r, 0).data;
    }
    const Index nr = weights_->format().nr;
    const Index first = cols.begin / nr;
    const Panels panels{packed + weights_->panel_offset(matrix, first),
                        weights_->panel_offset(0, 1), first * nr,
                        lesser(round_up(cols.end, nr), weights_->cols()) - first * nr};
    sweep_.multiply(sweep_.prepare(table, rows_, rows, scratch + packed_at_), {0, rows}, panels,
                    {panels.data}, epilogue, scratch + sums_at_);
  }

private:
  const VectorKernels* kernels_;
  WeightsPtr weights_;
  DType type_;
  Index rows_;
  Index depth_;
  Index stride_;
  PanelSweep sweep_;
  Index weights_at_;
  Index a_at_;
  Index table_at_;
  Index packed_at_;
  Index sums_at_;
};

} // namespace tilework
