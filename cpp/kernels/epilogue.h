// The one epilogue: scale, bias, residual, activation, ramp and conversion of a tile of sums.
#pragma once

#include "kernels/storage.h"

// Visits every register of an R x V tile.
// NOLINTBEGIN(bugprone-macro-parentheses): r and v are being declared.
#define TW_FOR_TILE(r, R, v, V)                                                                    \
  TW_UNROLL for (int r = 0; (r) < (R); ++(r)) TW_UNROLL for (int v = 0; (v) < (V); ++(v))
// NOLINTEND(bugprone-macro-parentheses)

namespace tilework::TW_ISA {

// The whole epilogue on sums in memory, which it overwrites. Rows are `vectors` long.
void finish_spilled(Vec* sums, Index vectors, Index rows, Index cols, const Epilogue& epilogue,
                    Index row, Index col);

// The same for sums whose bits are integers.
void finish_integers(Vec* sums, Index vectors, Index rows, Index cols, const Epilogue& epilogue,
                     Index row, Index col);

// Stores the activation of each vector at its place in the output, which holds floats.
void activate_into(const Vec* values, void* const* places, Index count, const Epilogue& epilogue);

// alpha * scale and bias for `count` columns from `col` on.
struct ColumnTerms {
  Vec scale;
  Vec bias;
};

TW_INLINE ColumnTerms column_terms(const Epilogue& epilogue, Index col, Index count) {
  const Vec alpha = splat(epilogue.alpha);
  // The absent bias is -0, since adding +0 would turn a sum of -0 into +0.
  return {epilogue.scale != nullptr ? alpha * load(epilogue.scale + col, count) : alpha,
          epilogue.bias != nullptr ? load(epilogue.bias + col, count) : splat(-0.0F)};
}

// The ramps of `count` columns from `col` on.
struct Ramp {
  TW_INLINE Ramp(const Epilogue& epilogue, Index col, Index count)
      : below(load(epilogue.ramp + col, count)),
        above(load(epilogue.ramp + epilogue.ramp_stride + col, count)),
        offset(load(epilogue.ramp + 2 * epilogue.ramp_stride + col, count)) {}
  TW_INLINE Vec operator()(Vec x) const { return fma(x, x < Vec{} ? below : above, offset); }

  Vec below;
  Vec above;
  Vec offset;
};

// Where a vector of integer sums starts, if the bytes that it adds up keep their zero point.
TW_INLINE Vec less_zero_points(const Epilogue& epilogue, Index col) {
  Bits columns;
  __builtin_memcpy(&columns, epilogue.column_sums + col, sizeof columns);
  return from_bits(columns * static_cast<std::uint32_t>(-epilogue.zero_point));
}

} // namespace tilework::TW_ISA
