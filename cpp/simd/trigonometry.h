// Sine, cosine and arctangent on vectors.
#pragma once

#include "simd/any_lane.h"
#include "simd/math.h"

namespace tilework::TW_ISA {

// For angles that need more digits of pi than `sine` knows.
[[gnu::noinline, gnu::cold]] inline Vec library_sine(Vec x, bool cosine) {
  float lanes[kLanes];
  store(lanes, x);
  for (float& lane : lanes) {
    lane = cosine ? __builtin_cosf(lane) : __builtin_sinf(lane);
  }
  return load(lanes);
}

// sin(x + Quarters * pi / 2).
template <std::uint32_t Quarters> TW_INLINE Vec sine(Vec x) {
  if constexpr (kLanes == 1) { // Its multiply-add is not fused, which the reduction relies on.
    return library_sine(x, Quarters == 1);
  }
  constexpr float kQuarterTurn[] = {0x1.921fb6p0F, -0x1.777a5cp-25F, -0x1.ee59dap-50F};
  const Vec biased = fma(x, splat(0.636619772F), splat(kRounder));
  const Vec n = biased - kRounder;
  Vec r = x;
  TW_UNROLL
  for (const float digits : kQuarterTurn) {
    r = fma(n, splat(-digits), r);
  }
  // Taylor's series, on |r| <= pi / 4.
  const Vec s = r * r;
  const Vec odd = fma(r * s, polynomial(s, -1 / 6.0F, 1 / 120.0F, -1 / 5040.0F, 1 / 362880.0F), r);
  const Vec even =
      polynomial(s, 1.0F, -1 / 2.0F, 1 / 24.0F, -1 / 720.0F, 1 / 40320.0F, -1 / 3628800.0F);
  const Bits quadrant = to_bits(biased) + Quarters;
  const Vec chosen = (quadrant & 1U) != 0 ? even : x == Vec{} ? x : odd; // -0 stays.
  const Vec y = from_bits(to_bits(chosen) ^ (quadrant >> 1 << 31));
  if (const auto is_far = abs(x) > splat(0x1p19F); any_lane(is_far)) [[unlikely]] {
    return is_far ? library_sine(x, Quarters == 1) : y;
  }
  return y;
}

// |x| is the tangent of 0, pi / 4 or pi / 2, plus an angle whose own is below tan(pi / 8).
TW_INLINE Vec arctangent(Vec x) {
  const Vec t = abs(x);
  const auto by_range = [t](Vec low, Vec middle, Vec high) TW_INLINE_LAMBDA {
    return t > splat(2.41421356F) ? high : t > splat(0.414213562F) ? middle : low;
  };
  const Vec r = by_range(t, t - 1.0F, splat(-1.0F)) / by_range(splat(1.0F), t + 1.0F, t);
  const Vec series = polynomial(r * r, -1 / 3.0F, 1 / 5.0F, -1 / 7.0F, 1 / 9.0F, -1 / 11.0F,
                                1 / 13.0F, -1 / 15.0F, 1 / 17.0F);
  const Vec y =
      by_range(Vec{}, splat(0.785398163F), splat(1.57079633F)) + fma(r * r * r, series, r);
  return from_bits(to_bits(y) | (to_bits(x) & 0x80000000U));
}

} // namespace tilework::TW_ISA
