// The inner loop for Arm's matrix instructions, which multiply two rows by two columns into 2x2
// sums. A row or column is 64 bits deep: four BF16, as drawn here, or eight bytes.
//
//   A, packed   r0k0..3 r1k0..3 | r2k0..3 r3k0..3 | ...     one register a pair of rows
//   B, packed   n0k0..3 n1k0..3 | n2k0..3 n3k0..3 | ...     one register a pair of columns
//   sums        r0n0 r0n1 r1n0 r1n1
//
// Registers at 8 x 12: 24 sums + 4 of A + 2 of B = 30.
#pragma once

#include "kernels/gemm/microkernel.h"

namespace tilework::TW_ISA {

// Swaps the high half of `upper` with the low half of `lower`. That turns two rows of four sums
// into two 2x2 blocks, and back.
TW_INLINE void swap_corners(Vec& upper, Vec& lower) {
  const float64x2_t a = vreinterpretq_f64_f32(upper);
  const float64x2_t b = vreinterpretq_f64_f32(lower);
  upper = vreinterpretq_f32_f64(vzip1q_f64(a, b));
  lower = vreinterpretq_f32_f64(vzip2q_f64(a, b));
}

TW_INLINE Vec load_block(const void* from) {
  return vreinterpretq_f32_u8(vld1q_u8(static_cast<const std::uint8_t*>(from)));
}

// An odd last row is paired with itself.
template <class A> void pack_row_pairs(const RowTable& a, Index rows, void* packed) {
  constexpr Index kRun = 8;
  auto* to = static_cast<std::uint8_t*>(packed);
  const Index height = round_up(rows, 2);
  const Index bytes = a.depth * Index{sizeof(A)};
  for (Index segment = 0; segment < a.segments; ++segment, to += bytes * height) {
    for (Index r = 0; r < height; r += 2) {
      const void* const* pair = a.rows + segment * a.stride + r;
      const auto* upper = static_cast<const std::uint8_t*>(pair[0]);
      const auto* lower = static_cast<const std::uint8_t*>(pair[r + 1 < rows ? 1 : 0]);
      for (Index k = 0; k < bytes; k += kRun) {
        vst1q_u8(to + k * height + r * kRun, vcombine_u8(vld1_u8(upper + k), vld1_u8(lower + k)));
      }
    }
  }
}

// `Step` gives the operands' type A, and multiply_add.
template <class Step> struct BlockLoop : Step {
  using A = typename Step::A;
  static constexpr int kDepth = 8 / sizeof(A);
  static constexpr int kRows = 8;
  static constexpr int kVectors = 3;
  static constexpr WeightFormat kFormat = kPlainFormat<A, kVectors, kDepth, true>;
  static constexpr auto kPackA = pack_row_pairs<A>;
  static constexpr int kOperations = 8 * kDepth;

  // A lone row also goes through here. With B packed like this a dot product would need as many
  // instructions, and BFDOT would round that row differently from the rest.
  template <int P, int R, int V>
  TW_INLINE static void accumulate(Vec (&sums)[P][R][V], const GemmTile& tile) {
    constexpr int kPairs = (R + 1) / 2;
    Vec left[kPairs][P * V];
    Vec right[kPairs][P * V];
    TW_FOR_TILE(pair, kPairs, v, P * V) {
      left[pair][v] = sums[v / V][2 * pair][v % V];
      right[pair][v] = sums[v / V][lesser(2 * pair + 1, R - 1)][v % V];
      swap_corners(left[pair][v], right[pair][v]);
    }

    const A* a = static_cast<const A*>(tile.a.rows[0]) + tile.a_skip * 2 * kPairs;
    PanelCursor<A, P> b(tile);
    for (Index k = tile.a.depth; k > 0; k -= kDepth) {
      TW_FOR_TILE(v, P * V, pair, kPairs) {
        const Vec rows = load_block(a + 2 * kDepth * pair);
        const A* columns = b[v / V] + 4 * kDepth * (v % V);
        left[pair][v] = Step::multiply_add(left[pair][v], rows, load_block(columns));
        right[pair][v] = Step::multiply_add(right[pair][v], rows, load_block(columns + 2 * kDepth));
      }
      a += 2 * kDepth * kPairs;
      b.step(4 * kDepth * V);
    }

    TW_FOR_TILE(pair, kPairs, v, P * V) {
      swap_corners(left[pair][v], right[pair][v]);
      sums[v / V][lesser(2 * pair + 1, R - 1)][v % V] = right[pair][v];
      sums[v / V][2 * pair][v % V] = left[pair][v];
    }
  }
};

} // namespace tilework::TW_ISA
