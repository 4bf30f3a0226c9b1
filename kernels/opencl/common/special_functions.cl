// What NVIDIA does in one instruction.
#pragma once

#include "common/types.cl"

// These two are right to a few units in the last place, but may take denormals as zero.
INLINE float quick_exp2(float x) {
#if PTX
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return exp2(x);
#endif
}

INLINE float quick_reciprocal(float x) {
#if PTX
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return 1 / x;
#endif
}

#if PTX
// The value of the warp's lane whose number differs from this one's in those bits.
INLINE float from_lane_across(float value, int bits) {
  asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, 0xffffffff;" : "+f"(value) : "r"(bits));
  return value;
}
#endif
