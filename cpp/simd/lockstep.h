// Several vectors that go through a calculation together. One alone makes a chain so long that a
// core's scheduler holds too few of them to keep its multipliers busy.
#pragma once

#include "simd/vec.h"

namespace tilework::TW_ISA {

template <int N> struct Lockstep {
  Vec vectors[N];
};

// One stage of the calculation, on single vectors or on all that are in step.
template <class Stage, class... More> TW_INLINE Vec each(Stage stage, Vec x, More... more) {
  return stage(x, more...);
}

template <class Stage, int N, class... More>
TW_INLINE Lockstep<N> each(Stage stage, Lockstep<N> x, const More&... more) {
  TW_UNROLL
  for (int i = 0; i < N; ++i) {
    x.vectors[i] = stage(x.vectors[i], more.vectors[i]...);
  }
  return x;
}

} // namespace tilework::TW_ISA
