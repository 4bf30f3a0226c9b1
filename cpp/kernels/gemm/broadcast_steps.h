// The microkernels that every ISA of the broadcast loop has: scalar code, AVX2 and AVX-512.
#pragma once

#include "kernels/blocks/floats.h"
#include "kernels/gemm/words.h"

namespace tilework::TW_ISA {

// Takes `Depth` rows of weights at a time, and widens them as they load.
template <class Weight, int Depth> struct FmaStep {
  using A = float;
  using B = Weight;
  static constexpr int kDepth = Depth;
  static constexpr bool kInterleaved = false;
  static constexpr int kOperations = 2 * kLanes;

  TW_INLINE static Vec multiply_add(Vec sum, Vec a, Vec b) { return fma(a, b, sum); }

  template <int R, int V>
  TW_INLINE static void add_products(Vec (&sums)[R][V], const A* (&a)[R], Index k, const B* b) {
    TW_UNROLL
    for (int i = 0; i < Depth; ++i) {
      Vec weights[V];
      TW_UNROLL
      for (int v = 0; v < V; ++v) {
        weights[v] = load(b + (v * Depth + i) * kLanes);
      }
      TW_FOR_TILE(r, R, v, V) {
        sums[r][v] = fma(splat(a[r][k + i]), weights[v], sums[r][v]);
      }
    }
  }
};

struct Float32Step : FmaStep<float, 1> {
  static constexpr const char* kName = "fp32";
};

// A vector's width of memory holds its columns for two input channels, so each trip of the loop
// and each prefetch serves both. vcvtph2ps reads the two halves straight from that cache line:
// loading the pair into a register would need an extract, which competes with the multiplies.
struct PairedHalfStep : FmaStep<Half, 2> {
  static constexpr const char* kName = "fp16 paired";
};

struct SingleHalfStep : FmaStep<Half, 1> {
  static constexpr const char* kName = "fp16 single";
};

// Fast math without BF16 arithmetic: half the weights to read.
struct BFloat16WeightsStep : FmaStep<BFloat16, 1> {
  static constexpr const char* kName = "bf16 weights";
};

TW_INLINE Bits add_dot_pairs(Bits sum, Bits a, Bits b) { return sum + dot_pairs(a, b); }

struct PairDot : IntegerDot<std::int16_t, std::int16_t, add_dot_pairs> {
  static constexpr int kInstructions = 2;
};

struct WideningPairDot : PairDot {
  using B = std::int8_t;
  static constexpr const char* kName = "int8";

  TW_INLINE static Vec load_weights(const B* b) { return from_bits(load_pairs(b)); }
};

using BroadcastBlocks = FloatBlocks<BroadcastLoop<Float32Step>>;

// Those, and any that an ISA adds.
template <class... Own>
inline constexpr GemmKernels kBroadcastKernels =
    kKernelsOf<BroadcastLoop<Float32Step>, BroadcastLoop<PairedHalfStep>,
               BroadcastLoop<SingleHalfStep>, BroadcastLoop<BFloat16WeightsStep>, WordLoop<PairDot>,
               WordLoop<WideningPairDot>, Own...>;

} // namespace tilework::TW_ISA
