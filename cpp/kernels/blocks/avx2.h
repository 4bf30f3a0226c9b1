// Dot products of blocks on AVX2. vpmaddubsw multiplies unsigned bytes by signed ones and adds each
// pair of products, saturating at 16 bits.
#pragma once

#include "kernels/blocks/integers.h"

namespace tilework::TW_ISA {

// Keeps the compiler from turning a chain of sums into a tree, whose products would spill.
TW_INLINE Bits in_order(__m256i x) {
  asm volatile("" : "+x"(x));
  return Bits(x);
}

TW_INLINE Bits add_halves(Bits x) { return dot_pairs(x, Bits{} + 0x00010001U); }

// Up to 6 bits, a whole group is added up in 16. The sums may wrap on the way, but they start at
// the middle code's share and so end within 16 * 16 * 127, or 8 * 32 * 127 for groups of 16.
//
//   5 x 2 sums + 2 of B + 1 of A + 1 product = 14 registers
struct ShortStep : PlainDot {
  static constexpr int kRows = 5;
  static constexpr bool kSigned = false;

  TW_INLINE static Bits start(Bits first_pairs, Bits last_pairs) {
    return (first_pairs & 0xFFFFU) | last_pairs << 16;
  }
  TW_INLINE static void add(Bits (&sums)[2], Bits a, const Bits (&b)[2]) {
    const Bits first = in_order(_mm256_maddubs_epi16(__m256i(b[0]), __m256i(a)));
    const Bits second = in_order(_mm256_maddubs_epi16(__m256i(b[1]), __m256i(a)));
    sums[0] = in_order(_mm256_add_epi16(__m256i(sums[0]), __m256i(first)));
    sums[1] = in_order(_mm256_add_epi16(__m256i(sums[1]), __m256i(second)));
  }
  TW_INLINE static Bits total(Bits sum) { return add_halves(sum); }
};

// At 8 bits, A takes over the sign of each weight. A pair is then within 2 * 128 * 127.
//
//   4 x 2 sums + 2 of B + their 2 magnitudes + 1 of A + 1 product + the ones = 15 registers
struct SignedStep : PlainDot {
  static constexpr int kRows = 4;
  static constexpr bool kSigned = true;

  TW_INLINE static void add(Bits (&sums)[2], Bits a, const Bits (&b)[2]) {
    TW_UNROLL
    for (int v = 0; v < 2; ++v) {
      const __m256i pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(__m256i(b[v])),
                                                 _mm256_sign_epi8(__m256i(a), __m256i(b[v])));
      sums[v] = in_order(__m256i(sums[v] + add_halves(Bits(pairs))));
    }
  }
  TW_INLINE static Bits total(Bits sum) { return sum; }
};

using ShortDot = BroadcastDot<ShortStep>;
using SignedDot = BroadcastDot<SignedStep>;

} // namespace tilework::TW_ISA
