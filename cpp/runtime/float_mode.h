#pragma once

#include <cstdint>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace tilework {

// Sets this thread's floating-point mode for as long as it lives. Operators run in one of the two
// below whatever the caller's is, so that results are alike. Both round to nearest and trap
// nothing.
class FloatMode {
public:
  using Bits = std::uint64_t;

#ifdef __x86_64__
  static constexpr Bits kKeepsDenormals = 0x1F80;   // MXCSR: all masks.
  static constexpr Bits kFlushesDenormals = 0x9FC0; // And FTZ and DAZ.
  static Bits current() { return _mm_getcsr(); }
#else
  static constexpr Bits kKeepsDenormals = 0;
  static constexpr Bits kFlushesDenormals = 1U << 24; // FPCR: FZ.
  static Bits current() {
    Bits mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
#endif

  explicit FloatMode(Bits mode) : outer_(current()) { set(mode); }
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;
  ~FloatMode() { set(outer_); }

private:
#ifdef __x86_64__
  static void set(Bits mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#else
  static void set(Bits mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#endif

  Bits outer_;
};

} // namespace tilework
