// Rows too short to fill a vector are turned on their side, so that each has a lane of its own.
#pragma once

#include "kernels/vector_kernels.h"
#include "simd/vec.h"

namespace tilework::TW_ISA {

// Floats in L1: row c has element c of each of the rows that were turned.
class Turned {
public:
  static constexpr Index kMostCols = 2 * kLanes;
  static constexpr Index kMostRows = 4 * kLanes;

  static bool suits(Index cols) { return kLanes > 1 && cols > 0 && cols < kMostCols; }

  // Calls visit(a block, its first row, how many it has) until the rows are done.
  template <class Visit> TW_INLINE static void for_blocks(Index rows, Visit visit) {
    Turned block;
    for (Index row = 0; row < rows; row += kMostRows) {
      visit(block, row, lesser(kMostRows, rows - row));
    }
  }

  void read(const Source& x, Index rows, Index cols) {
    const Source turned{x.data, x.type, x.step, x.row_stride, x.quantization};
    copy(turned, {floats_, DType::float32, kMostRows}, cols, rows);
  }
  void write(const Destination& to, Index rows, Index cols) const {
    copy({floats_, DType::float32, 1, kMostRows}, to, rows, cols);
  }

  Source matrix() const { return {floats_, DType::float32, kMostRows}; }
  float* at(Index row, Index col) { return floats_ + col * kMostRows + row; }

private:
  alignas(kCacheLine) float floats_[kMostCols * kMostRows];
};

} // namespace tilework::TW_ISA
