// Paired FP16 weights with FMLAL, which widens both operands as it multiplies and sums in FP32.
// One load brings four columns for two input channels: FMLAL takes its low half, FMLAL2 its high.
#include "kernels/gemm/lanes.h"

namespace tilework::TW_ISA {
namespace {

struct FmlalStep {
  using A = Half;
  using B = Half;
  static constexpr const char* kName = "fp16 paired fmlal";
  static constexpr int kDepth = 2;
  static constexpr int kOperations = 2 * kLanes;

  TW_INLINE static Vec multiply_add(Vec sum, Vec a, Vec b) {
    return vfmlalq_low_f16(sum, vreinterpretq_f16_f32(a), vreinterpretq_f16_f32(b));
  }

  // All of the first channel goes before the second, so that no sum waits for itself.
  template <int R, int V>
  TW_INLINE static void add_products(Vec (&sums)[R][V], const A* a, const B* b) {
    for_each_constant<2 * R * V>([&](auto i) TW_INLINE_LAMBDA {
      constexpr int r = i / V % R;
      constexpr int lane = 2 * (r % kLanes);
      const float16x8_t rows = vreinterpretq_f16_f32(load_raw(a + r / kLanes * 2 * kLanes));
      const float16x8_t pair = vreinterpretq_f16_f32(load_raw(b + i % V * 2 * kLanes));
      Vec& sum = sums[r][i % V];
      sum = i < R * V ? vfmlalq_laneq_low_f16(sum, pair, rows, lane)
                      : vfmlalq_laneq_high_f16(sum, pair, rows, lane + 1);
    });
  }
};

} // namespace

extern const GemmKernels kGemmKernels;
constinit const GemmKernels kGemmKernels = kKernelsOf<LaneLoop<FmlalStep>>;

} // namespace tilework::TW_ISA
