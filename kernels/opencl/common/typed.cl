// Arithmetic on any type of element, with the results that the CPU gives.
//
// A tensor has a TYPE and a KIND: REAL, WHOLE or TRUTH. Its elements are widened to a Number, which
// is float if REAL_NUMBERS is set, and otherwise long, or ulong with UNSIGNED_NUMBERS.
#pragma once

#include "common/division.cl"

#if REAL_NUMBERS
typedef float Number;
INLINE long whole(float x) { return convert_long_sat(x); }
#define WRAPPING(x) (x)
#else
#if UNSIGNED_NUMBERS
typedef ulong Number;
#else
typedef long Number;
#endif
#define whole(x) (x)
#define WRAPPING(x) ((ulong)(x)) // Signed overflow is undefined.
#endif

#define READ_REAL(type, from) LOAD(type, 1, from)
#define READ_WHOLE(type, from) (*(from))
#define READ_TRUTH(type, from) (*(from) != 0)
#define WRITE_REAL(type, to, x) STORE_ALIGNED(type, 1, to, (float)(x))
#define WRITE_WHOLE(type, to, x) (*(to) = (type)whole(x))
#define WRITE_TRUTH(type, to, x) (*(to) = (x) != 0)
#define READ(NAME, name, at)                                                                       \
  ((Number)JOIN(READ_, NAME##_KIND)(NAME##_TYPE, ELEMENTS(NAME##_TYPE, name) + (at)))
#define WRITE(NAME, name, at, x)                                                                   \
  JOIN(WRITE_, NAME##_KIND)(NAME##_TYPE, ELEMENTS(NAME##_TYPE, name) + (at), x)

#define negated(x) ((Number)(-WRAPPING(x)))

#if REAL_NUMBERS
#define quotient(x, y) QUOTIENT(1, x, y)
#define truncated_remainder fmod
#define raised pow
#define ROUNDING(function, x) function(x)
#else
INLINE bool is_minus_one(Number x) { return x < 0 && x == (Number)-1; }
INLINE Number quotient(Number x, Number y) {
  return y == 0 ? 0 : is_minus_one(y) ? negated(x) : x / y;
}
INLINE Number truncated_remainder(Number x, Number y) {
  return y == 0 || is_minus_one(y) ? 0 : x % y;
}
INLINE Number raised(Number x, Number y) {
  ulong result = y >= 0 || x == 1 || is_minus_one(x);
  for (ulong base = x, bits = y; bits != 0; base *= base, bits >>= 1) {
    result *= bits & 1 ? base : 1;
  }
  return result;
}
#define ROUNDING(function, x) (x)
#endif

// With the sign of y.
INLINE Number floored_remainder(Number x, Number y) {
  const Number rest = truncated_remainder(x, y);
  if (rest == 0) {
    return y < 0 ? negated((Number)0) : 0;
  }
  return (rest < 0) != (y < 0) ? rest + y : rest;
}

// Functions of floats that OpenCL has by the same name are not listed.
#define MAP_copy(x, y, z) (x)
#define MAP_second(x, y, z) (y)
#define MAP_where(x, y, z) (x != 0 ? y : z)
#define MAP_negative(x, y, z) negated(x)
#define MAP_abs(x, y, z) (x < 0 ? negated(x) : x + 0)
#define MAP_sign(x, y, z) (x > 0 ? 1 : x < 0 ? (Number) - 1 : x)
#define MAP_floor(x, y, z) ROUNDING(floor, x)
#define MAP_ceil(x, y, z) ROUNDING(ceil, x)
#define MAP_round(x, y, z) ROUNDING(rint, x)
#define MAP_invert(x, y, z) (~x)
#define MAP_add(x, y, z) (WRAPPING(x) + WRAPPING(y))
#define MAP_subtract(x, y, z) (WRAPPING(x) - WRAPPING(y))
#define MAP_multiply(x, y, z) (WRAPPING(x) * WRAPPING(y))
#define MAP_divide(x, y, z) quotient(x, y)
#define MAP_maximum(x, y, z) MAXIMUM(x, y)
#define MAP_minimum(x, y, z) MINIMUM(x, y)
#define MAP_power(x, y, z) raised(x, y)
#define MAP_remainder(x, y, z) floored_remainder(x, y)
#define MAP_fmod(x, y, z) truncated_remainder(x, y)
#define MAP_equal(x, y, z) (x == y)
#define MAP_not_equal(x, y, z) (x != y)
#define MAP_less(x, y, z) (x < y)
#define MAP_less_equal(x, y, z) (x <= y)
#define MAP_bitwise_and(x, y, z) (x & y)
#define MAP_bitwise_or(x, y, z) (x | y)
#define MAP_bitwise_xor(x, y, z) (x ^ y)
#define MAP_left_shift(x, y, z) ((ulong)y < 64 ? (ulong)x << y : 0)
#define MAP_right_shift(x, y, z) ((ulong)y < 64 ? x >> y : x >> 63 >> 1)
