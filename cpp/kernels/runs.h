// Moves a dense run of elements, converting between floats.
#pragma once

#include "simd/vec.h"

namespace tilework::TW_ISA {

template <class From, class To> TW_INLINE void move_vector(const From* from, To* to, Index count) {
  store(to, load(from, count), count);
}

template <class From, class To> TW_INLINE void move_run(const From* from, To* to, Index count) {
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    if constexpr (kDTypeOf<From> == kDTypeOf<To>) {
      __builtin_memcpy(to + i, from + i, kLanes * sizeof(To));
    } else {
      move_vector(from + i, to + i, kLanes);
    }
  }
  // A last vector that overlaps the one before is quicker than a partial one.
  if (i < count && i > 0) {
    move_vector(from + count - kLanes, to + count - kLanes, kLanes);
  } else if constexpr (kDTypeOf<From> == kDTypeOf<To>) {
    copy_short<kLanes / 2>(to + i, from + i, count - i); // A vector would wait for its pieces.
  } else if (i < count) {
    move_vector(from, to, count);
  }
}

} // namespace tilework::TW_ISA
