// A sum may overflow where its mean does not, as that of a mask of -3.4e38 does.
#pragma once

#include "simd/any_lane.h"

namespace tilework::TW_ISA {

// Lanes of `mean` that are not finite get a second try: scaled_sum(f) adds each term times f.
template <class T, class ScaledSum>
TW_INLINE Vec without_overflow(Vec mean, Index terms, ScaledSum scaled_sum) {
  if constexpr (kDTypeOf<T> == DType::float32 || kDTypeOf<T> == DType::bfloat16) {
    if (const auto is_spoilt = mean * 0.0F != Vec{}; any_lane(is_spoilt)) [[unlikely]] {
      constexpr float kShrink = 0x1p-48F;
      const Vec largest = splat(__FLT_MAX__); // Rounding must not carry the mean past it.
      const Vec shrunk = scaled_sum(kShrink) / static_cast<float>(terms);
      const Vec restored = clamp(shrunk / kShrink, -largest, largest);
      return is_spoilt ? (abs(shrunk) < largest ? restored : shrunk) : mean;
    }
  }
  return mean;
}

} // namespace tilework::TW_ISA
