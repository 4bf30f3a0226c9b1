// Division and square root whose result is exact whenever a float can hold it, so that
// floor(41 / 41) is 1. OpenCL's own may be 2.5 and 3 ulp off, unless they are CORRECTLY_ROUNDED.
//
// One step of Newton's method mends them, as fma gives the remainder with no rounding before it.
#pragma once

#include "common/types.cl"

#if CORRECTLY_ROUNDED
#define QUOTIENT(n, x, y) ((x) / (y))
#define ROOT(n, x) sqrt(x)
#else
#define QUOTIENT(n, x, y) JOIN(quotient_, n)(x, y)
#define ROOT(n, x) JOIN(root_, n)(x)

// clang-format off
#define REFINEMENTS(n)                                                                             \
  INLINE float##n corrected_##n(float##n guess, float##n step) {                                   \
    return isfinite(step) && step != 0 ? guess + step : guess;                                     \
  }                                                                                                \
  INLINE float##n quotient_##n(float##n x, float##n y) {                                           \
    const float##n guess = x / y;                                                                  \
    return corrected_##n(guess, fma(-guess, y, x) / y);                                            \
  }                                                                                                \
  INLINE float##n root_##n(float##n x) {                                                           \
    const float##n guess = sqrt(x);                                                                \
    return corrected_##n(guess, fma(-guess, guess, x) / (2 * guess));                              \
  }
REFINEMENTS(1) REFINEMENTS(2) REFINEMENTS(3) REFINEMENTS(4) REFINEMENTS(8) REFINEMENTS(16)
// clang-format on
#endif
