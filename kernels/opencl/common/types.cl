// Tensors, their storage types, and vectors of any width. All arithmetic is FP32.
//
// A storage type is F32, F16 or BF16. The 16-bit ones are held as bits, so no kernel needs
// cl_khr_fp16. With PTX set, NVIDIA's own instructions convert them.
#pragma once

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define JOIN3(a, b, c) JOIN(JOIN(a, b), c)
#define WORK_GROUP(x, y) __attribute__((reqd_work_group_size(x, y, 1)))

typedef float F32;
typedef ushort F16;
typedef ushort BF16;
#define BITS_F32 float
#define BITS_F16 ushort
#define BITS_BF16 ushort
#define LARGEST_F32 FLT_MAX
#define LARGEST_F16 65504.0f
#define LARGEST_BF16 0x1.fep127f

// A tensor is two arguments, since many share one buffer.
#define TENSOR(name) global uchar *name##_buffer, ulong name##_offset
#define ELEMENTS(type, name) ((global type*)(name##_buffer + name##_offset))

// Scalars, spelled as vectors of one lane.
typedef float float1;
typedef uint uint1;
typedef ushort ushort1;
#define as_float1 as_float
#define as_uint1 as_uint
#define convert_uint1 convert_uint
#define convert_ushort1 convert_ushort
#define vload1(offset, from) (from)[offset]
#define vstore1(value, offset, to) ((to)[offset] = (value))
#define vload_half1 vload_half
#define vstore_half1 vstore_half
// Not by JOIN, since some drivers make macros of these stems.
#define VLOAD(n) vload##n
#define VSTORE(n) vstore##n

#define FLOAT(n) JOIN(float, n)
#define LANE(vector, i) ((float*)&(vector))[i]

// clang-format off
#if PTX
#define NARROW_PAIRS(n, type, instruction)                                                         \
  INLINE ushort##n narrow_##type##n(float##n x) {                                                  \
    union { uint pairs[(n + 1) / 2]; ushort##n all; } bits;                                        \
    UNROLL for (int i = 0; i < n; i += 2) {                                                        \
      const float low = LANE(x, i), high = LANE(x, min(i + 1, n - 1));                             \
      asm(instruction " %0, %1, %2;" : "=r"(bits.pairs[i / 2]) : "f"(high), "f"(low));             \
    }                                                                                              \
    return bits.all;                                                                               \
  }
#define DEVICE_CONVERSIONS(n)                                                                      \
  NARROW_PAIRS(n, F16, "cvt.rn.f16x2.f32")                                                         \
  NARROW_PAIRS(n, BF16, "cvt.rn.bf16x2.f32")                                                       \
  INLINE float##n widen_F16##n(ushort##n bits) {                                                   \
    float##n x;                                                                                    \
    UNROLL for (int i = 0; i < n; ++i) {                                                           \
      asm("cvt.f32.f16 %0, %1;" : "=f"(LANE(x, i)) : "h"(((ushort*)&bits)[i]));                    \
    }                                                                                              \
    return x;                                                                                      \
  }
#else
#define DEVICE_CONVERSIONS(n)                                                                      \
  INLINE ushort##n narrow_F16##n(float##n x) {                                                     \
    ushort##n bits;                                                                                \
    vstore_half##n(x, 0, (half*)&bits);                                                            \
    return bits;                                                                                   \
  }                                                                                                \
  INLINE ushort##n narrow_BF16##n(float##n x) {                                                    \
    const uint##n bits = as_uint##n(x), nearest_even = bits + 0x7fff + (bits >> 16 & 1);           \
    return convert_ushort##n((x == x ? nearest_even : bits | 0x400000) >> 16);                     \
  }                                                                                                \
  INLINE float##n widen_F16##n(ushort##n bits) { return vload_half##n(0, (half*)&bits); }
#endif

#define CONVERSIONS(n)                                                                             \
  DEVICE_CONVERSIONS(n)                                                                            \
  INLINE float##n widen_BF16##n(ushort##n x) { return as_float##n(convert_uint##n(x) << 16); }     \
  INLINE float##n widen_F32##n(float##n x) { return x; }                                           \
  INLINE float##n narrow_F32##n(float##n x) { return x; }
CONVERSIONS(1) CONVERSIONS(2) CONVERSIONS(3) CONVERSIONS(4) CONVERSIONS(8) CONVERSIONS(16)

#define WIDEN(type, n, bits) JOIN3(widen_, type, n)(bits)
#define NARROW(type, n, x) JOIN3(narrow_, type, n)(x)
// clang-format on

// LOAD takes any address. The aligned forms take a multiple of n elements, and become one wide
// access; vectors of three have no such form.
#define BITS(type, n) JOIN3(BITS_, type, n)
#define LOAD(type, n, from) WIDEN(type, n, VLOAD(n)(0, from))
#define LOAD_ALIGNED(type, n, from)                                                                \
  (n == 3 ? LOAD(type, n, from) : WIDEN(type, n, *(const global BITS(type, n)*)(from)))
#define STORE_ALIGNED(type, n, to, x)                                                              \
  (n == 3 ? (void)VSTORE(n)(NARROW(type, n, x), 0, to)                                             \
          : (void)(*(global BITS(type, n)*)(to) = NARROW(type, n, x)))

// Defines `name(from, stride, count)`, which reads `count` elements and leaves the other lanes
// zero.
#define DEFINE_GATHER(name, type, n)                                                               \
  INLINE FLOAT(n) name(const global type* from, int stride, int count) {                           \
    FLOAT(n) x;                                                                                    \
    UNROLL for (int i = 0; i < n; ++i) {                                                           \
      LANE(x, i) = i < count ? LOAD(type, 1, from + i * stride) : 0;                               \
    }                                                                                              \
    return x;                                                                                      \
  }

// Unlike fmax and fmin, these keep NaN.
#define MAXIMUM(a, b) ((a) > (b) || (a) != (a) ? (a) : (b))
#define MINIMUM(a, b) ((a) < (b) || (a) != (a) ? (a) : (b))

    // Division of a number below 2^31 by a multiplication. The host computes the constants.
    typedef struct {
  int value;
  uint multiplier;
  int shift;
} Divisor;

typedef struct {
  int quotient, remainder;
} Division;

INLINE Division divide(int x, Divisor by) {
  const int quotient = (mul_hi((uint)x, by.multiplier) + x) >> by.shift;
  return (Division){quotient, x - quotient * by.value};
}
