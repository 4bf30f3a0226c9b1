#pragma once

#include <cstdint>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "kernels/gemm/contract.h"

namespace tilework {

// What a core must be set to for an operator. It is the same whatever the caller's is, so that
// results are alike. Both floating-point modes round to nearest and trap nothing.
struct CoreMode {
#ifdef __x86_64__
  static constexpr std::uint64_t kKeepsDenormals = 0x1F80;   // MXCSR: all masks.
  static constexpr std::uint64_t kFlushesDenormals = 0x9FC0; // And FTZ and DAZ.
#else
  static constexpr std::uint64_t kKeepsDenormals = 0;
  static constexpr std::uint64_t kFlushesDenormals = 1U << 24; // FPCR: FZ.
#endif

  std::uint64_t floats = kKeepsDenormals;
  const TaskHooks* hooks = nullptr;
};

// Sets this thread's mode for as long as it lives.
class ModeScope {
public:
  explicit ModeScope(const CoreMode& mode) : outer_(current()) { set(mode); }
  ModeScope(const ModeScope&) = delete;
  ModeScope& operator=(const ModeScope&) = delete;
  ~ModeScope() { set(outer_); }

  static CoreMode current() {
    CoreMode mode{.hooks = entered};
#ifdef __x86_64__
    mode.floats = _mm_getcsr();
#else
    asm volatile("mrs %0, fpcr" : "=r"(mode.floats));
#endif
    return mode;
  }

private:
  static void set(const CoreMode& mode) {
#ifdef __x86_64__
    _mm_setcsr(static_cast<unsigned>(mode.floats));
#else
    asm volatile("msr fpcr, %0" : : "r"(mode.floats));
#endif
    if (const TaskHooks* left = entered; left != mode.hooks) {
      entered = mode.hooks;
      left != nullptr ? left->leave() : void();
      mode.hooks != nullptr ? mode.hooks->enter() : void();
    }
  }

  static inline thread_local const TaskHooks* entered = nullptr;
  CoreMode outer_;
};

} // namespace tilework
