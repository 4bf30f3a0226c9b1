// How a K x N matrix of weights lies in memory for one kernel. Nothing else knows its bytes.
//
// Columns are cut into panels of `nr`; the last is only as wide as it must be, in whole vectors of
// `lanes`. A panel is a sequence of blocks, each one vector of columns by `kr` rows, zero-padded at
// the edges. They run across the panel and then down K:
//
//   | k 0..kr, vector 0 | k 0..kr, vector 1 | ... | k kr..2kr, vector 0 | ...
//
// What a block holds is between `pack`, `unpack` and the microkernel: its elements in any order and
// at any width, and any scales that they share.
#pragma once

#include "core/types.h"

namespace tilework {

struct WeightFormat {
  DType type; // The elements are no more exact than this.
  int nr;
  int kr;
  int lanes;
  int block_bytes;
  bool has_column_sums; // Whether the matrices are followed by an int32 sum for each column.

  // Between blocks and `depth` dense rows of `width` values: multiples of kr and of lanes. A finite
  // value stays finite, and one that `type` holds comes back exactly.
  void (*pack)(const float* rows, Index depth, Index width, void* packed);
  void (*unpack)(const void* packed, Index depth, Index width, float* rows);

  TW_SHARED Index bytes(Index depth, Index cols) const {
    return ceil_div(depth, kr) * ceil_div(cols, lanes) * block_bytes;
  }
};

} // namespace tilework
