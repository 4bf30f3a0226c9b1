// Element-wise kernels: they fill a block in L1 and hand it to the epilogue.
#include "kernels/arithmetic.h"
#include "kernels/epilogue.h"
#include "kernels/rows.h"
#include "kernels/vector_kernels.h"

namespace tilework::TW_ISA {
namespace {

constexpr Index kBlockVectors = 1024 / kLanes;

struct Block {
  Vec* values;
  Index vectors; // In each row.
  Index row;
  Index col;
  Index rows;
  Index cols;

  // Replaces each value by combine(value, x).
  template <class Combine> TW_INLINE void absorb(const Source& matrix, Combine combine) const {
    read_vectors(offset(matrix, row, col), rows, cols, [&](Index r, Index v, Vec x) {
      values[r * vectors + v] = combine(values[r * vectors + v], x);
    });
  }
};

template <class Update>
TW_INLINE void for_each_block(const Source& first, const Epilogue& epilogue, Index rows, Index cols,
                              Update update) {
  Vec values[kBlockVectors];
  const Index block_cols = lesser(cols, kBlockVectors * kLanes);
  const Index block_rows = kBlockVectors / ceil_div(block_cols, kLanes);
  for (Index row = 0; row < rows; row += block_rows) {
    for (Index col = 0; col < cols; col += block_cols) {
      const Index width = lesser(block_cols, cols - col);
      const Block block{values, ceil_div(width, kLanes),        row,
                        col,    lesser(block_rows, rows - row), width};
      read_vectors(offset(first, row, col), block.rows, width,
                   [&](Index r, Index v, Vec x) { values[r * block.vectors + v] = x; });
      update(block);
      finish_spilled(values, block.vectors, block.rows, width, epilogue, row, col);
    }
  }
}

} // namespace

void unary(const Source& x, const Epilogue& epilogue, Index rows, Index cols) {
  for_each_block(x, epilogue, rows, cols, [](const Block&) {});
}

void binary(BinaryKind kind, const Source& a, const Source& b, const Epilogue& epilogue, Index rows,
            Index cols) {
  for_each_block(a, epilogue, rows, cols, [&](const Block& block) {
    with_arithmetic(kind, [&](auto combine) TW_INLINE_LAMBDA { block.absorb(b, combine); });
  });
}

} // namespace tilework::TW_ISA
