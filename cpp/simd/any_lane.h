#pragma once

#include "simd/vec.h"

namespace tilework::TW_ISA {

// Whether some lane of a comparison holds.
template <class Mask> TW_INLINE bool any_lane(Mask mask) {
  std::uint64_t words[ceil_div(sizeof mask, 8)] = {};
  __builtin_memcpy(words, &mask, sizeof mask);
  std::uint64_t any = 0;
  TW_UNROLL
  for (const std::uint64_t word : words) {
    any |= word;
  }
  return any != 0;
}

} // namespace tilework::TW_ISA
