// One lane, in portable C++: the reference for what each ISA's header provides.
#pragma once

#include "core/types.h"

namespace tilework::TW_ISA {

inline constexpr int kLanes = 1;
inline constexpr int kRegisters = 16;
inline constexpr bool kMaskedAccess = false; // Whether the ISA has load_masked and store_masked.

using Vec = float;
using Bits = std::uint32_t;

TW_INLINE Vec splat(float x) { return x; }

// a * b + c, fused wherever the ISA has the instruction.
TW_INLINE Vec fma(Vec a, Vec b, Vec c) { return a * b + c; }

// A NaN in x comes through; a NaN in the bound may not.
TW_INLINE Vec at_least(Vec x, Vec bound) { return x < bound ? bound : x; }
TW_INLINE Vec at_most(Vec x, Vec bound) { return x > bound ? bound : x; }

TW_INLINE Vec sqrt(Vec x) { return __builtin_sqrtf(x); }

// The lanes a0 b0 a1 b1 ... fill two vectors: these are the first and the second.
TW_INLINE Vec zip_low(Vec a, Vec /*b*/) { return a; }
TW_INLINE Vec zip_high(Vec /*a*/, Vec b) { return b; }

// Lane i of the result is lane `lanes[i]` of x.
TW_INLINE Vec permute(Vec x, Bits /*lanes*/) { return x; }

TW_INLINE Vec load(const float* from) { return *from; }
TW_INLINE void store(float* to, Vec x) { *to = x; }

// The 16 bits of a BF16, in the low half of each lane.
TW_INLINE Bits load_words(const BFloat16* from) { return from->bits; }
TW_INLINE void store_words(BFloat16* to, Bits x) { to->bits = static_cast<std::uint16_t>(x); }

// Lanes as signed integers. A store keeps the low byte of each.
TW_INLINE Vec from_integers(Bits x) { return static_cast<float>(static_cast<std::int32_t>(x)); }
TW_INLINE Bits load_bytes(const std::uint8_t* from) { return *from; }
TW_INLINE Bits load_bytes(const std::int8_t* from) {
  return static_cast<Bits>(std::int32_t{*from});
}
TW_INLINE void store_bytes(void* to, Bits x) {
  *static_cast<std::uint8_t*>(to) = static_cast<std::uint8_t>(x);
}

// The low bytes of up to four vectors, after adding one that is the same in every lane.
template <int N> TW_INLINE void store_bytes(void* to, const Bits (&x)[N], Bits addend) {
  for (int i = 0; i < N; ++i) {
    store_bytes(static_cast<std::uint8_t*>(to) + i, x[i] + addend);
  }
}

// Each byte of the result is the entry that its index names, of a table of 2^kTableBits.
inline constexpr int kTableBits = 8;
TW_INLINE Bits table_bytes(const std::uint8_t* table, Bits indices) {
  Bits bytes = 0;
  for (int shift = 0; shift < 32; shift += 8) {
    bytes |= Bits{table[indices >> shift & 0xFFU]} << shift;
  }
  return bytes;
}

// Each lane as two 16-bit integers. Only the broadcast loop multiplies them, so NEON cannot.
template <class Byte> TW_INLINE Bits load_pairs(const Byte* from) {
  return (load_bytes(from) & 0xFFFFU) | load_bytes(from + 1) << 16;
}
TW_INLINE Bits dot_pairs(Bits a, Bits b) {
  const auto product = [&](int shift) TW_INLINE_LAMBDA {
    return static_cast<Bits>(static_cast<std::int16_t>(a >> shift) *
                             static_cast<std::int16_t>(b >> shift));
  };
  return product(0) + product(16);
}

TW_INLINE Vec load(const Half* from) {
  const Bits sign = Bits{from->bits & 0x8000U} << 16;
  const Bits magnitude = from->bits & 0x7FFFU;
  Bits wide = (magnitude << 13) + ((127U - 15U) << 23);
  if (magnitude >= 0x7C00U) {
    wide |= 0x7F800000U;
  } else if (magnitude < 0x0400U) {
    wide = __builtin_bit_cast(Bits, static_cast<float>(magnitude) * 0x1p-24F);
  }
  return __builtin_bit_cast(float, sign | wide);
}

TW_INLINE void store(Half* to, Vec x) {
  const Bits bits = __builtin_bit_cast(Bits, x);
  const Bits magnitude = bits & 0x7FFFFFFFU;
  Bits narrow = 0;
  if (magnitude >= 0x47800000U) { // 65536 and beyond, or NaN.
    narrow = magnitude > 0x7F800000U ? 0x7E00U : 0x7C00U;
  } else if (magnitude < 0x38800000U) {
    // Subnormal. Floats near 0.5 are spaced 2^-24 apart, so the addition does the rounding.
    narrow = __builtin_bit_cast(Bits, __builtin_fabsf(x) + 0.5F) - 0x3F000000U;
  } else {
    narrow = (magnitude - ((127U - 15U) << 23) + 0xFFFU + ((magnitude >> 13) & 1U)) >> 13;
  }
  to->bits = static_cast<std::uint16_t>(narrow | ((bits >> 16) & 0x8000U));
}

} // namespace tilework::TW_ISA
