// Between what `load` and `store` move and the values that it stands for. Floats stand for
// themselves.
#pragma once

#include <concepts>

#include "kernels/contract.h"
#include "simd/vec.h"

namespace tilework::TW_ISA {

TW_INLINE bool holds_alike(const Source& from, const Destination& to) {
  return from.type == to.type && from.quantization.scale == to.quantization.scale &&
         from.quantization.zero_point == to.quantization.zero_point;
}

// `steps` gives the values in units of the scale.
template <class T> struct Decoder {
  TW_INLINE explicit Decoder(const Source& /*matrix*/) {}
  TW_INLINE Vec operator()(Vec stored) const { return stored; }
  TW_INLINE Vec read(const T* from) const { return load(from); }
  TW_INLINE Vec steps(const T* from) const { return load(from); }
  TW_INLINE Vec steps(const T* from, Index count) const { return load(from, count); }
};

template <std::integral T> struct Decoder<T> {
  TW_INLINE explicit Decoder(const Source& matrix)
      : zero(splat(static_cast<float>(matrix.quantization.zero_point))),
        biased_zero(zero + kByteBias), scale(splat(matrix.quantization.scale)) {}
  TW_INLINE Vec operator()(Vec stored) const { return (stored - zero) * scale; }
  TW_INLINE Vec read(const T* from) const { return steps(from) * scale; }
  TW_INLINE Vec steps(const T* from) const {
    if constexpr (std::same_as<T, std::uint8_t>) {
      return load_biased(from) - biased_zero;
    } else {
      return load(from) - zero;
    }
  }
  TW_INLINE Vec steps(const T* from, Index count) const { return load(from, count) - zero; }

  Vec zero;
  Vec biased_zero;
  Vec scale;
};

template <class T> struct Encoder {
  TW_INLINE explicit Encoder(const Destination& /*matrix*/) {}
  TW_INLINE Vec operator()(Vec x) const { return x; }
};

// It serves either signedness. The zero point is added after rounding, lest it move the ties.
template <std::integral T> struct Encoder<T> {
  Encoder() = default;
  TW_INLINE explicit Encoder(const Destination& matrix)
      : inverse(splat(matrix.quantization.inverse)),
        zero(Bits{} + static_cast<std::uint32_t>(matrix.quantization.zero_point)),
        low(splat(kRounder - static_cast<float>(matrix.quantization.zero_point +
                                                (matrix.type == DType::int8 ? 128 : 0)))),
        high(low + 255.0F) {}

  // Afterwards it also clamps, at no cost.
  TW_INLINE void confine(float least, float most) {
    const Vec floor = rounded(splat(least));
    high = rounded(splat(most));
    low = floor;
  }

  TW_INLINE Vec rounded(Vec x) const { return clamp(fma(x, inverse, splat(kRounder)), low, high); }
  TW_INLINE Vec operator()(Vec x) const { return from_bits(to_bits(rounded(x)) + zero); }

  // Stores value(i) as the i-th of N neighbouring vectors of bytes.
  template <int N, class Value> TW_INLINE void write(void* to, Value value) const {
    Bits words[N];
    TW_UNROLL
    for (int i = 0; i < N; ++i) {
      words[i] = to_bits(rounded(value(i)));
    }
    store_bytes(to, words, zero);
  }

  Vec inverse;
  Bits zero;
  Vec low;
  Vec high;
};

// Gives what a value would be after a trip through bytes.
class Rounder {
public:
  TW_INLINE explicit Rounder(const Destination& bytes)
      : encode_(bytes), scale_(splat(bytes.quantization.scale)) {}
  TW_INLINE Vec operator()(Vec x) const { return (encode_.rounded(x) - kRounder) * scale_; }

private:
  Encoder<std::uint8_t> encode_;
  Vec scale_;
};

} // namespace tilework::TW_ISA
