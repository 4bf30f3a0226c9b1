// Shorter forms of math.h, for results that fast math rounds to BF16. Their errors are a tenth of
// that rounding's, or less.
#pragma once

#include "simd/math.h"

namespace tilework::TW_ISA::coarse {

// 2^f for |f| <= 1/2, within 8e-5.
struct Exp2Fraction {
  template <class V> TW_INLINE V operator()(V f, float factor) const {
    return polynomial(f, factor * 0.99992806F, factor * 0.69326107F, factor * 0.24261141F,
                      factor * 0.0551712F);
  }
};

template <class V> TW_INLINE V swish(V x, Vec slope) {
  const Vec to_exponent = slope * -1.44269504F;
  const V y = each([=](Vec x) { return clamp(x * to_exponent, splat(-127.0F), splat(128.0F)); }, x);
  const auto gate = [](Vec x, Vec power) { return coarse_quotient(x, power + 1.0F); };
  return each(gate, x, exp2_within_range<Exp2Fraction>(y, 1));
}

// max(x, 0) - |x| * tail, where the tail's eighth root is (end - |x|) times a polynomial.
template <class V, class... Coefficients>
TW_INLINE V less_tail(V x, float end, Coefficients... coefficients) {
  const V t = each([=](Vec x) { return at_most(abs(x), splat(end)); }, x);
  V tail = each([=](Vec factor, Vec t) { return factor * (end - t); },
                polynomial(t, coefficients...), t);
  TW_UNROLL
  for (int i = 0; i < 3; ++i) {
    tail = each([](Vec root) { return root * root; }, tail);
  }
  return each([](Vec tail, Vec t, Vec x) { return fma(-t, tail, at_least(x, Vec{})); }, tail, t, x);
}

// Minimax fits, within 4e-6 and 2e-5.
template <class V> TW_INLINE V gelu(V x) {
  return less_tail(x, 6.0F, 0.15283449F, 0.0102159753F, -0.00356117333F, -8.02590337e-4F,
                   1.99826609e-4F);
}

template <class V> TW_INLINE V gelu_tanh(V x) {
  return less_tail(x, 5.5F, 0.166729167F, 0.0137051297F, -0.00340469345F, -6.20816543e-4F,
                   1.52950684e-4F);
}

} // namespace tilework::TW_ISA::coarse
