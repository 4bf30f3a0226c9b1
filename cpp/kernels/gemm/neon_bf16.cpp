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

  // A lone row also goes through BFMMLA. With B packed like this BFDOT would need as many
  // instructions, and would round that row differently from the rest.
  template <int P, int R, int V>
  TW_INLINE static void accumulate(Vec (&sums)[P][R][V], const GemmTile& tile) {
    constexpr int kPairs = (R + 1) / 2;
    Vec left[kPairs][P * V];
    Vec right[kPairs][P * V];
    TW_FOR_TILE(pair, kPairs, v, P * V) {
      left[pair][v] = sums[v / V][2 * pair][v % V];
      right[pair][v] = sums[v / V][lesser(2 * pair + 1, R - 1)][v % V];
      swap_corners(left[pair][v], right[pair][v]);
    }

    const A* a = static_cast<const A*>(tile.a.rows[0]) + tile.a_skip * 2 * kPairs;
    PanelCursor<BFloat16, P> b(tile);
    for (Index k = tile.a.depth; k > 0; k -= kDepth) {
      TW_FOR_TILE(v, P * V, pair, kPairs) {
        const Vec rows = load_block(a + 2 * kDepth * pair);
        const BFloat16* columns = b[v / V] + 4 * kDepth * (v % V);
        left[pair][v] = multiply_add(left[pair][v], rows, load_block(columns));
        right[pair][v] = multiply_add(right[pair][v], rows, load_block(columns + 2 * kDepth));
      }
      a += 2 * kDepth * kPairs;
      b.step(4 * kDepth * V);
    }

    TW_FOR_TILE(pair, kPairs, v, P * V) {
      swap_corners(left[pair][v], right[pair][v]);
      sums[v / V][lesser(2 * pair + 1, R - 1)][v % V] = right[pair][v];
      sums[v / V][2 * pair][v % V] = left[pair][v];
    }
  }
};

} // namespace

extern const GemmKernels kGemmKernels;
constinit const GemmKernels kGemmKernels = kKernelsOf<MatrixLoop>;

} // namespace tilework::TW_ISA
