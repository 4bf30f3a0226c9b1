// INT8 with SDOT by element: it adds the products of four bytes of one row and of each column.
#include "kernels/blocks/neon.h"
#include "kernels/gemm/convolutions.h"
#include "kernels/gemm/lanes.h"

namespace tilework::TW_ISA {
namespace {

struct SdotStep {
  using A = std::int8_t;
  using B = std::int8_t;
  static constexpr const char* kName = "int8";
  static constexpr int kDepth = 4;
  static constexpr int kOperations = 8 * kLanes;

  TW_INLINE static Vec multiply_add(Vec sum, Vec a, Vec b) {
    return Vec(vdotq_s32(int32x4_t(sum), int8x16_t(a), int8x16_t(b)));
  }

  template <int R, int V>
  TW_INLINE static void add_products(Vec (&sums)[R][V], const A* a, const B* b) {
    for_each_constant<R * V>([&](auto i) TW_INLINE_LAMBDA {
      constexpr int r = i / V;
      const int8x16_t rows = vld1q_s8(a + r / kLanes * kDepth * kLanes);
      const int8x16_t columns = vld1q_s8(b + i % V * kDepth * kLanes);
      sums[r][i % V] = Vec(vdotq_laneq_s32(int32x4_t(sums[r][i % V]), columns, rows, r % kLanes));
    });
  }

  template <int V>
  TW_INLINE static void stack(Vec (&words)[V], const std::uint8_t* const (&lines)[3]) {
    const auto line = [&](int i) TW_INLINE_LAMBDA {
      return V == 2 ? vld1_u8(lines[i]) : vreinterpret_u8_u32(load_word(lines[i]));
    };
    const uint8x16_t upper =
        vzip1q_u8(vcombine_u8(line(0), uint8x8_t{}), vcombine_u8(line(1), uint8x8_t{}));
    const uint16x8x2_t zipped = vzipq_u16(vreinterpretq_u16_u8(upper), vmovl_u8(line(2)));
    TW_UNROLL
    for (int v = 0; v < V; ++v) {
      words[v] = vreinterpretq_f32_u16(zipped.val[v]);
    }
  }
};

} // namespace

extern const GemmKernels kGemmKernels;
constinit const GemmKernels kGemmKernels = with_convolutions<SdotStep>(
    with_blocks<IntegerBlocks<LaneDot>>(kKernelsOf<LaneLoop<SdotStep>>));

} // namespace tilework::TW_ISA
