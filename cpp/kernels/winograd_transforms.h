// Winograd's input and output transforms along one axis; cook_toom.h has the coefficients.
#pragma once

#include "kernels/cook_toom.h"
#include "simd/vec.h"

namespace tilework::TW_ISA {

template <int M, int R> inline constexpr CookToom<M, R> kTile;

// d[0] c[0] + d[2] c[1] + d[4] c[2] ..., where the last coefficient is 1.
template <int Terms> TW_INLINE Vec every_other(const Vec* d, const float (&c)[Terms]) {
  Vec sum = d[2 * (Terms - 1)];
  TW_UNROLL
  for (int i = 0; i < Terms - 1; ++i) {
    sum = fma(splat(c[i]), d[2 * i], sum);
  }
  return sum;
}

template <int M, int R, int N> TW_INLINE void to_positions(const Vec (&d)[N], Vec (&out)[N]) {
  constexpr const auto& tile = kTile<M, R>;
  out[0] = every_other(d, tile.p);
  out[N - 1] = every_other(d + 1, tile.p);
  TW_UNROLL
  for (int k = 0; k < tile.kPairs; ++k) {
    const Vec even = every_other(d + 2, tile.q[k]);
    const Vec odd = every_other(d + 1, tile.q[k]);
    out[2 * k + 1] = fma(splat(tile.powers[k][1]), odd, even);
    out[2 * k + 2] = fma(splat(tile.powers[k][1]), -odd, even);
  }
}

template <int M, int R, int N> TW_INLINE void to_outputs(const Vec (&m)[N], Vec (&out)[M]) {
  constexpr const auto& tile = kTile<M, R>;
  TW_UNROLL
  for (int i = 0; i < M; ++i) {
    out[i] = i == 0 ? m[0] : m[N - 1];
    TW_UNROLL
    for (int k = 0; k < tile.kPairs; ++k) {
      const Vec pair = i % 2 == 0 ? m[2 * k + 1] + m[2 * k + 2] : m[2 * k + 1] - m[2 * k + 2];
      const bool starts = k == 0 && i != 0 && i != M - 1;
      out[i] = starts ? pair * tile.powers[k][i] : fma(splat(tile.powers[k][i]), pair, out[i]);
    }
  }
}

} // namespace tilework::TW_ISA
