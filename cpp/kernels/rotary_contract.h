// Rotary position embedding: x * cos + quarter_turn(x) * sin, where a quarter turn makes each pair
// (a, b) into (-b, a).
#pragma once

#include "kernels/contract.h"

namespace tilework {

struct RotaryRows {
  Source x;
  Destination to; // Of the same type, and elsewhere in memory.
  Index rows;
  Index cols;
  Index turning;    // The first columns, an even number. The others are copied.
  bool interleaved; // A pair is two neighbours. Otherwise it has one in each half of those.
  const float* cos; // One for each column that turns.
  const float* sin;
  Index angles_stride; // Between their rows.
};

} // namespace tilework
