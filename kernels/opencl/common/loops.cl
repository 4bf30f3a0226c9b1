// A nest of RANK loops over four strided tensors, with a work-item for each iteration.
#pragma once

#include "common/types.cl"

typedef struct {
  Divisor extent;
  int strides[4];
} Axis;

typedef struct {
  int items;
  Axis axes[RANK]; // From the innermost.
} Loops;

// Where this work-item is in each tensor.
INLINE int4 offsets_in(Loops loops) {
  int4 offsets = 0;
  Division at = {get_global_id(0), 0};
  UNROLL for (int i = 0; i < RANK; ++i) {
    const Axis axis = loops.axes[i];
    at = divide(at.quotient, axis.extent);
    offsets +=
        at.remainder * (int4)(axis.strides[0], axis.strides[1], axis.strides[2], axis.strides[3]);
  }
  return offsets;
}
