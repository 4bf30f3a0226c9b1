#pragma once

#include <cstdint>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace tilework {

// While it lives, this thread rounds to nearest, flushes denormals to zero and traps nothing.
// Denormals would slow kernels a hundredfold, and one mode on every thread keeps results alike.
class KernelFloatMode {
public:
  KernelFloatMode() : callers_(read()) { write(kKernelMode); }
  KernelFloatMode(const KernelFloatMode&) = delete;
  KernelFloatMode& operator=(const KernelFloatMode&) = delete;
  ~KernelFloatMode() { write(callers_); }

private:
#ifdef __x86_64__
  static constexpr std::uint64_t kKernelMode = 0x9FC0; // MXCSR: FTZ, all masks, DAZ.
  static std::uint64_t read() { return _mm_getcsr(); }
  static void write(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#else
  static constexpr std::uint64_t kKernelMode = 1U << 24; // FPCR: FZ.
  static std::uint64_t read() {
    std::uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#endif

  std::uint64_t callers_;
};

} // namespace tilework
