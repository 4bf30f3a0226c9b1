// Four lanes: AArch64 Advanced SIMD. scalar.h says what each function means.
#pragma once

#include <arm_neon.h>

#include "core/types.h"

namespace tilework::TW_ISA {

inline constexpr int kLanes = 4;
inline constexpr int kRegisters = 32;
inline constexpr bool kMaskedAccess = false;

using Vec = float32x4_t;
using Bits = uint32x4_t;

TW_INLINE Vec splat(float x) { return vdupq_n_f32(x); }
TW_INLINE Vec fma(Vec a, Vec b, Vec c) { return vfmaq_f32(c, a, b); }
TW_INLINE Vec at_least(Vec x, Vec bound) { return vmaxq_f32(x, bound); }
TW_INLINE Vec at_most(Vec x, Vec bound) { return vminq_f32(x, bound); }
TW_INLINE Vec sqrt(Vec x) { return vsqrtq_f32(x); }

TW_INLINE Vec zip_low(Vec a, Vec b) { return vzip1q_f32(a, b); }
TW_INLINE Vec zip_high(Vec a, Vec b) { return vzip2q_f32(a, b); }

TW_INLINE Vec permute(Vec x, Bits lanes) {
  const Bits bytes = lanes * 0x04040404U + 0x03020100U;
  return vreinterpretq_f32_u8(vqtbl1q_u8(vreinterpretq_u8_f32(x), vreinterpretq_u8_u32(bytes)));
}

TW_INLINE Vec load(const float* from) { return vld1q_f32(from); }
TW_INLINE void store(float* to, Vec x) { vst1q_f32(to, x); }

TW_INLINE Bits load_words(const BFloat16* from) { return vmovl_u16(vld1_u16(&from->bits)); }
TW_INLINE void store_words(BFloat16* to, Bits x) { vst1_u16(&to->bits, vmovn_u32(x)); }

TW_INLINE Vec from_integers(Bits x) { return vcvtq_f32_s32(vreinterpretq_s32_u32(x)); }

TW_INLINE uint32x2_t load_word(const void* from) {
  std::uint32_t word = 0;
  __builtin_memcpy(&word, from, sizeof word);
  return vdup_n_u32(word);
}

TW_INLINE Bits load_bytes(const std::uint8_t* from) {
  return vmovl_u16(vget_low_u16(vmovl_u8(vreinterpret_u8_u32(load_word(from)))));
}

TW_INLINE Bits load_bytes(const std::int8_t* from) {
  return vreinterpretq_u32_s32(
      vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_u32(load_word(from))))));
}

TW_INLINE void store_bytes(void* to, Bits x) {
  const uint8x8_t low = vqtbl1_u8(vreinterpretq_u8_u32(x), vcreate_u8(0x0C080400));
  const std::uint32_t word = vget_lane_u32(vreinterpret_u32_u8(low), 0);
  __builtin_memcpy(to, &word, sizeof word);
}

template <int N> TW_INLINE void store_bytes(void* to, const Bits (&x)[N], Bits addend) {
  static_assert(N <= 4);
  const auto evens = [&](int i) TW_INLINE_LAMBDA {
    return vreinterpretq_u8_u16(
        vuzp1q_u16(vreinterpretq_u16_u32(x[i % N]), vreinterpretq_u16_u32(x[(i + 1) % N])));
  };
  const uint8x16_t bytes =
      vuzp1q_u8(evens(0), evens(N > 2 ? 2 : 0)) + vdupq_laneq_u8(vreinterpretq_u8_u32(addend), 0);
  __builtin_memcpy(to, &bytes, std::size_t{N} * kLanes);
}

inline constexpr int kTableBits = 6;
TW_INLINE Bits table_bytes(const std::uint8_t* table, Bits indices) {
  return vreinterpretq_u32_u8(vqtbl4q_u8(vld1q_u8_x4(table), vreinterpretq_u8_u32(indices)));
}

TW_INLINE Bits load_pairs(const std::int8_t* from) {
  return vreinterpretq_u32_s16(vmovl_s8(vld1_s8(from)));
}
TW_INLINE Bits load_pairs(const std::uint8_t* from) {
  return vreinterpretq_u32_u16(vmovl_u8(vld1_u8(from)));
}

TW_INLINE Vec load(const Half* from) {
  return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(&from->bits)));
}

TW_INLINE void store(Half* to, Vec x) {
  vst1_u16(&to->bits, vreinterpret_u16_f16(vcvt_f16_f32(x)));
}

#ifdef __ARM_FEATURE_BF16_VECTOR_ARITHMETIC
#define TW_NATIVE_BFLOAT16
TW_INLINE void store(BFloat16* to, Vec x) {
  vst1_u16(&to->bits, vreinterpret_u16_bf16(vcvt_bf16_f32(x)));
}
// Each lane of `a` and `b` holds two BF16 values.
TW_INLINE Vec add_pair_products(Vec sum, Vec a, Vec b) {
  return vbfdotq_f32(sum, vreinterpretq_bf16_f32(a), vreinterpretq_bf16_f32(b));
}
#endif

} // namespace tilework::TW_ISA
