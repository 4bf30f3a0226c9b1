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

enum class BlockOffset : std::uint8_t {
  none,       // weight = scale * (code - 2^(bits - 1))
  zero_point, // weight = scale * (code - zero point)
  minimum,    // weight = scale * code - minimum
};

// Weights as unsigned codes, of which each `block` along K share a scale and perhaps an offset.
// Under a super-block those two are 8-bit factors of the super-block's own.
struct BlockScheme {
  int bits = 0; // None for plain elements.
  int block = 0;
  DType scale_type = DType::float32; // And that of a minimum.
  BlockOffset offset = BlockOffset::none;
  int super_block = 0;
};

struct WeightFormat {
  DType type; // The elements are no more exact than this.
  int nr;
  int kr;
  int lanes;
  int block_bytes;
  bool has_column_sums; // Whether the matrices are followed by an int32 sum for each column.

  // Between blocks and `depth` dense rows of `width` values: multiples of kr and of lanes. A finite
  // value stays finite, and one that `type` holds comes back exactly. Codes are not made from
  // floats, so a format with a scheme has no `pack`.
  void (*pack)(const float* rows, Index depth, Index width, void* packed);
  void (*unpack)(const WeightFormat& format, const void* packed, Index depth, Index width,
                 float* rows);

  BlockScheme scheme = {};

  TW_SHARED Index bytes(Index depth, Index cols) const {
    return ceil_div(depth, kr) * ceil_div(cols, lanes) * block_bytes;
  }
};

} // namespace tilework
