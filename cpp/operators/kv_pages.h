// Keys and values as the GEMM engine reads them, in pages of kPageKeys positions:
//
//   | page 0, head 0: K^T, V | page 0, head 1: K^T, V | ... | page 1, head 0: K^T, V | ...
//
// So a cache grows at its end, and a page is one run of memory.
#pragma once

#include "kernels/attention_contract.h"
#include "operators/panel_sweep.h"

namespace tilework {

// A matrix in a kernel's format, of which a part is written or multiplied at a time.
class PackedMatrix {
public:
  PackedMatrix(const WeightFormat& format, std::byte* data, Index depth, Index cols)
      : format_(&format), data_(data), depth_(depth), cols_(cols) {}

  std::byte* data() const { return data_; }

  // Keeps what lies above and to the left, and zeroes the rest of the last KR rows. Finite values
  // stay finite. `largest`, unless null, is raised to the bits of the largest magnitude.
  void write(const VectorKernels& kernels, const Source& from, Range depth, Range cols,
             std::uint32_t* largest) const;

  // A times the rows from `first_row` on, a multiple of KR. Makes at least these columns.
  void multiply(const PanelSweep& sweep, const RowTable& a, Index rows, Index first_row, Range cols,
                const std::byte* next, const Epilogue& epilogue, std::byte* sums) const;

private:
  Index width(Index panel_col) const {
    return lesser(format_->nr, round_up(cols_ - panel_col, format_->lanes));
  }
  std::byte* at(Index row, Index panel_col) const {
    return data_ + format_->bytes(depth_, panel_col) + format_->bytes(row, width(panel_col));
  }

  const WeightFormat* format_;
  std::byte* data_;
  Index depth_;
  Index cols_;
};

struct KvPage {
  PackedMatrix keys; // Features x positions.
  PackedMatrix values;
};

struct KvPages {
  // Pages that are as small as they can be.
  static KvPages tight(const WeightFormat& format, Index heads, Index capacity, Index key_features,
                       Index value_features);
  // Those of a cache of this shape: (capacity, heads..., bytes for each position).
  static KvPages of_cache(const WeightFormat& format, const Dims& shape, Index key_features,
                          Index value_features);

  Index pages() const { return ceil_div(capacity, kPageKeys); }
  Index bytes() const;
  KvPage page(std::byte* memory, Index head, Index number) const;

  const WeightFormat* format;
  Index heads;
  Index capacity;
  Index key_features;
  Index value_features;
  Index page_bytes;
};

} // namespace tilework
