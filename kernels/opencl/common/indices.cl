// Turns indices into offsets. DEPTH of them give a position along the data's indexed axes.
#pragma once

#include "common/types.cl"

// The first axis on which a kernel has found an index out of range. The host reads it, and raises.
typedef struct {
  int extent_plus_one, finder;
} Fault;

typedef struct {
  int finder; // Tells the host which step this is.
  int index_step;
  struct {
    int extent, stride;
  } axes[DEPTH];
} Indexed;

#define NOWHERE (-1)

// NOWHERE if an index is out of range.
INLINE int indexed_offset(const global long* indices, Indexed indexed, global Fault* fault) {
  int offset = 0;
  UNROLL for (int i = 0; i < DEPTH; ++i) {
    const long index = indices[i * indexed.index_step];
    const int extent = indexed.axes[i].extent;
    if (index < -extent || index >= extent) {
      if (atomic_cmpxchg(&fault->extent_plus_one, 0, extent + 1) == 0) {
        fault->finder = indexed.finder;
      }
      return NOWHERE;
    }
    offset += (int)(index < 0 ? index + extent : index) * indexed.axes[i].stride;
  }
  return offset;
}
