// The vector type that kernel bodies are written over.
//
// The build compiles each kernel file once for each ISA. TW_ISA names the namespace, and
// TW_SIMD_HEADER the header that defines `Vec` and its primitives. `Vec` is a compiler vector, so
// arithmetic, comparisons and `?:` work lane by lane; this file adds what all ISAs build alike.
#pragma once

#include <concepts>

#include TW_SIMD_HEADER

namespace tilework::TW_ISA {

inline constexpr float kInfinity = __builtin_inff();

TW_INLINE Bits to_bits(Vec x) { return __builtin_bit_cast(Bits, x); }
TW_INLINE Vec from_bits(Bits x) { return __builtin_bit_cast(Vec, x); }
TW_INLINE Vec abs(Vec x) { return from_bits(to_bits(x) & 0x7FFFFFFFU); }
TW_INLINE Vec clamp(Vec x, Vec low, Vec high) { return at_most(at_least(x, low), high); }

#ifndef TW_NATIVE_RECIPROCAL
// Right to 14 bits at least.
TW_INLINE Vec coarse_quotient(Vec a, Vec b) { return a / b; }
#endif

// Keeps the compiler from loading a value again for each use: wide loads are the scarcer resource.
TW_INLINE Vec in_register(Vec x) {
#ifdef __AVX512F__
  asm("" : "+v"(x));
#endif
  return x;
}

// The next of a run of addresses. The compiler would work them all out beforehand, and spill them.
template <class T> TW_INLINE T* stepped(T* address, Index step) {
  address += step;
  asm("" : "+r"(address));
  return address;
}

// NaN if either side is.
TW_INLINE Vec maximum(Vec a, Vec b) { return b != b ? b : at_least(a, b); }
TW_INLINE Vec minimum(Vec a, Vec b) { return b != b ? b : at_most(a, b); }

TW_INLINE Vec load(const BFloat16* from) { return from_bits(load_words(from) << 16); }

#ifndef TW_NATIVE_BFLOAT16
// Rounds to nearest even. A NaN is made quiet, lest cutting its payload leave an infinity.
TW_INLINE void store(BFloat16* to, Vec x) {
  const Bits bits = to_bits(x);
  const Bits rounded = bits + 0x7FFFU + ((bits >> 16) & 1U);
  store_words(to, (x != x ? bits | 0x00400000U : rounded) >> 16);
}
#endif

TW_INLINE Vec load(const std::uint8_t* from) { return from_integers(load_bytes(from)); }
TW_INLINE Vec load(const std::int8_t* from) { return from_integers(load_bytes(from)); }
TW_INLINE Vec load(const std::int16_t* from) {
  return from_integers(load_words(reinterpret_cast<const BFloat16*>(from)) << 16) * 0x1p-16F;
}

#ifndef TW_BIASED_BYTES
// The bytes' values plus a constant, with which an ISA may save the conversion.
inline constexpr float kByteBias = 0;
TW_INLINE Vec load_biased(const std::uint8_t* from) { return load(from); }
#endif

// Floats near this are spaced 1 apart. Adding it rounds a small number to nearest even, and leaves
// that integer in the low bits, which are what a store to integers takes.
inline constexpr float kRounder = 0x1.8p23F;

TW_INLINE void store(std::uint8_t* to, Vec x) { store_bytes(to, to_bits(x)); }
TW_INLINE void store(std::int8_t* to, Vec x) { store_bytes(to, to_bits(x)); }
TW_INLINE void store(std::int16_t* to, Vec x) {
  store_words(reinterpret_cast<BFloat16*>(to), to_bits(x) & 0xFFFFU);
}

// Copies fewer than 2 * Chunk elements with moves of fixed sizes.
template <int Chunk, class T> TW_INLINE void copy_short(T* to, const T* from, Index count) {
  if constexpr (Chunk > 0) {
    const Index moved = count & Chunk;
    if (moved != 0) {
      __builtin_memcpy(to, from, Chunk * sizeof(T));
    }
    copy_short<Chunk / 2>(to + moved, from + moved, count);
  }
}

// The same for fewer elements than a vector has lanes, into a vector's worth of zeros.
template <class T> TW_INLINE void load_partly(T (&to)[kLanes], const T* from, Index count) {
  if constexpr (kMaskedAccess) {
    load_masked(to, from, count);
  } else {
    copy_short<kLanes / 2>(to, from, count);
  }
}

// Floats go straight into their lanes: a whole load would have to wait for those short stores.
template <class V> TW_INLINE V load_lanes(const float* from, Index count) {
  using Quad = float __attribute__((vector_size(16)));
  if constexpr (sizeof(V) == sizeof(Quad)) {
    V x{};
    TW_UNROLL
    for (int i = 0; i < 3; ++i) {
      x[i] = i < count ? from[i] : 0;
    }
    return x;
  } else {
    const Quad rest = load_lanes<Quad>(from + (count & 4), count & 3);
    if (count < 4) {
      return V{rest[0], rest[1], rest[2]};
    }
    return V{from[0], from[1], from[2], from[3], rest[0], rest[1], rest[2]};
  }
}

// The first `count` lanes, or all if there are more. The rest are zero and are not read.
template <class T> TW_INLINE Vec load(const T* from, Index count) {
  if (count >= kLanes) {
    return load(from);
  }
  if constexpr (std::same_as<T, float> && !kMaskedAccess && kLanes > 1) {
    return load_lanes<Vec>(from, count);
  } else {
    T lanes[kLanes] = {};
    load_partly(lanes, from, count);
    return load(lanes);
  }
}

template <class T> TW_INLINE void store(T* to, Vec x, Index count) {
  if (count >= kLanes) {
    store(to, x);
    return;
  }
  T lanes[kLanes];
  store(lanes, x);
  if constexpr (kMaskedAccess) {
    store_masked(to, lanes, count);
  } else {
    copy_short<kLanes / 2>(to, lanes, count);
  }
}

// Two neighbouring vectors, which an ISA may narrow at once.
template <class T> TW_INLINE void store_pair(T* to, Vec first, Vec second) {
  store(to, first);
  store(to + kLanes, second);
}

TW_INLINE float first_lane(Vec x) {
  float lanes[kLanes];
  store(lanes, x);
  return lanes[0];
}

// One element in every lane.
TW_INLINE Vec load_splat(const float* from) { return splat(*from); }
template <class T> TW_INLINE Vec load_splat(const T* from) {
  return splat(first_lane(load(from, 1)));
}

// x in the first `count` lanes, `other` in the rest.
TW_INLINE Vec keep_first(Vec x, Index count, Vec other) {
  static constexpr float kLaneNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load(kLaneNumbers) < splat(static_cast<float>(count)) ? x : other;
}

// `combine` over all lanes, in every lane.
template <class Combine> TW_INLINE Vec across_lanes(Vec x, Combine combine) {
  TW_UNROLL
  for (int span = 1; span < kLanes; span *= 2) {
    x = combine(zip_low(x, x), zip_high(x, x));
  }
  return x;
}

// The same for kLanes vectors at once, which it spoils. Lane i has the result of vector i.
template <class Combine> TW_INLINE Vec across_each(Vec (&x)[kLanes], Combine combine) {
  TW_UNROLL
  for (int half = kLanes / 2; half > 0; half /= 2) {
    TW_UNROLL
    for (int i = 0; i < half; ++i) {
      x[i] = combine(zip_low(x[i], x[i + half]), zip_high(x[i], x[i + half]));
    }
  }
  return x[0];
}

// Afterwards the N vectors, read in order, hold lane 0 of each input, then lane 1, and so on.
template <int N> TW_INLINE void interleave(Vec (&rows)[N]) {
  TW_UNROLL
  for (int span = 1; span < N; span *= 2) {
    Vec zipped[N];
    TW_UNROLL
    for (int i = 0; i < N / 2; ++i) {
      zipped[2 * i] = zip_low(rows[i], rows[i + N / 2]);
      zipped[2 * i + 1] = zip_high(rows[i], rows[i + N / 2]);
    }
    TW_UNROLL
    for (int i = 0; i < N; ++i) {
      rows[i] = zipped[i];
    }
  }
}

#ifndef TW_NATIVE_TRANSPOSE
TW_INLINE void transpose(Vec (&rows)[kLanes]) { interleave(rows); }
#endif

TW_INLINE void prefetch_to_l1(const void* address) { __builtin_prefetch(address, 0, 3); }
TW_INLINE void prefetch_to_l2(const void* address) { __builtin_prefetch(address, 0, 2); }

} // namespace tilework::TW_ISA
