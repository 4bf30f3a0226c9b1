// Transcendental functions on vectors. Each reaches its limit in the far tails and keeps NaN.
#pragma once

#include "simd/lockstep.h"

namespace tilework::TW_ISA {

// c0 + x * (c1 + x * (...)).
template <class V, class... Higher> TW_INLINE V polynomial(V x, float c0, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return each([c0](Vec) { return splat(c0); }, x);
  } else {
    return each([c0](Vec sum, Vec x) { return fma(sum, x, splat(c0)); }, polynomial(x, higher...),
                x);
  }
}

// Adding this rounds to an integer, which lands in the low bits with the exponent's bias.
inline constexpr float kBiasedRounder = kRounder + 127;

// exp(x) = scale * (1 + excess), where scale is a power of two and |excess| < 0.42.
struct SplitExp {
  Vec scale;
  Vec excess;
};

// The scale is 0 below x = -87.7 and infinite above 88.4.
TW_INLINE SplitExp split_exp(Vec x) {
  constexpr float kLn2High = 0x1.63p-1F; // Short, so that n * kLn2High is exact.
  constexpr float kLn2Low = static_cast<float>(0.6931471805599453 - 0x1.63p-1);
  x = clamp(x, splat(-88.0F), splat(88.5F));
  const Vec biased = fma(x, splat(1.44269504F), splat(kBiasedRounder));
  const Vec n = biased - kBiasedRounder;
  const Vec r = fma(n, splat(-kLn2Low), fma(n, splat(-kLn2High), x));
  const Vec series =
      polynomial(r, 1 / 2.0F, 1 / 6.0F, 1 / 24.0F, 1 / 120.0F, 1 / 720.0F, 1 / 5040.0F);
  return {from_bits(to_bits(biased) << 23), fma(series, r * r, r)};
}

TW_INLINE Vec exp(Vec x) {
  const SplitExp split = split_exp(x);
  return split.scale * (split.excess + 1.0F);
}

// Also right up to the largest float, and down through the denormals.
TW_INLINE Vec exp_to_limit(Vec x) {
  const auto at_the_ends = [x](float low, float middle, float high) TW_INLINE_LAMBDA {
    return x > splat(88.0F) ? splat(high) : x < splat(-87.0F) ? splat(low) : splat(middle);
  };
  return exp(x - at_the_ends(-17, 0, 1)) * at_the_ends(4.13993772e-8F, 1, 2.71828183F);
}

// exp(x) - 1 without cancellation, for x <= 0.
TW_INLINE Vec expm1_negative(Vec x) {
  const SplitExp split = split_exp(x);
  return fma(split.scale, split.excess, split.scale - 1.0F);
}

// log(1 + x) for x in [-0.5, 1], as 2 atanh(x / (2 + x)).
TW_INLINE Vec log1p_unit(Vec x) {
  const Vec s = x / (x + 2.0F);
  return s * polynomial(s * s, 2.0F, 2 / 3.0F, 2 / 5.0F, 2 / 7.0F, 2 / 9.0F, 2 / 11.0F, 2 / 13.0F);
}

TW_INLINE Vec log(Vec x) {
  // x = 2^n * m, with m between the roots of 1/2 and 2. The bits of n become a float as in exp.
  constexpr std::uint32_t kRootOfHalf = 0x3F3504F3U;
  const auto is_denormal = x < splat(0x1p-126F);
  const Bits shifted = to_bits(is_denormal ? x * 0x1p23F : x) + (0x3F800000U - kRootOfHalf);
  const Vec bias = is_denormal ? splat(0x1p23F + 127 + 23) : splat(0x1p23F + 127);
  const Vec n = from_bits(shifted >> 23 | 0x4B000000U) - bias;
  const Vec m = from_bits((shifted & 0x007FFFFFU) + kRootOfHalf);
  const Vec result = fma(n, splat(0.693147181F), log1p_unit(m - 1.0F));
  const Vec outside = x == Vec{} ? splat(-kInfinity) : splat(__builtin_nanf(""));
  return x > Vec{} ? (x == splat(kInfinity) ? x : result) : outside;
}

// factor * 2^f for |f| <= 1/2, by a minimax fit that is within 1e-7.
struct Exp2Fraction {
  template <class V> TW_INLINE V operator()(V f, float factor) const {
    return polynomial(f, factor, factor * 0.693146978F, factor * 0.24022242F,
                      factor * 0.0555073376F, factor * 0.009671518F, factor * 0.00132647425F);
  }
};

// 1 + exp(-x), which is infinite below x = -88.4.
template <class V> TW_INLINE V logistic_divisor(V x) {
  static constexpr float kHigh = -1.44269504F;
  static constexpr float kLow = static_cast<float>(-1.4426950408889634 - double{kHigh});
  x = each([](Vec x) { return clamp(x, splat(-88.5F), splat(88.0F)); }, x);
  const V biased = each([](Vec x) { return fma(x, splat(kHigh), splat(kBiasedRounder)); }, x);
  const auto fraction = [](Vec x, Vec biased) {
    return fma(x, splat(kLow), fma(x, splat(kHigh), kBiasedRounder - biased));
  };
  const auto power_and_one = [](Vec mantissa, Vec biased) {
    return fma(mantissa, from_bits(to_bits(biased) << 23), splat(1.0F));
  };
  return each(power_and_one, Exp2Fraction{}(each(fraction, x, biased), 1), biased);
}

template <class V> TW_INLINE V logistic(V x) {
  return each([](Vec divisor) { return 1.0F / divisor; }, logistic_divisor(x));
}

// x * logistic(gate).
template <class V> TW_INLINE V gated(V x, V gate) {
  return each([](Vec x, Vec divisor) { return x / divisor; }, x, logistic_divisor(gate));
}

TW_INLINE Vec tanh(Vec x) {
  const Vec t = expm1_negative(-2.0F * abs(x));
  return from_bits(to_bits(abs(t / (t + 2.0F))) | (to_bits(x) & 0x80000000U));
}

TW_INLINE Vec softplus(Vec x) { return at_least(x, Vec{}) + log1p_unit(exp(-abs(x))); }

// tanh(log(1 + e)) is n / (n + 2), for n = e (e + 2). It is 1 well before n would overflow.
TW_INLINE Vec mish(Vec x) {
  const Vec e = exp(at_most(x, splat(20.0F)));
  const Vec n = e * (e + 2.0F);
  return x * (n / (n + 2.0F));
}

// factor * 2^y for y in [-127, 128]. It is 0 below -126.5, and infinite above 127.5.
template <class Fraction, class V> TW_INLINE V exp2_within_range(V y, float factor) {
  const V biased = each([](Vec y) { return y + kBiasedRounder; }, y);
  const V fraction =
      each([](Vec y, Vec biased) { return y - (biased - kBiasedRounder); }, y, biased);
  return each([](Vec mantissa, Vec biased) { return mantissa * from_bits(to_bits(biased) << 23); },
              Fraction{}(fraction, factor), biased);
}

// The same for any y <= 0.
template <class Fraction = Exp2Fraction, class V> TW_INLINE V exp2_negative(V y, float factor = 1) {
  return exp2_within_range<Fraction>(each([](Vec y) { return at_least(y, splat(-127.0F)); }, y),
                                     factor);
}

// Phi(-t) for t in [0, 16]. The polynomial is a minimax fit of its logarithm on [0, 6], weighted
// so that GELU is within 7e-8; past 6 it falls steadily, and the power is 0.
template <class V> TW_INLINE V normal_tail(V t) {
  return exp2_negative(polynomial(t, -1.0F, -1.15111075F, -0.459147586F, -0.0527067867F,
                                  0.007392859F, -4.00060198e-4F, -7.54431751e-5F, 1.61526562e-5F,
                                  -9.34236439e-7F));
}

// x * Phi(x) = max(x, 0) - |x| * Phi(-|x|).
template <class V> TW_INLINE V gelu(V x) {
  const V t = each([](Vec x) { return at_most(abs(x), splat(16.0F)); }, x);
  return each([](Vec tail, Vec t, Vec x) { return fma(-t, tail, at_least(x, Vec{})); },
              normal_tail(t), t, x);
}

// (1 + tanh(u)) / 2 is logistic(2u).
template <class V> TW_INLINE V gelu_tanh(V x) {
  return gated(x, each([](Vec x) { return x * polynomial(x * x, 1.59576912F, 0.0713548163F); }, x));
}

// Near 0, where 1 - tails would cancel, by its Taylor series.
TW_INLINE Vec erf(Vec x) {
  const Vec near = x * 1.12837917F *
                   polynomial(x * x, 1.0F, -1 / 3.0F, 1 / 10.0F, -1 / 42.0F, 1 / 216.0F,
                              -1 / 1320.0F, 1 / 9360.0F, -1 / 75600.0F, 1 / 685440.0F);
  const Vec far = 1.0F - 2.0F * normal_tail(at_most(abs(x) * 1.41421356F, splat(16.0F)));
  return abs(x) < splat(0.9F) ? near : from_bits(to_bits(far) | (to_bits(x) & 0x80000000U));
}

} // namespace tilework::TW_ISA
