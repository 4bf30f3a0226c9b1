// The intrinsics of AVX-512 and AVX-VNNI that the kernels use, lane by lane as Intel's manual
// defines them. qemu has neither, so this is how a host without them checks those kernels: all but
// their machine code.
#pragma once

#include <immintrin.h>

#include <cstdint>
#include <cstring>

namespace modelled {

using Words = std::uint32_t __attribute__((vector_size(64)));
using Integers = std::int32_t __attribute__((vector_size(64)));
using Bytes = std::uint8_t __attribute__((vector_size(16)));
using SignedBytes = std::int8_t __attribute__((vector_size(16)));
using Shorts = std::uint16_t __attribute__((vector_size(32)));

template <class Vector, class Lane> static inline Vector by_lane(Lane lane) {
  Vector result;
  for (int i = 0; i < 16; ++i) {
    result[i] = lane(i);
  }
  return result;
}

template <class Vector>
[[gnu::noinline]] static Vector load(const void* from, unsigned mask = 0xFFFF) {
  Vector result{};
  constexpr int kSize = sizeof(Vector) / 16;
  for (int i = 0; i < 16; ++i) {
    if (((mask >> i) & 1U) != 0) {
      std::memcpy(reinterpret_cast<char*>(&result) + i * kSize,
                  static_cast<const char*>(from) + i * kSize, kSize);
    }
  }
  return result;
}

template <class Vector> [[gnu::noinline]] static void store(void* to, unsigned mask, Vector x) {
  constexpr int kSize = sizeof(Vector) / 16;
  for (int i = 0; i < 16; ++i) {
    if (((mask >> i) & 1U) != 0) {
      std::memcpy(static_cast<char*>(to) + i * kSize, reinterpret_cast<char*>(&x) + i * kSize,
                  kSize);
    }
  }
}

[[gnu::noinline, gnu::unused]] static __m512 fmadd(__m512 a, __m512 b, __m512 c) {
  return by_lane<__m512>([&](int i) { return __builtin_fmaf(a[i], b[i], c[i]); });
}

// With a NaN on either side, these give the second operand.
static inline __m512 max(__m512 a, __m512 b) { return a > b ? a : b; }
static inline __m512 min(__m512 a, __m512 b) { return a < b ? a : b; }

// By its bits, since it may hold integers that look like NaN or a denormal.
static inline __m512 set1(float x) {
  return __m512(Words{} + __builtin_bit_cast(std::uint32_t, x));
}

static inline __m512 sqrt(__m512 x) {
  return by_lane<__m512>([&](int i) { return __builtin_sqrtf(x[i]); });
}

[[gnu::noinline, gnu::unused]] static __m512 permute(__m512 a, __m512i index, __m512 b) {
  const auto from = Words(index);
  return by_lane<__m512>([&](int i) { return ((from[i] & 16U) != 0 ? b : a)[from[i] & 15U]; });
}

[[gnu::noinline, gnu::unused]] static __m512 from_half(__m256i x) {
  return by_lane<__m512>([&](int i) { return _cvtsh_ss(Shorts(x)[i]); });
}

[[gnu::noinline, gnu::unused]] static __m256i to_half(__m512 x) {
  return __m256i(by_lane<Shorts>([&](int i) { return _cvtss_sh(x[i], 0); }));
}

[[gnu::noinline, gnu::unused]] static __m256i to_bfloat16(__m512 x) {
  return __m256i(by_lane<Shorts>([&](int i) {
    const std::uint32_t bits = Words(x)[i];
    if ((bits & 0x7F800000U) == 0) {
      return (bits >> 16) & 0x8000U;
    }
    return x[i] != x[i] ? (bits >> 16) | 0x40U : (bits + 0x7FFFU + ((bits >> 16) & 1U)) >> 16;
  }));
}

// The odd product is added first.
[[gnu::noinline, gnu::unused]] static __m512 dot(__m512 sum, Words a, Words b) {
  sum = fmadd(__m512(a & 0xFFFF0000U), __m512(b & 0xFFFF0000U), sum);
  return fmadd(__m512(a << 16), __m512(b << 16), sum);
}

// Adds the products of the parts of each lane, which have the types A and B.
template <class A, class B, class Vector>
[[gnu::noinline]] static Vector dot_integers(Vector sum, Vector a, Vector b) {
  A left[sizeof a / sizeof(A)];
  B right[sizeof b / sizeof(B)];
  std::uint32_t sums[sizeof sum / 4];
  std::memcpy(left, &a, sizeof a);
  std::memcpy(right, &b, sizeof b);
  std::memcpy(sums, &sum, sizeof sum);
  for (std::size_t i = 0; i < sizeof a / sizeof(A); ++i) {
    sums[i * sizeof(A) / 4] += left[i] * right[i];
  }
  return __builtin_bit_cast(Vector, sums);
}

[[gnu::noinline, gnu::unused]] static __m512i dot_byte_pairs(__m512i a, __m512i b) {
  std::uint8_t left[sizeof a];
  std::int8_t right[sizeof b];
  std::int16_t sums[sizeof a / 2];
  std::memcpy(left, &a, sizeof a);
  std::memcpy(right, &b, sizeof b);
  for (std::size_t i = 0; i < sizeof a; i += 2) {
    const int sum = left[i] * right[i] + left[i + 1] * right[i + 1];
    sums[i / 2] = static_cast<std::int16_t>(sum > 32767 ? 32767 : sum < -32768 ? -32768 : sum);
  }
  return __builtin_bit_cast(__m512i, sums);
}

// Within each 16 bytes. Where the mask is off, `kept` stays.
[[gnu::noinline, gnu::unused]] static __m512i shuffle_bytes(__m512i kept, std::uint64_t mask,
                                                            __m512i x, __m512i index) {
  using Wide = std::uint8_t __attribute__((vector_size(64)));
  auto result = Wide(kept);
  for (int i = 0; i < 64; ++i) {
    if (const int from = Wide(index)[i]; ((mask >> i) & 1U) != 0) {
      result[i] = from >= 128 ? 0 : Wide(x)[i / 16 * 16 + from % 16];
    }
  }
  return __m512i(result);
}

static inline __m512i broadcast_quarter(__m128i x) {
  return __builtin_shufflevector(x, x, 0, 1, 0, 1, 0, 1, 0, 1);
}

template <class Byte> static inline __m512i widen_bytes(__m256i x) {
  typedef Byte Narrow __attribute__((vector_size(32)));
  using Wide = std::int16_t __attribute__((vector_size(64)));
  return __m512i(__builtin_convertvector(Narrow(x), Wide));
}

static inline __m512i join_halves(__m256i low, __m256i high) {
  return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
}

static inline __m512i with_high_half(__m512i x, __m256i high) {
  return join_halves(__builtin_shufflevector(x, x, 0, 1, 2, 3), high);
}

// The manual promises 14 bits, and this keeps no more.
static inline __m512 reciprocal(__m512 x) { return __m512(Words(1.0F / x) & 0xFFFFFE00U); }

} // namespace modelled

#define _mm512_set1_ps modelled::set1
#define _mm512_fmadd_ps modelled::fmadd
#define _mm512_max_ps modelled::max
#define _mm512_min_ps modelled::min
#define _mm512_sqrt_ps modelled::sqrt
#define _mm512_permutex2var_ps modelled::permute
#define _mm512_permutexvar_ps(index, x) modelled::permute(x, index, x)
#define _mm512_loadu_ps modelled::load<__m512>
#define _mm256_loadu_epi16 modelled::load<__m256i>
#define _mm512_maskz_loadu_ps(mask, from) modelled::load<__m512>(from, mask)
#define _mm256_maskz_loadu_epi16(mask, from) modelled::load<__m256i>(from, mask)
#define _mm512_storeu_ps(to, x) modelled::store(to, 0xFFFF, x)
#define _mm256_storeu_epi16(to, x) modelled::store(to, 0xFFFF, x)
#define _mm512_mask_storeu_ps modelled::store
#define _mm256_mask_storeu_epi16 modelled::store
#define _mm512_cvtepu16_epi32(x) __builtin_convertvector(modelled::Shorts(x), modelled::Words)
#define _mm512_cvtepi32_epi16(x)                                                                   \
  __m256i(__builtin_convertvector(modelled::Words(x), modelled::Shorts))
#define _mm_loadu_epi8 modelled::load<__m128i>
#define _mm_maskz_loadu_epi8(mask, from) modelled::load<__m128i>(from, mask)
#define _mm_storeu_epi8(to, x) modelled::store(to, 0xFFFF, x)
#define _mm_mask_storeu_epi8 modelled::store
#define _mm512_cvtepu8_epi32(x) __builtin_convertvector(modelled::Bytes(x), modelled::Words)
#define _mm512_cvtepi8_epi32(x)                                                                    \
  __builtin_convertvector(modelled::SignedBytes(x), modelled::Integers)
#define _mm512_cvtepi32_epi8(x)                                                                    \
  __m128i(__builtin_convertvector(modelled::Words(x), modelled::Bytes))
#define _mm512_mask_shuffle_epi8 modelled::shuffle_bytes
#define _mm512_shuffle_epi8(x, index) modelled::shuffle_bytes(__m512i{}, ~0ULL, x, index)
#define _mm512_broadcast_i32x4 modelled::broadcast_quarter
#define _mm512_cvtepi32_ps(x) __builtin_convertvector(modelled::Integers(x), __m512)
#define _mm512_cvtepi8_epi16 modelled::widen_bytes<std::int8_t>
#define _mm512_cvtepu8_epi16 modelled::widen_bytes<std::uint8_t>
#define _mm256_loadu_epi8 modelled::load<__m256i>
#define _mm512_castsi256_si512(x) modelled::join_halves(x, ~__m256i{}) // The rest is undefined.
#undef _mm512_inserti64x4 // GCC has it as a macro when it does not optimise.
#define _mm512_inserti64x4(x, high, one) modelled::with_high_half(x, high)
#define _mm512_permutex2var_epi32(a, index, b)                                                     \
  __m512i(modelled::permute(__m512(a), index, __m512(b)))
#define _mm512_rcp14_ps modelled::reciprocal
#define _mm512_dpbusd_epi32 modelled::dot_integers<std::uint8_t, std::int8_t>
#define _mm512_dpwssd_epi32 modelled::dot_integers<std::int16_t, std::int16_t>
#define _mm256_dpbusd_avx_epi32 _mm512_dpbusd_epi32
#define _mm256_dpwssd_avx_epi32 _mm512_dpwssd_epi32
#define _mm512_madd_epi16(a, b) _mm512_dpwssd_epi32(__m512i{}, a, b)
#define _mm512_maddubs_epi16 modelled::dot_byte_pairs
#define _mm512_cvtph_ps modelled::from_half
#undef _mm512_cvtps_ph // GCC has it as a macro when it does not optimise.
#define _mm512_cvtps_ph(x, rounding) modelled::to_half(x)
#define _mm512_cvtneps_pbh modelled::to_bfloat16
#define _mm512_cvtne2ps_pbh(high, low)                                                             \
  __builtin_shufflevector(modelled::Shorts(modelled::to_bfloat16(low)),                            \
                          modelled::Shorts(modelled::to_bfloat16(high)), 0, 1, 2, 3, 4, 5, 6, 7,   \
                          8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25,    \
                          26, 27, 28, 29, 30, 31)
#define _mm512_dpbf16_ps(sum, a, b) modelled::dot(sum, modelled::Words(a), modelled::Words(b))

#ifdef MODEL_BF16
#define __AVX512BF16__ 1
#endif
