// The microkernels that every Armv8 core runs: FMLA and SMLAL by element.
#include "kernels/blocks/floats.h"
#include "kernels/gemm/dots.h"
#include "kernels/gemm/lanes.h"

namespace tilework::TW_ISA {
namespace {

// From the intrinsic, GCC moves sums between registers wherever a loop adds to them twice.
template <int Lane> TW_INLINE void add_by_lane(Vec& sum, Vec weights, Vec rows) {
  asm("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(sum) : "w"(weights), "w"(rows), "n"(Lane));
}

template <int R, int V>
TW_INLINE void add_outer_product(Vec (&sums)[R][V], const float* column, const Vec (&weights)[V]) {
  for_each_constant<R * V>([&](auto i) TW_INLINE_LAMBDA {
    constexpr int r = i / V;
    add_by_lane<r % kLanes>(sums[r][i % V], weights[i % V], load(column + r / kLanes * kLanes));
  });
}

template <class Weight> struct FmlaStep {
  using A = float;
  using B = Weight;
  static constexpr int kDepth = 1;
  static constexpr int kOperations = 2 * kLanes;

  TW_INLINE static Vec multiply_add(Vec sum, Vec a, Vec b) { return fma(a, b, sum); }

  template <int R, int V>
  TW_INLINE static void add_products(Vec (&sums)[R][V], const A* a, const B* b) {
    Vec weights[V];
    TW_UNROLL
    for (int v = 0; v < V; ++v) {
      weights[v] = load(b + v * kLanes);
    }
    add_outer_product(sums, a, weights);
  }
};

struct Float32Step : FmlaStep<float> {
  static constexpr const char* kName = "fp32";
};

// One load brings four columns for two input channels. FCVTL and FCVTL2 widen its halves.
struct PairedHalfStep : FmlaStep<Half> {
  static constexpr const char* kName = "fp16 paired";
  static constexpr int kDepth = 2;

  template <int R, int V>
  TW_INLINE static void add_products(Vec (&sums)[R][V], const A* a, const B* b) {
    float16x8_t pairs[V];
    Vec weights[V];
    TW_UNROLL
    for (int v = 0; v < V; ++v) {
      pairs[v] = vreinterpretq_f16_f32(load_raw(b + 2 * v * kLanes));
      weights[v] = vcvt_f32_f16(vget_low_f16(pairs[v]));
    }
    add_outer_product(sums, a, weights);
    TW_UNROLL
    for (int v = 0; v < V; ++v) {
      weights[v] = vcvt_high_f32_f16(pairs[v]);
    }
    add_outer_product(sums, a + round_up(R, kLanes), weights);
  }
};

struct SingleHalfStep : FmlaStep<Half> {
  static constexpr const char* kName = "fp16 single";
};

// Fast math without BF16 arithmetic: half the weights to read.
struct BFloat16WeightsStep : FmlaStep<BFloat16> {
  static constexpr const char* kName = "bf16 weights";
};

// Integers as 16 bits. One load brings four columns for two input channels.
template <class Weight> struct SmlalStep {
  using A = std::int16_t;
  using B = Weight;
  static constexpr const char* kName = sizeof(Weight) == 1 ? "int8" : "int16";
  static constexpr int kDepth = 2;
  static constexpr int kOperations = 2 * kLanes;
  static constexpr int kInstructions = 2;

  TW_INLINE static int16x8_t widened(const std::int8_t* b) { return vmovl_s8(vld1_s8(b)); }
  TW_INLINE static int16x8_t widened(const std::int16_t* b) { return vld1q_s16(b); }

  TW_INLINE static Vec multiply_add(Vec sum, Vec a, Vec b) {
    return Vec(vmlal_high_s16(int32x4_t(sum), int16x8_t(a), int16x8_t(b)));
  }

  // All of the first channel goes before the second, so that no sum waits for itself.
  template <int R, int V>
  TW_INLINE static void add_products(Vec (&sums)[R][V], const A* a, const B* b) {
    for_each_constant<2 * R * V>([&](auto i) TW_INLINE_LAMBDA {
      constexpr int r = i / V % R;
      constexpr int lane = 2 * (r % kLanes);
      const int16x8_t rows = vld1q_s16(a + r / kLanes * 2 * kLanes);
      const int16x8_t pair = widened(b + i % V * 2 * kLanes);
      const auto sum = int32x4_t(sums[r][i % V]);
      sums[r][i % V] = Vec(i < R * V ? vmlal_laneq_s16(sum, vget_low_s16(pair), rows, lane)
                                     : vmlal_high_laneq_s16(sum, pair, rows, lane + 1));
    });
  }
};

} // namespace

extern const GemmKernels kGemmKernels;
constinit const GemmKernels kGemmKernels = with_blocks<FloatBlocks<LaneLoop<Float32Step>>>(
    kKernelsOf<LaneLoop<Float32Step>, LaneLoop<PairedHalfStep>, LaneLoop<SingleHalfStep>,
               LaneLoop<BFloat16WeightsStep>, LaneLoop<SmlalStep<std::int16_t>>,
               LaneLoop<SmlalStep<std::int8_t>>, DotLoop>);

} // namespace tilework::TW_ISA
