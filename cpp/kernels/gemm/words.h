// The step of the broadcast loop for instructions that multiply the parts of a 32-bit word of A by
// those of each lane of B, and add the products up.
#pragma once

#include "kernels/gemm/broadcast.h"

namespace tilework::TW_ISA {

// `Dot` gives the operand types, multiply_add, and load_weights for one vector of columns.
template <class Dot> struct WordStep : Dot {
  using A = typename Dot::A;
  using B = typename Dot::B;
  static constexpr int kDepth = 4 / sizeof(A);
  static constexpr bool kInterleaved = true;
  static constexpr int kOperations = 2 * kDepth * kLanes;

  template <int R, int V>
  TW_INLINE static void add_products(Vec (&sums)[R][V], const A* (&a)[R], Index k, const B* b) {
    Vec weights[V];
    TW_UNROLL
    for (int v = 0; v < V; ++v) {
      weights[v] = Dot::load_weights(b + v * kDepth * kLanes);
    }
    TW_FOR_TILE(r, R, v, V) {
      float word = 0;
      __builtin_memcpy(&word, a[r] + k, sizeof word);
      sums[r][v] = Dot::multiply_add(sums[r][v], splat(word), weights[v]);
    }
  }
};

template <class Dot> using WordLoop = BroadcastLoop<WordStep<Dot>>;

TW_INLINE Vec load_bits(const void* from) {
  Vec bits;
  __builtin_memcpy(&bits, from, sizeof bits);
  return bits;
}

// Words of integers. `add` is the ISA's way to add their products to a sum.
template <class Left, class Right, Bits (*add)(Bits sum, Bits a, Bits b)> struct IntegerDot {
  using A = Left;
  using B = Right;
  static constexpr const char* kName = sizeof(B) == 1 ? "int8" : "int16";

  TW_INLINE static Vec load_weights(const B* b) { return load_bits(b); }
  TW_INLINE static Vec multiply_add(Vec sum, Vec a, Vec b) {
    return from_bits(add(to_bits(sum), to_bits(a), to_bits(b)));
  }
};

} // namespace tilework::TW_ISA
