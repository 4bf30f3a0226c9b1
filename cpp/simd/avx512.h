// Sixteen lanes: AVX-512 F, BW, DQ and VL. scalar.h says what each function means.
#pragma once

#include <immintrin.h>

#include "core/types.h"

namespace tilework::TW_ISA {

inline constexpr int kLanes = 16;
inline constexpr int kRegisters = 32;
inline constexpr bool kMaskedAccess = true;

using Vec = float __attribute__((vector_size(64)));
using Bits = std::uint32_t __attribute__((vector_size(64)));

TW_INLINE Vec splat(float x) { return _mm512_set1_ps(x); }
TW_INLINE Vec fma(Vec a, Vec b, Vec c) { return _mm512_fmadd_ps(a, b, c); }
TW_INLINE Vec at_least(Vec x, Vec bound) { return _mm512_max_ps(bound, x); }
TW_INLINE Vec at_most(Vec x, Vec bound) { return _mm512_min_ps(bound, x); }
TW_INLINE Vec sqrt(Vec x) { return _mm512_sqrt_ps(x); }

#define TW_NATIVE_RECIPROCAL
TW_INLINE Vec coarse_quotient(Vec a, Vec b) { return a * _mm512_rcp14_ps(b); }

inline constexpr Bits kZipLanes = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};

TW_INLINE Vec zip_low(Vec a, Vec b) { return _mm512_permutex2var_ps(a, __m512i(kZipLanes), b); }
TW_INLINE Vec zip_high(Vec a, Vec b) {
  return _mm512_permutex2var_ps(a, __m512i(kZipLanes + 8U), b);
}

TW_INLINE Vec permute(Vec x, Bits lanes) { return _mm512_permutexvar_ps(__m512i(lanes), x); }

TW_INLINE Vec load(const float* from) { return _mm512_loadu_ps(from); }
TW_INLINE void store(float* to, Vec x) { _mm512_storeu_ps(to, x); }

TW_INLINE Bits load_words(const BFloat16* from) {
  return Bits(_mm512_cvtepu16_epi32(_mm256_loadu_epi16(from)));
}

TW_INLINE void store_words(BFloat16* to, Bits x) {
  _mm256_storeu_epi16(to, _mm512_cvtepi32_epi16(__m512i(x)));
}

TW_INLINE Vec from_integers(Bits x) { return _mm512_cvtepi32_ps(__m512i(x)); }
TW_INLINE Bits load_bytes(const std::uint8_t* from) {
  return Bits(_mm512_cvtepu8_epi32(_mm_loadu_epi8(from)));
}
TW_INLINE Bits load_bytes(const std::int8_t* from) {
  return Bits(_mm512_cvtepi8_epi32(_mm_loadu_epi8(from)));
}
TW_INLINE void store_bytes(void* to, Bits x) {
  _mm_storeu_epi8(to, _mm512_cvtepi32_epi8(__m512i(x)));
}

// Byte shuffles stay within groups of four lanes, and take one turn where conversions take two.
#define TW_BIASED_BYTES
inline constexpr Bits kLaneIndices = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
inline constexpr float kByteBias = 0x1p23F;

TW_INLINE Vec load_biased(const std::uint8_t* from) {
  return Vec(_mm512_mask_shuffle_epi8(__m512i(splat(kByteBias)), 0x1111111111111111,
                                      _mm512_broadcast_i32x4(_mm_loadu_epi8(from)),
                                      __m512i(kLaneIndices)));
}

template <int N> TW_INLINE void store_bytes(void* to, const Bits (&x)[N], Bits addend) {
  static_assert(N <= 4);
  using Bytes = std::uint8_t __attribute__((vector_size(64)));
  const auto low_bytes = __m512i(Bits{} + 0x0C080400U);
  __m512i packed = _mm512_shuffle_epi8(__m512i(x[0]), low_bytes);
  TW_UNROLL
  for (int i = 1; i < N; ++i) {
    packed = _mm512_mask_shuffle_epi8(packed, 0x000F000F000F000FULL << (4 * i), __m512i(x[i]),
                                      low_bytes);
  }
  const Bytes sums = Bytes(packed) + Bytes(_mm512_shuffle_epi8(__m512i(addend), __m512i{}));
  const Vec ordered = permute(Vec(sums), (kLaneIndices & 3U) << 2 | kLaneIndices >> 2);
  __builtin_memcpy(to, &ordered, std::size_t{N} * kLanes);
}

inline constexpr int kTableBits = 4;
TW_INLINE Bits table_bytes(const std::uint8_t* table, Bits indices) {
  return Bits(_mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_loadu_epi8(table)), __m512i(indices)));
}

TW_INLINE Bits load_pairs(const std::int8_t* from) {
  return Bits(_mm512_cvtepi8_epi16(_mm256_loadu_epi16(from)));
}
TW_INLINE Bits load_pairs(const std::uint8_t* from) {
  return Bits(_mm512_cvtepu8_epi16(_mm256_loadu_epi16(from)));
}
TW_INLINE Bits dot_pairs(Bits a, Bits b) { return Bits(_mm512_madd_epi16(__m512i(a), __m512i(b))); }

// The same for unsigned bytes by signed ones, into 16 bits. It saturates.
TW_INLINE Bits dot_byte_pairs(Bits a, Bits b) {
  return Bits(_mm512_maddubs_epi16(__m512i(a), __m512i(b)));
}

TW_INLINE Vec load(const Half* from) { return _mm512_cvtph_ps(_mm256_loadu_epi16(from)); }

TW_INLINE void store(Half* to, Vec x) {
  _mm256_storeu_epi16(to, _mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

#ifdef __AVX512BF16__
#define TW_NATIVE_BFLOAT16
TW_INLINE void store(BFloat16* to, Vec x) {
  _mm256_storeu_epi16(to, __m256i(_mm512_cvtneps_pbh(x)));
}
TW_INLINE void store_pair(BFloat16* to, Vec first, Vec second) {
  _mm512_storeu_ps(to, Vec(_mm512_cvtne2ps_pbh(second, first)));
}
// Each lane of `a` and `b` holds two BF16 values.
TW_INLINE Vec add_pair_products(Vec sum, Vec a, Vec b) {
  return _mm512_dpbf16_ps(sum, __m512bh(a), __m512bh(b));
}
#endif

// Copies the first `count` elements of one vector's worth, and touches no memory past them.
// A load zeroes the rest of `to`, which is a whole vector long.
TW_INLINE __mmask16 first_lanes(Index count) { return static_cast<__mmask16>((1U << count) - 1); }

template <class T> TW_INLINE void load_masked(T* to, const T* from, Index count) {
  if constexpr (sizeof(T) == 4) {
    _mm512_storeu_ps(to, _mm512_maskz_loadu_ps(first_lanes(count), from));
  } else if constexpr (sizeof(T) == 1) {
    _mm_storeu_epi8(to, _mm_maskz_loadu_epi8(first_lanes(count), from));
  } else {
    _mm256_storeu_epi16(to, _mm256_maskz_loadu_epi16(first_lanes(count), from));
  }
}

template <class T> TW_INLINE void store_masked(T* to, const T* from, Index count) {
  if constexpr (sizeof(T) == 4) {
    _mm512_mask_storeu_ps(to, first_lanes(count), _mm512_loadu_ps(from));
  } else if constexpr (sizeof(T) == 1) {
    _mm_mask_storeu_epi8(to, first_lanes(count), _mm_loadu_epi8(from));
  } else {
    _mm256_mask_storeu_epi16(to, first_lanes(count), _mm256_loadu_epi16(from));
  }
}

} // namespace tilework::TW_ISA
