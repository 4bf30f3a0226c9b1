// The inner loop for ISAs that broadcast from memory. A stays in its rows; each step loads one row
// of the B panel and multiplies it by one element, or one pair, from each row of A.
//
//   32 registers: 6 x 4 sums + 4 of B + 1 of A = 29        16 registers: 6 x 2 + 2 + 1 = 15
#pragma once

#include "kernels/gemm/microkernel.h"

namespace tilework::TW_ISA {

// `Step` gives the operand types, KR, and add_products(sums, rows of A, k, B).
template <class Step> struct BroadcastLoop : Step {
  using A = typename Step::A;
  using B = typename Step::B;
  static constexpr int kRows = 6;
  static constexpr int kVectors = kRegisters / 8;
  static constexpr Packing kPackB = kPacking<B, kVectors, Step::kDepth, Step::kInterleaved>;
  static constexpr std::nullptr_t kPackA = nullptr;

  template <int R, int V> TW_INLINE static void accumulate(Vec (&sums)[R][V], const GemmTile& tile) {
    const B* b = static_cast<const B*>(tile.b);
    const std::byte* ahead = tile.prefetch;
    const Index depth = tile.a.depth;
    for (Index segment = 0; segment < tile.a.segments; ++segment) {
      const A* a[R];
      TW_UNROLL
      for (int r = 0; r < R; ++r) {
        a[r] = static_cast<const A*>(tile.a.rows[segment * tile.a.stride + r]) + tile.a_skip;
      }
      for (Index k = 0; k < depth; k += Step::kDepth) {
        prefetch_to_l2(ahead);
        ahead += tile.prefetch_step;
        Step::add_products(sums, a, k, b);
        b += Step::kDepth * V * kLanes;
      }
    }
  }
};

// FP32 arithmetic, on weights stored as `Weight`.
template <class Weight> struct FmaStep {
  using A = float;
  using B = Weight;
  static constexpr int kDepth = 1;
  static constexpr bool kInterleaved = false;
  static constexpr int kOperations = 2 * kLanes;

  TW_INLINE static Vec multiply_add(Vec sum, Vec a, Vec b) { return fma(a, b, sum); }

  template <int R, int V>
  TW_INLINE static void add_products(Vec (&sums)[R][V], const A* (&a)[R], Index k, const B* b) {
    Vec weights[V];
    TW_UNROLL
    for (int v = 0; v < V; ++v) {
      weights[v] = load(b + v * kLanes);
    }
    TW_FOR_TILE(r, R, v, V) { sums[r][v] = fma(splat(a[r][k]), weights[v], sums[r][v]); }
  }
};

struct Float32Step : FmaStep<float> {
  static constexpr const char* kName = "fp32";
};

} // namespace tilework::TW_ISA
