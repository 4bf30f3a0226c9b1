// VNNI, on 512 bits or on 256: vpdpbusd adds the products of four unsigned bytes and four signed
// ones to each 32-bit lane, and vpdpwssd those of two pairs of 16 bits. Neither saturates.
#pragma once

#include "kernels/blocks/integers.h"
#include "kernels/gemm/words.h"

namespace tilework::TW_ISA {

#ifdef __AVXVNNI__
TW_INLINE Bits add_quads(Bits sum, Bits unsigned_bytes, Bits signed_bytes) {
  return Bits(
      _mm256_dpbusd_avx_epi32(__m256i(sum), __m256i(unsigned_bytes), __m256i(signed_bytes)));
}
TW_INLINE Bits add_pairs(Bits sum, Bits a, Bits b) {
  return Bits(_mm256_dpwssd_avx_epi32(__m256i(sum), __m256i(a), __m256i(b)));
}
#else
TW_INLINE Bits add_quads(Bits sum, Bits unsigned_bytes, Bits signed_bytes) {
  return Bits(_mm512_dpbusd_epi32(__m512i(sum), __m512i(unsigned_bytes), __m512i(signed_bytes)));
}
TW_INLINE Bits add_pairs(Bits sum, Bits a, Bits b) {
  return Bits(_mm512_dpwssd_epi32(__m512i(sum), __m512i(a), __m512i(b)));
}
#endif

// Blocks: the weights' codes are the unsigned side.
//
//   32 registers: 8 x 2 sums + 2 of B + 1 of A = 19        16 registers: 5 x 2 + 2 + 1 = 13
struct BlockStep : PlainDot {
  static constexpr int kRows = kRegisters == 32 ? 8 : 5;
  static constexpr bool kSigned = false;

  TW_INLINE static void add(Bits (&sums)[2], Bits a, const Bits (&b)[2]) {
    sums[0] = add_quads(sums[0], b[0], a);
    sums[1] = add_quads(sums[1], b[1], a);
  }
  TW_INLINE static Bits total(Bits sum) { return sum; }
};

} // namespace tilework::TW_ISA
