// INT8 on Arm: SMMLA, with 32-bit sums.
#include "kernels/blocks/neon.h"
#include "kernels/gemm/blocks.h"

namespace tilework::TW_ISA {
namespace {

struct MatrixStep {
  using A = std::int8_t;
  static constexpr const char* kName = "int8";

  TW_INLINE static Vec multiply_add(Vec sum, Vec a, Vec b) {
    return Vec(vmmlaq_s32(int32x4_t(sum), int8x16_t(a), int8x16_t(b)));
  }
};

// Block-quantised weights. Widening pairs the columns and centres the codes, and rounding pairs the
// rows. A lone row would waste half of each SMMLA, and takes SDOT instead.
struct MatrixDot : LaneDot {
  static constexpr int kRun = 2 * kQuadDepth;

  TW_INLINE static constexpr Index height(Index rows) { return rows == 1 ? 1 : round_up(rows, 2); }

  template <int Group> TW_INLINE static Index place(Index rows, Index r, int k) {
    return rows == 1 ? k : r / 2 * 2 * Group + (k / kRun * 2 + r % 2) * kRun + k % kRun;
  }

  template <int B, int Quads> TW_INLINE static void arrange(Bits (&quads)[Quads]) {
    const uint8x16_t middle = vdupq_n_u8(B == 8 ? 0 : 1 << (B - 1));
    TW_UNROLL
    for (int quad = 0; quad < Quads; quad += 2) {
      const Bits first = quads[quad];
      quads[quad] = Bits(uint8x16_t(vzip1q_u32(first, quads[quad + 1])) - middle);
      quads[quad + 1] = Bits(uint8x16_t(vzip2q_u32(first, quads[quad + 1])) - middle);
    }
  }

  template <int Group, int R, int V, class Read>
  TW_INLINE static void multiply(Bits (&dots)[R][V], RoundedGroup<Group> a, Read read) {
    constexpr int kPairs = (R + 1) / 2;
    Vec left[kPairs][V] = {};
    Vec right[kPairs][V] = {};
    TW_FOR_TILE(run, Group / kRun, pair, kPairs) {
      const std::byte* codes = a.data + place<Group>(R, 2 * pair, run * kRun);
      const Vec rows = load_raw(codes, R == 1 ? 2 : kLanes);
      TW_UNROLL
      for (int v = 0; v < V; ++v) {
        left[pair][v] = MatrixStep::multiply_add(left[pair][v], rows, Vec(read(v, 2 * run)));
        right[pair][v] = MatrixStep::multiply_add(right[pair][v], rows, Vec(read(v, 2 * run + 1)));
      }
    }
    TW_FOR_TILE(pair, kPairs, v, V) {
      swap_corners(left[pair][v], right[pair][v]);
      dots[lesser(2 * pair + 1, R - 1)][v] = to_bits(right[pair][v]);
      dots[2 * pair][v] = to_bits(left[pair][v]);
    }
  }
};

} // namespace

extern const GemmKernels kGemmKernels;
constinit const GemmKernels kGemmKernels =
    with_blocks<IntegerBlocks<MatrixDot>>(kKernelsOf<BlockLoop<MatrixStep>>);

} // namespace tilework::TW_ISA
