// The microkernels with FP32 arithmetic that every Armv8 core runs: FMLA by element.
#include "kernels/gemm/lanes.h"

namespace tilework::TW_ISA {
namespace {

template <int R, int V>
TW_INLINE void add_outer_product(Vec (&sums)[R][V], const float* column, const Vec (&weights)[V]) {
  for_each_constant<R * V>([&](auto i) TW_INLINE_LAMBDA {
    constexpr int r = i / V;
    const Vec rows = load(column + r / kLanes * kLanes);
    sums[r][i % V] = vfmaq_laneq_f32(sums[r][i % V], weights[i % V], rows, r % kLanes);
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

} // namespace

extern const GemmKernels kGemmKernels;
constinit const GemmKernels kGemmKernels =
    kKernelsOf<LaneLoop<Float32Step>, LaneLoop<PairedHalfStep>, LaneLoop<SingleHalfStep>,
               LaneLoop<BFloat16WeightsStep>>;

} // namespace tilework::TW_ISA
