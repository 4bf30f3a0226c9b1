// Eight lanes: AVX2 with FMA and F16C. scalar.h says what each function means.
#pragma once

#include <immintrin.h>

#include <utility>

#include "core/types.h"

namespace tilework::TW_ISA {

inline constexpr int kLanes = 8;
inline constexpr int kRegisters = 16;
inline constexpr bool kMaskedAccess = false; // vmaskmov stores are microcoded on AMD.

using Vec = float __attribute__((vector_size(32)));
using Bits = std::uint32_t __attribute__((vector_size(32)));

TW_INLINE Vec splat(float x) { return _mm256_set1_ps(x); }
TW_INLINE Vec fma(Vec a, Vec b, Vec c) { return _mm256_fmadd_ps(a, b, c); }
TW_INLINE Vec at_least(Vec x, Vec bound) { return _mm256_max_ps(bound, x); }
TW_INLINE Vec at_most(Vec x, Vec bound) { return _mm256_min_ps(bound, x); }
TW_INLINE Vec sqrt(Vec x) { return _mm256_sqrt_ps(x); }

TW_INLINE Vec zip_low(Vec a, Vec b) {
  return _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x20);
}

TW_INLINE Vec zip_high(Vec a, Vec b) {
  return _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x31);
}

// Zips cross the two halves of a register, which is slow. This crosses them in one round of three.
#define TW_NATIVE_TRANSPOSE
TW_INLINE void transpose(Vec (&rows)[kLanes]) {
  TW_UNROLL
  for (int half = 0; half < kLanes; half += 4) {
    Vec* r = rows + half;
    const Vec low[] = {_mm256_unpacklo_ps(r[0], r[1]), _mm256_unpacklo_ps(r[2], r[3])};
    const Vec high[] = {_mm256_unpackhi_ps(r[0], r[1]), _mm256_unpackhi_ps(r[2], r[3])};
    r[0] = _mm256_shuffle_ps(low[0], low[1], 0x44);
    r[1] = _mm256_shuffle_ps(low[0], low[1], 0xEE);
    r[2] = _mm256_shuffle_ps(high[0], high[1], 0x44);
    r[3] = _mm256_shuffle_ps(high[0], high[1], 0xEE);
  }
  TW_UNROLL
  for (int i = 0; i < 4; ++i) {
    const Vec upper = rows[i];
    rows[i] = _mm256_permute2f128_ps(upper, rows[i + 4], 0x20);
    rows[i + 4] = _mm256_permute2f128_ps(upper, rows[i + 4], 0x31);
  }
}

TW_INLINE Vec permute(Vec x, Bits lanes) { return _mm256_permutevar8x32_ps(x, __m256i(lanes)); }

TW_INLINE Vec load(const float* from) { return _mm256_loadu_ps(from); }
TW_INLINE void store(float* to, Vec x) { _mm256_storeu_ps(to, x); }

TW_INLINE Bits load_words(const BFloat16* from) {
  return Bits(_mm256_cvtepu16_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
}

TW_INLINE void store_words(BFloat16* to, Bits x) {
  const __m128i low = _mm256_castsi256_si128(__m256i(x));
  const __m128i high = _mm256_extracti128_si256(__m256i(x), 1);
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm_packus_epi32(low, high));
}

TW_INLINE Vec from_integers(Bits x) { return _mm256_cvtepi32_ps(__m256i(x)); }
TW_INLINE Bits load_bytes(const std::uint8_t* from) {
  return Bits(_mm256_cvtepu8_epi32(_mm_loadu_si64(from)));
}
TW_INLINE Bits load_bytes(const std::int8_t* from) {
  return Bits(_mm256_cvtepi8_epi32(_mm_loadu_si64(from)));
}

TW_INLINE void store_bytes(void* to, Bits x) {
  const __m256i halves = _mm256_shuffle_epi8(__m256i(x), _mm256_set1_epi32(0x0C080400));
  _mm_storeu_si64(
      to, _mm_unpacklo_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1)));
}

// Each vector's bytes go to a word of their own in either half, and one permutation orders those.
template <int N> TW_INLINE void store_bytes(void* to, const Bits (&x)[N], Bits addend) {
  static_assert(N <= 4);
  using Bytes = std::uint8_t __attribute__((vector_size(32)));
  const auto low_bytes = __m256i(Bits{} + 0x0C080400U);
  auto packed = Bits(_mm256_shuffle_epi8(__m256i(x[0]), low_bytes));
  [&]<int... I>(std::integer_sequence<int, I...>) TW_INLINE_LAMBDA {
    ((packed = Bits(_mm256_blend_epi32(
          __m256i(packed), _mm256_shuffle_epi8(__m256i(x[I + 1]), low_bytes), 0x22 << I))),
     ...);
  }(std::make_integer_sequence<int, N - 1>{});
  const Bytes sums = Bytes(packed) + Bytes(_mm256_shuffle_epi8(__m256i(addend), __m256i{}));
  const Vec ordered = permute(Vec(sums), Bits{0, 4, 1, 5, 2, 6, 3, 7});
  __builtin_memcpy(to, &ordered, std::size_t{N} * kLanes);
}

inline constexpr int kTableBits = 4;
TW_INLINE Bits table_bytes(const std::uint8_t* table, Bits indices) {
  const __m128i entries = _mm_loadu_si128(reinterpret_cast<const __m128i*>(table));
  return Bits(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(entries), __m256i(indices)));
}

TW_INLINE Bits load_pairs(const std::int8_t* from) {
  return Bits(_mm256_cvtepi8_epi16(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
}
TW_INLINE Bits load_pairs(const std::uint8_t* from) {
  return Bits(_mm256_cvtepu8_epi16(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
}
TW_INLINE Bits dot_pairs(Bits a, Bits b) { return Bits(_mm256_madd_epi16(__m256i(a), __m256i(b))); }

// The same for unsigned bytes by signed ones, into 16 bits. It saturates.
TW_INLINE Bits dot_byte_pairs(Bits a, Bits b) {
  return Bits(_mm256_maddubs_epi16(__m256i(a), __m256i(b)));
}

TW_INLINE Vec load(const Half* from) {
  return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
}

TW_INLINE void store(Half* to, Vec x) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

} // namespace tilework::TW_ISA
