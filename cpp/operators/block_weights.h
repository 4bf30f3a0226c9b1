// Between block-quantised weights and plain arrays, by ranges of columns.
#pragma once

#include "operators/weights.h"

namespace tilework {

// A dense matrix with a row for each column of the weights. Null if the scheme has no such part.
struct BlockPart {
  std::byte* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index element_bytes = 0;
};

struct BlockArrays {
  BlockPart codes;         // A byte for each weight.
  BlockPart scales;        // One for each block, or else for each super-block.
  BlockPart offsets;       // As many zero points or minimums.
  BlockPart scale_factors; // Under super-blocks, an int8 for each block.
  BlockPart offset_factors;
};

// For the columns from `first` on. Weights are written before any operator uses them.
void write_blocks(const Weights& weights, Index first, const BlockArrays& from);
void read_blocks(const Weights& weights, Index first, const BlockArrays& to);

} // namespace tilework
