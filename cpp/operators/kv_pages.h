// Keys and values as the GEMM engine reads them, in pages of kPageKeys positions:
//
//   | page 0, head 0: K^T, V | page 0, head 1: K^T, V | ... | page 1, head 0: K^T, V | ...
//
// So a cache grows at its end, and a page is one run of memory.
#pragma once

#include "kernels/attention_contract.h"
#include "operators/panel_sweep.h"

namespace tilework {

inline void prefetch_bytes(const void* first, Index count) {
  for (Index at = 0; at < count; at += kCacheLine) {
    __builtin_prefetch(static_cast<const std::byte*>(first) + at, 0, 2);
  }
}

// A matrix in a kernel's format, of which a part is written or multiplied at a time.
class PackedMatrix {
public:
  PackedMatrix(const GemmKernel& kernel, std::byte* data, Index depth, Index cols)
      : kernel_(&kernel), data_(data), depth_(depth), cols_(cols) {}

  std::byte* data() const { return data_; }

  // Keeps what lies above and to the left, and zeroes the rest of the last KR rows. Finite values
  // stay finite. `largest`, unless null, is raised to the bits of the largest magnitude.
  void write(const VectorKernels& kernels, const Source& from, Range depth, Range cols,
             std::uint32_t* largest) const;
  void prefetch(Range depth, Range cols) const;

  // A times the rows from `first_row` on, a multiple of KR. Makes at least these columns.
  // `next` is what the thread is likely to read afterwards.
  void multiply(const PanelSweep& sweep, const RowTable& a, Index rows, Index first_row, Range cols,
                const std::byte* next, const Epilogue& epilogue, std::byte* sums) const;

private:
  void stream(const RowTable& a, Index rows, Index first_row, Range cols, const std::byte* next,
              const Epilogue& epilogue) const;

  Index width(Index panel_col) const {
    return lesser(kernel_->b.nr, round_up(cols_ - panel_col, kernel_->b.lanes));
  }
  std::byte* at(Index row, Index panel_col) const {
    return data_ + kernel_->b.bytes(depth_, panel_col) + kernel_->b.bytes(row, width(panel_col));
  }

  const GemmKernel* kernel_;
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
  static KvPages tight(const GemmKernel& kernel, Index heads, Index capacity, Index key_features,
                       Index value_features);
  // Those of a cache of this shape: (capacity, heads..., bytes for each position).
  static KvPages of_cache(const GemmKernel& kernel, const Dims& shape, Index key_features,
                          Index value_features);

  Index pages() const { return ceil_div(capacity, kPageKeys); }
  Index bytes() const;
  KvPage page(std::byte* memory, Index head, Index number) const;

  const GemmKernel* kernel;
  Index heads;
  Index capacity;
  Index key_features;
  Index value_features;
  Index page_bytes;
};

} // namespace tilework
