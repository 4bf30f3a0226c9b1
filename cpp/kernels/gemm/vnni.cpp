// The microkernels of AVX-VNNI and of AVX-512 VNNI.
#include "kernels/gemm/vnni.h"

#include "kernels/gemm/convolutions.h"

namespace tilework::TW_ISA {

using ByteDot = IntegerDot<std::uint8_t, std::int8_t, add_quads>;
using PairDot = IntegerDot<std::int16_t, std::int16_t, add_pairs>;

struct StackedDot : ByteDot {
#ifdef __AVXVNNI__
  template <int V> TW_INLINE static void stack(Vec (&words)[V], const A* const (&lines)[3]) {
    TW_FOR_TILE(v, V, i, 3) {
      const Bits sources = Bits{0, 1, 2, 3, 4, 5, 6, 7} << 8 * i | ~(0xFFU << 8 * i);
      const __m256i bytes = _mm256_broadcastq_epi64(_mm_loadu_si64(lines[i] + v * kLanes));
      words[v] = from_bits((i == 0 ? Bits{} : to_bits(words[v])) |
                           Bits(_mm256_shuffle_epi8(bytes, __m256i(sources))));
    }
  }
#else
  // Each group of four lanes gets its four bytes of every line, and transposes them.
  template <int V> TW_INLINE static void stack(Vec (&words)[V], const A* const (&lines)[3]) {
    const auto line = [&](int i) TW_INLINE_LAMBDA {
      return V == 2 ? _mm256_loadu_epi8(lines[i])
                    : _mm256_castsi128_si256(_mm_loadu_epi8(lines[i]));
    };
    const __m512i upper = _mm512_inserti64x4(_mm512_castsi256_si512(line(0)), line(1), 1);
    const __m512i lower = _mm512_castsi256_si512(line(2));
    const auto transposed = __m512i((kLaneIndices & 3U) * 0x010101U + 0x80080400U);
    TW_UNROLL
    for (int v = 0; v < V; ++v) {
      const Bits groups = (kLaneIndices & 3U) * 8U + (kLaneIndices >> 2) + 4U * v;
      words[v] = Vec(_mm512_shuffle_epi8(_mm512_permutex2var_epi32(upper, __m512i(groups), lower),
                                         transposed));
    }
  }
#endif
};

extern const GemmKernels kGemmKernels;
constinit const GemmKernels kGemmKernels =
    with_convolutions<StackedDot>(with_blocks<IntegerBlocks<BroadcastDot<BlockStep>>>(
        kKernelsOf<WordLoop<ByteDot>, WordLoop<PairDot>>));

} // namespace tilework::TW_ISA
