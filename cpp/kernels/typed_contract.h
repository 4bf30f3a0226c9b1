// Element-wise work on any type of element: integers, booleans, float64, and the functions of
// floats that are too rare for an epilogue.
//
// Operands are converted to one computing type (float32, float64, int64 or uint64), and the result
// to the destination's. Integers wrap, division by zero gives zero, and a float becomes an integer
// by truncation, with NaN as zero. Comparisons give 0 or 1.
#pragma once

#include "core/types.h"

// clang-format off
#define TW_FLOAT_FUNCTIONS(X)                                                                      \
  X(floor) X(ceil) X(sqrt) X(exp) X(expm1) X(log) X(log1p) X(erf) X(sin) X(cos) X(tan) X(asin)     \
  X(acos) X(atan) X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh)
#define TW_FUNCTIONS(X)                                                                            \
  TW_FLOAT_FUNCTIONS(X) X(copy) X(negative) X(abs) X(sign) X(round) X(invert)                      \
  X(add) X(subtract) X(multiply) X(divide) X(maximum) X(minimum) X(power) X(remainder) X(fmod)     \
  X(equal) X(not_equal) X(less) X(less_equal)                                                      \
  X(bitwise_and) X(bitwise_or) X(bitwise_xor) X(left_shift) X(right_shift) X(where)
// clang-format on

namespace tilework {

// They mean what NumPy's do, but that integers divide towards zero.
enum class MapFunction : std::uint8_t {
#define TW_ENUMERATOR(name) name,
  TW_FUNCTIONS(TW_ENUMERATOR)
#undef TW_ENUMERATOR
};

TW_SHARED constexpr int operand_count(MapFunction function) {
  return function < MapFunction::add ? 1 : function < MapFunction::where ? 2 : 3;
}

// A run of elements with any step.
struct Strided {
  void* data = nullptr;
  DType type = DType::float32;
  Index step = 0;

  TW_SHARED Strided from(Index position) const {
    return {advance(data, type, position * step), type, step};
  }
};

// What a scan writes.
enum class ScanKind : std::uint8_t { total, inclusive, exclusive };

struct TypedKernels {
  void (*map)(MapFunction function, DType computing, const Strided* operands, Strided to,
              Index count);
  // Accumulates by add, multiply, maximum or minimum. The last two start from the limit of x's
  // type.
  void (*scan)(MapFunction function, ScanKind kind, DType computing, Strided x, Strided to,
               Index count);
};

// The type that holds every value of `type`, and that typed kernels compute in.
TW_SHARED constexpr DType computing_type(DType type) {
  if (is_vector_float(type)) {
    return DType::float32;
  }
  return type == DType::float64 || type == DType::uint64 ? type : DType::int64;
}

template <class Body> TW_SHARED void with_computing_type(DType type, Body&& body) {
  if (type == DType::float32) {
    body(float{});
  } else if (type == DType::float64) {
    body(double{});
  } else if (type == DType::uint64) {
    body(std::uint64_t{});
  } else {
    body(std::int64_t{});
  }
}

// Any byte but 0 is true.
struct Boolean {
  std::uint8_t byte;
};

// For all but the 16-bit floats.
template <class Body> TW_SHARED void with_plain_type(DType type, Body body) {
  switch (type) {
  // NOLINTBEGIN(bugprone-branch-clone): the types differ.
  case DType::boolean:
    return body(Boolean{});
  case DType::int8:
    return body(std::int8_t{});
  case DType::uint8:
    return body(std::uint8_t{});
  case DType::int16:
    return body(std::int16_t{});
  case DType::uint16:
    return body(std::uint16_t{});
  case DType::int32:
    return body(std::int32_t{});
  case DType::uint32:
    return body(std::uint32_t{});
  default:
    return with_computing_type(type, body);
    // NOLINTEND(bugprone-branch-clone)
  }
}

} // namespace tilework
