// BF16 on Arm: BFMMLA multiplies a 2x4 block of A by a 4x2 block of B into 2x2 FP32 sums.
//
//   A, packed   r0k0..3 r1k0..3 | r2k0..3 r3k0..3 | ...     one register a pair of rows
//   B, packed   n0k0..3 n1k0..3 | n2k0..3 n3k0..3 | ...     one register a pair of columns
//   sums        r0n0 r0n1 r1n0 r1n1
//
// Registers at 8 x 12: 24 sums + 4 of A + 2 of B = 30.
#include "kernels/gemm/microkernel.h"

namespace tilework::TW_ISA {
namespace {

constexpr int kDepth = 4;

// Swaps the high half of `upper` with the low half of `lower`. That turns two rows of four sums
// into two 2x2 blocks, and back.
TW_INLINE void swap_corners(Vec& upper, Vec& lower) {
  const float64x2_t a = vreinterpretq_f64_f32(upper);
  const float64x2_t b = vreinterpretq_f64_f32(lower);
  upper = vreinterpretq_f32_f64(vzip1q_f64(a, b));
  lower = vreinterpretq_f32_f64(vzip2q_f64(a, b));
}

TW_INLINE Vec load_block(const BFloat16* from) {
  return vreinterpretq_f32_u16(vld1q_u16(&from->bits));
}

// An odd last row is paired with itself.
void pack_row_pairs(const RowTable& a, Index rows, void* packed) {
  auto* to = static_cast<BFloat16*>(packed);
  const Index height = round_up(rows, 2);
  for (Index segment = 0; segment < a.segments; ++segment, to += a.depth * height) {
    for (Index r = 0; r < height; r += 2) {
      const void* const* pair = a.rows + segment * a.stride + r;
      const auto* upper = static_cast<const std::uint16_t*>(pair[0]);
      const auto* lower = static_cast<const std::uint16_t*>(pair[r + 1 < rows ? 1 : 0]);
      for (Index k = 0; k < a.depth; k += kDepth) {
        vst1q_u16(&to[k * height + r * kDepth].bits,
                  vcombine_u16(vld1_u16(upper + k), vld1_u16(lower + k)));
      }
    }
  }
}

struct MatrixLoop {
  using A = BFloat16;
  static constexpr const char* kName = "bf16";
  static constexpr int kRows = 8;
  static constexpr int kVectors = 3;
  static constexpr Packing kPackB = kPacking<BFloat16, kVectors, kDepth, true>;
  static constexpr auto kPackA = pack_row_pairs;
  static constexpr int kOperations = 32;

  TW_INLINE static Vec multiply_add(Vec sum, Vec a, Vec b) {
    return vbfmmlaq_f32(sum, vreinterpretq_bf16_f32(a), vreinterpretq_bf16_f32(b));
  }

  template <int R, int V> TW_INLINE static void accumulate(Vec (&sums)[R][V], const GemmTile& tile) {
    constexpr int kPairs = (R + 1) / 2;
    Vec left[kPairs][V];
    Vec right[kPairs][V];
    TW_FOR_TILE(p, kPairs, v, V) {
      left[p][v] = sums[2 * p][v];
      right[p][v] = sums[lesser(2 * p + 1, R - 1)][v];
      swap_corners(left[p][v], right[p][v]);
    }

    const A* a = static_cast<const A*>(tile.a.rows[0]) + tile.a_skip * 2 * kPairs;
    const A* b = static_cast<const A*>(tile.b);
    const std::byte* ahead = tile.prefetch;
    for (Index k = tile.a.depth; k > 0; k -= kDepth) {
      prefetch_to_l2(ahead);
      ahead += tile.prefetch_step;
      TW_FOR_TILE(v, V, p, kPairs) {
        const Vec rows = load_block(a + 2 * kDepth * p);
        left[p][v] = multiply_add(left[p][v], rows, load_block(b + 4 * kDepth * v));
        right[p][v] = multiply_add(right[p][v], rows, load_block(b + 4 * kDepth * v + 2 * kDepth));
      }
      a += 2 * kDepth * kPairs;
      b += 4 * kDepth * V;
    }

    TW_FOR_TILE(p, kPairs, v, V) {
      swap_corners(left[p][v], right[p][v]);
      sums[lesser(2 * p + 1, R - 1)][v] = right[p][v];
      sums[2 * p][v] = left[p][v];
    }
  }
};

} // namespace

extern const GemmKernels kGemmKernels;
constinit const GemmKernels kGemmKernels = kKernelsOf<MatrixLoop>;

} // namespace tilework::TW_ISA
