// INT8 on AVX-512: vpdpbusd adds the products of four unsigned bytes and four signed ones to each
// 32-bit lane, and vpdpwssd those of two pairs of 16 bits. Neither saturates.
#include "kernels/blocks/integers.h"
#include "kernels/gemm/words.h"

namespace tilework::TW_ISA {
namespace {

struct ByteDot {
  using A = std::uint8_t;
  using B = std::int8_t;
  static constexpr const char* kName = "int8";

  TW_INLINE static Vec load_weights(const B* b) { return load_bits(b); }
  TW_INLINE static Vec multiply_add(Vec sum, Vec a, Vec b) {
    return Vec(_mm512_dpbusd_epi32(__m512i(sum), __m512i(a), __m512i(b)));
  }
};

struct PairDot {
  using A = std::int16_t;
  using B = std::int16_t;
  static constexpr const char* kName = "int16";

  TW_INLINE static Vec load_weights(const B* b) { return load_bits(b); }
  TW_INLINE static Vec multiply_add(Vec sum, Vec a, Vec b) {
    return Vec(_mm512_dpwssd_epi32(__m512i(sum), __m512i(a), __m512i(b)));
  }
};

// Blocks: the weights' codes are the unsigned side.
//
//   8 x 2 sums + 2 of B + 1 of A = 19 registers
struct BlockStep : PlainDot {
  static constexpr int kRows = 8;
  static constexpr bool kSigned = false;

  TW_INLINE static void add(Bits (&sums)[2], Bits a, const Bits (&b)[2]) {
    sums[0] = Bits(_mm512_dpbusd_epi32(__m512i(sums[0]), __m512i(b[0]), __m512i(a)));
    sums[1] = Bits(_mm512_dpbusd_epi32(__m512i(sums[1]), __m512i(b[1]), __m512i(a)));
  }
  TW_INLINE static Bits total(Bits sum) { return sum; }
};

} // namespace

extern const GemmKernels kGemmKernels;
constinit const GemmKernels kGemmKernels = with_blocks<IntegerBlocks<BroadcastDot<BlockStep>>>(
    kKernelsOf<WordLoop<ByteDot>, WordLoop<PairDot>>);

} // namespace tilework::TW_ISA
