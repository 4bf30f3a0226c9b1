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

// Dense rows of one type of floats need no block, unless they are scaled or activated.
bool takes_one_pass(const Source& a, const Source& b, const Epilogue& epilogue) {
  const auto is_like_a = [&](const Source& x) { return x.type == a.type && x.step == 1; };
  return is_vector_float(a.type) && is_vector_float(epilogue.out.type) && is_like_a(a) &&
         is_like_a(b) && (epilogue.residual.data == nullptr || is_like_a(epilogue.residual)) &&
         epilogue.alpha == 1 && epilogue.scale == nullptr && epilogue.bias == nullptr &&
         epilogue.activation.kind == ActivationKind::clamp && !is_byte(epilogue.rounding.type);
}

template <class From, class To, class Combine>
void combine_in_one_pass(const Source a, const Source b, const Epilogue epilogue, Index rows,
                         Index cols, Combine combine) {
  const Vec beta = splat(epilogue.beta);
  const Vec low = splat(epilogue.activation.b);
  const Vec high = splat(epilogue.activation.a);
  for (Index r = 0; r < rows; ++r) {
    const auto at = [r](const Source& x, Index col, Index count) TW_INLINE_LAMBDA {
      return load(static_cast<const From*>(x.data) + r * x.row_stride + col, count);
    };
    const auto finish = [&](Index col, Index count) TW_INLINE_LAMBDA {
      Vec x = combine(at(a, col, count), at(b, col, count));
      if (epilogue.residual.data != nullptr) {
        x = fma(beta, at(epilogue.residual, col, count), x);
      }
      To* row = static_cast<To*>(epilogue.out.data) + r * epilogue.out.row_stride;
      store(row + col, clamp(x, low, high), count);
    };
    Index col = 0;
    for (; col + kLanes <= cols; col += kLanes) {
      finish(col, kLanes);
    }
    if (col < cols) {
      finish(col, cols - col);
    }
  }
}

} // namespace

void unary(const Source& x, const Epilogue& epilogue, Index rows, Index cols) {
  for_each_block(x, epilogue, rows, cols, [](const Block&) {});
}

void binary(BinaryKind kind, const Source& a, const Source& b, const Epilogue& epilogue, Index rows,
            Index cols) {
  if (takes_one_pass(a, b, epilogue)) {
    with_type(a.type, [&]<class From>(From) {
      with_type(epilogue.out.type, [&]<class To>(To) {
        with_arithmetic(kind, [&](auto combine) {
          combine_in_one_pass<From, To>(a, b, epilogue, rows, cols, combine);
        });
      });
    });
    return;
  }
  for_each_block(a, epilogue, rows, cols, [&](const Block& block) {
    with_arithmetic(kind, [&](auto combine) TW_INLINE_LAMBDA { block.absorb(b, combine); });
  });
}

} // namespace tilework::TW_ISA
