// The typed kernels. They work on blocks in L1, in loops that the compiler vectorises.
#include <limits>
#include <type_traits>

#include "kernels/vector_kernels.h"

namespace tilework::TW_ISA {
namespace {

constexpr Index kBlock = 256;
using Unsigned = std::uint64_t;

template <class T> constexpr bool kIsFloat = std::is_floating_point_v<T>;

template <class To, class From> TW_INLINE To converted(From x) {
  if constexpr (std::is_same_v<From, Boolean>) {
    return converted<To>(x.byte != 0 ? 1 : 0);
  } else if constexpr (std::is_same_v<To, Boolean>) {
    return {x != 0};
  } else if constexpr (kIsFloat<From> && !kIsFloat<To>) {
    // Out of range, the language leaves the conversion undefined.
    if (x >= From{0x1p63}) {
      return static_cast<To>(std::is_same_v<To, Unsigned> && x < From{0x1p64}
                                 ? static_cast<Unsigned>(x)
                                 : Unsigned{INT64_MAX});
    }
    return static_cast<To>(x > From{-0x1p63} ? static_cast<std::int64_t>(x)
                           : x == x          ? INT64_MIN
                                             : 0);
  } else {
    return static_cast<To>(x); // NOLINT(bugprone-signed-char-misuse)
  }
}

template <class From, class To>
void convert_run(const From* from, Index from_step, To* to, Index to_step, Index count) {
  if (from_step == 1 && to_step == 1) {
    for (Index i = 0; i < count; ++i) {
      to[i] = converted<To>(from[i]);
    }
  } else if (from_step == 0 && to_step == 1) {
    const To x = converted<To>(*from);
    for (Index i = 0; i < count; ++i) {
      to[i] = x;
    }
  } else {
    for (Index i = 0; i < count; ++i) {
      to[i * to_step] = converted<To>(from[i * from_step]);
    }
  }
}

TW_INLINE bool is_narrow_float(DType type) { return is_vector_float(type) && size_of(type) == 2; }

template <class T> void read(Strided from, T* block, Index count) {
  float wide[kBlock];
  if (is_narrow_float(from.type)) {
    copy({from.data, from.type, 0, from.step}, {wide, DType::float32, 0}, 1, count);
    from = {wide, DType::float32, 1};
  }
  with_plain_type(from.type, [&]<class From>(From) {
    convert_run(static_cast<const From*>(from.data), from.step, block, 1, count);
  });
}

template <class T> void write(const T* block, Strided to, Index count) {
  if (is_narrow_float(to.type)) {
    float wide[kBlock];
    convert_run(block, 1, wide, 1, count);
    const bool dense = to.step == 1;
    copy({wide, DType::float32, dense ? 0 : 1}, {to.data, to.type, to.step}, dense ? 1 : count,
         dense ? count : 1);
    return;
  }
  with_plain_type(to.type, [&]<class To>(To) {
    convert_run(block, 1, static_cast<To*>(to.data), to.step, count);
  });
}

// Unsigned arithmetic wraps, where signed would be undefined.
template <class T> using Wrapping = std::conditional_t<kIsFloat<T>, T, Unsigned>;

template <class T> TW_INLINE bool is_negative(T x) {
  if constexpr (std::is_unsigned_v<T>) {
    return false;
  } else {
    return x < 0;
  }
}

template <class T> TW_INLINE T negated(T x) { return static_cast<T>(-Wrapping<T>(x)); }

template <class T> TW_INLINE T quotient(T x, T y) {
  if constexpr (kIsFloat<T>) {
    return x / y;
  } else {
    return y == 0 ? 0 : is_negative(y) && y == T(-1) ? negated(x) : x / y;
  }
}

// With the sign of x.
template <class T> TW_INLINE T truncated_remainder(T x, T y) {
  if constexpr (kIsFloat<T>) {
    return static_cast<T>(__builtin_fmod(x, y));
  } else {
    return y == 0 || (is_negative(y) && y == T(-1)) ? 0 : x % y;
  }
}

// With the sign of y.
template <class T> TW_INLINE T floored_remainder(T x, T y) {
  const T rest = truncated_remainder(x, y);
  if (rest == 0) {
    return is_negative(y) ? negated(T{0}) : T{0};
  }
  return is_negative(rest) != is_negative(y) ? rest + y : rest;
}

template <class T> TW_INLINE T power(T x, T y) {
  if constexpr (std::is_same_v<T, float>) {
    return __builtin_powf(x, y);
  } else if constexpr (kIsFloat<T>) {
    return __builtin_pow(x, y);
  } else {
    if (is_negative(y) && x != 1 && x != T(-1)) {
      return 0;
    }
    Unsigned result = 1;
    for (Unsigned base = x, bits = y; bits != 0; base *= base, bits >>= 1) {
      result *= (bits & 1) != 0 ? base : 1;
    }
    return static_cast<T>(result);
  }
}

// Calls `body` with one of the functions that a scan can use too, if it is one.
template <class T, class Body> TW_INLINE bool with_accumulation(MapFunction function, Body body) {
  using W = Wrapping<T>;
  switch (function) {
  case MapFunction::add:
    return body([](T x, T y) { return static_cast<T>(W(x) + W(y)); }), true;
  case MapFunction::multiply:
    return body([](T x, T y) { return static_cast<T>(W(x) * W(y)); }), true;
  case MapFunction::maximum:
    return body([](T x, T y) { return x > y || x != x ? x : y; }), true;
  case MapFunction::minimum:
    return body([](T x, T y) { return x < y || x != x ? x : y; }), true;
  default:
    return false;
  }
}

template <class T, class Each> TW_INLINE void apply_to_floats(MapFunction function, Each each) {
  switch (function) {
#define TW_FROM_LIBRARY(name)                                                                      \
  case MapFunction::name:                                                                          \
    return each(                                                                                   \
        [](T x, T) { return sizeof(T) == 4 ? __builtin_##name##f(x) : T(__builtin_##name(x)); });
    TW_FLOAT_FUNCTIONS(TW_FROM_LIBRARY)
#undef TW_FROM_LIBRARY
  case MapFunction::round:
    return each([](T x, T) { return sizeof(T) == 4 ? __builtin_rintf(x) : T(__builtin_rint(x)); });
  default:
    return;
  }
}

template <class T, class Each> TW_INLINE void apply_to_integers(MapFunction function, Each each) {
  switch (function) {
  case MapFunction::invert:
    return each([](T x, T) { return ~x; });
  case MapFunction::bitwise_and:
    return each([](T x, T y) { return x & y; });
  case MapFunction::bitwise_or:
    return each([](T x, T y) { return x | y; });
  case MapFunction::bitwise_xor:
    return each([](T x, T y) { return x ^ y; });
  case MapFunction::left_shift:
    return each([](T x, T y) { return Unsigned(y) < 64 ? Unsigned(x) << y : 0; });
  case MapFunction::right_shift:
    return each([](T x, T y) { return Unsigned(y) < 64 ? x >> y : x >> 63 >> 1; });
  default:
    return; // Whole numbers round to themselves.
  }
}

// The result replaces the first operand.
template <class T> void apply(MapFunction function, T (&blocks)[3][kBlock], Index count) {
  const auto each = [&](auto result) TW_INLINE_LAMBDA {
    for (Index i = 0; i < count; ++i) {
      blocks[0][i] = static_cast<T>(result(blocks[0][i], blocks[1][i]));
    }
  };
  if (with_accumulation<T>(function, each)) {
    return;
  }
  switch (function) {
  case MapFunction::negative:
    return each([](T x, T) { return negated(x); });
  case MapFunction::abs:
    return each([](T x, T) { return is_negative(x) ? negated(x) : x + 0; });
  case MapFunction::sign:
    return each([](T x, T) { return x > 0 ? T{1} : is_negative(x) ? T(-1) : x; });
  case MapFunction::subtract:
    return each([](T x, T y) { return Wrapping<T>(x) - Wrapping<T>(y); });
  case MapFunction::divide:
    return each([](T x, T y) { return quotient(x, y); });
  case MapFunction::power:
    return each([](T x, T y) { return power(x, y); });
  case MapFunction::remainder:
    return each([](T x, T y) { return floored_remainder(x, y); });
  case MapFunction::fmod:
    return each([](T x, T y) { return truncated_remainder(x, y); });
  case MapFunction::equal:
    return each([](T x, T y) { return x == y ? T{1} : T{0}; });
  case MapFunction::not_equal:
    return each([](T x, T y) { return x != y ? T{1} : T{0}; });
  case MapFunction::less:
    return each([](T x, T y) { return x < y ? T{1} : T{0}; });
  case MapFunction::less_equal:
    return each([](T x, T y) { return x <= y ? T{1} : T{0}; });
  case MapFunction::where:
    for (Index i = 0; i < count; ++i) {
      const T chosen = blocks[1][i];
      const T other = blocks[2][i];
      blocks[0][i] = blocks[0][i] != 0 ? chosen : other;
    }
    return;
  default:
    if constexpr (kIsFloat<T>) {
      apply_to_floats<T>(function, each);
    } else {
      apply_to_integers<T>(function, each);
    }
  }
}

void map(MapFunction function, DType computing, const Strided* operands, Strided to, Index count) {
  if (function == MapFunction::copy && operands->type == to.type && operands->step == 1 &&
      to.step == 1) {
    __builtin_memmove(to.data, operands->data, count * size_of(to.type));
    return;
  }
  with_computing_type(computing, [&]<class T>(T) {
    alignas(kCacheLine) T blocks[3][kBlock];
    for (Index done = 0; done < count; done += kBlock) {
      const Index size = lesser(kBlock, count - done);
      // A function of one operand ignores the second, but is still handed it.
      for (int i = 0; i < greater(operand_count(function), function == MapFunction::copy ? 1 : 2);
           ++i) {
        read(operands[lesser(i, operand_count(function) - 1)].from(done), blocks[i], size);
      }
      if (function != MapFunction::copy) {
        apply(function, blocks, size);
      }
      write(blocks[0], to.from(done), size);
    }
  });
}

template <class T> T neutral(MapFunction function, DType type) {
  if (function == MapFunction::add || function == MapFunction::multiply) {
    return function == MapFunction::add ? 0 : 1;
  }
  const bool lowest = function == MapFunction::maximum;
  if constexpr (kIsFloat<T>) {
    return lowest ? -kInfinity : kInfinity;
  } else {
    T limit = lowest ? 0 : 1;
    with_plain_type(type, [&]<class Element>(Element) {
      if constexpr (std::is_integral_v<Element>) {
        constexpr Element kLimits[] = {std::numeric_limits<Element>::max(),
                                       std::numeric_limits<Element>::min()};
        limit = converted<T>(kLimits[lowest]);
      }
    });
    return limit;
  }
}

void scan(MapFunction function, ScanKind kind, DType computing, Strided x, Strided to,
          Index count) {
  with_computing_type(computing, [&]<class T>(T) {
    T total = neutral<T>(function, x.type);
    T block[kBlock];
    for (Index done = 0; done < count; done += kBlock) {
      const Index size = lesser(kBlock, count - done);
      read(x.from(done), block, size);
      with_accumulation<T>(function, [&](auto combine) {
        for (Index i = 0; i < size; ++i) {
          const T before = total;
          total = combine(total, block[i]);
          block[i] = kind == ScanKind::exclusive ? before : total;
        }
      });
      if (kind != ScanKind::total) {
        write(block, to.from(done), size);
      }
    }
    if (kind == ScanKind::total) {
      write(&total, to, 1);
    }
  });
}

} // namespace

constinit const TypedKernels kTyped = {map, scan};

} // namespace tilework::TW_ISA
