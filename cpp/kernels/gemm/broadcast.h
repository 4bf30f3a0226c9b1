// The inner loop for ISAs that broadcast from memory. A stays in its rows; each step loads one row
// of the B panel and multiplies it by one element, or one pair, from each row of A.
//
//   32 registers: 6 x 4 sums + 4 of B + 1 of A = 29        16 registers: 6 x 2 + 2 + 1 = 15
#pragma once

#include "kernels/gemm/microkernel.h"

namespace tilework::TW_ISA {

// `Step` gives the operand types, KR, and add_products(sums, rows of A, k, B).
// A vector of columns takes `kBlock` elements of B in each step.
template <class Step, int kBlock, int P, int R, int V>
TW_INLINE void sweep_rows(Vec (&sums)[P][R][V], const GemmTile& tile) {
  using A = typename Step::A;
  PanelCursor<typename Step::B, P> b(tile);
  const Index depth = tile.a.depth;
  for (Index segment = 0; segment < tile.a.segments; ++segment) {
    const A* a[R];
    TW_UNROLL
    for (int r = 0; r < R; ++r) {
      a[r] = static_cast<const A*>(tile.a.rows[segment * tile.a.stride + r]) + tile.a_skip;
    }
    for (Index k = 0; k < depth; k += Step::kDepth) {
      TW_UNROLL
      for (int p = 0; p < P; ++p) {
        Step::add_products(sums[p], a, k, b[p]);
      }
      b.step(kBlock * V);
    }
  }
}

template <class Step> struct BroadcastLoop : Step {
  using A = typename Step::A;
  using B = typename Step::B;
  static constexpr int kRows = 6;
  static constexpr int kVectors = kRegisters / 8;
  static constexpr WeightFormat kFormat =
      kPlainFormat<B, kVectors, Step::kDepth, Step::kInterleaved>;
  static constexpr std::nullptr_t kPackA = nullptr;

  template <int P, int R, int V>
  TW_INLINE static void accumulate(Vec (&sums)[P][R][V], const GemmTile& tile) {
    sweep_rows<Step, Step::kDepth * kLanes>(sums, tile);
  }
};

} // namespace tilework::TW_ISA
