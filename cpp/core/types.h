// The vocabulary that baseline code and every ISA share.
#pragma once

#include <cstddef>
#include <cstdint>

// For functions outside an ISA's namespace. An out-of-line copy compiled for a wide ISA could be
// the one that the linker keeps for baseline code too.
#define TW_SHARED [[gnu::always_inline]] inline

// For speed, within an ISA's namespace. Unoptimised, it would only make the build slow.
#ifdef __OPTIMIZE__
#define TW_INLINE [[gnu::always_inline]] inline
#define TW_INLINE_LAMBDA __attribute__((always_inline))
#else
#define TW_INLINE inline
#define TW_INLINE_LAMBDA
#endif
#define TW_UNROLL _Pragma("GCC unroll 64")

namespace tilework {

using Index = std::ptrdiff_t;

inline constexpr Index kCacheLine = 64;

// The low two bits are the logarithm of the size.
enum class DType : std::uint8_t {
  float16 = 1,
  float32 = 2,
  bfloat16 = 4 + 1,
  // Typed kernels take all. Some vector kernels also take 8-bit integers, as quantised values.
  boolean = 8,
  float64 = 8 + 3,
  int8 = 12,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
};

TW_SHARED constexpr bool is_vector_float(DType type) { return type < DType::boolean; }
TW_SHARED constexpr bool is_byte(DType type) { return type == DType::int8 || type == DType::uint8; }

// An integer q stands for (q - zero_point) * scale.
struct Quantization {
  float scale = 1;
  float inverse = 1; // Of the scale.
  int zero_point = 0;
};

struct Half {
  std::uint16_t bits;
};

struct BFloat16 {
  std::uint16_t bits;
};

template <class T> inline constexpr DType kDTypeOf = DType::float32;
template <> inline constexpr DType kDTypeOf<Half> = DType::float16;
template <> inline constexpr DType kDTypeOf<BFloat16> = DType::bfloat16;
template <> inline constexpr DType kDTypeOf<std::int8_t> = DType::int8;
template <> inline constexpr DType kDTypeOf<std::uint8_t> = DType::uint8;
template <> inline constexpr DType kDTypeOf<std::int16_t> = DType::int16;

TW_SHARED constexpr Index size_of(DType type) { return Index{1} << (static_cast<int>(type) & 3); }

// Calls `body` with a value of the C++ type that stores a vector float.
template <class Body> TW_SHARED void with_type(DType type, Body&& body) {
  if (type == DType::float32) {
    body(float{});
  } else if (type == DType::bfloat16) {
    body(BFloat16{});
  } else {
    body(Half{});
  }
}

// The same for a float or a quantised type.
template <class Body> TW_SHARED void with_storage(DType type, Body&& body) {
  if (type == DType::uint8) {
    body(std::uint8_t{});
  } else if (type == DType::int8) {
    body(std::int8_t{});
  } else {
    with_type(type, body);
  }
}

TW_SHARED const void* advance(const void* data, DType type, Index elements) {
  return static_cast<const std::byte*>(data) + elements * size_of(type);
}

TW_SHARED void* advance(void* data, DType type, Index elements) {
  return static_cast<std::byte*>(data) + elements * size_of(type);
}

TW_SHARED constexpr Index lesser(Index a, Index b) { return a < b ? a : b; }
TW_SHARED constexpr Index greater(Index a, Index b) { return a < b ? b : a; }
TW_SHARED constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
TW_SHARED constexpr Index round_up(Index a, Index b) { return ceil_div(a, b) * b; }

struct Range {
  Index begin;
  Index end;

  TW_SHARED constexpr Index size() const { return end - begin; }
  TW_SHARED constexpr bool contains(Index i) const { return begin <= i && i < end; }
};

// One of `parts` consecutive ranges of [0, total) whose sizes differ by at most one.
TW_SHARED constexpr Range share(Index total, Index parts, Index part) {
  const Index size = total / parts;
  const Index larger = total % parts;
  return {part * size + lesser(part, larger), (part + 1) * size + lesser(part + 1, larger)};
}

} // namespace tilework
