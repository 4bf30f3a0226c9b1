// Gathers elements of TYPE. DEPTH indices give the position of each along the data's indexed axes.
#include "common/loops.cl"

typedef struct {
  int index_step;
  struct {
    int extent, stride;
  } axes[DEPTH];
} Indexed;

// The first index that any kernel has found out of range. The host reads it, and raises.
typedef struct {
  int extent_plus_one, finder;
  long index;
} Fault;

kernel WORK_GROUP(GROUP, 1) void gather(TENSOR(out), TENSOR(data), TENSOR(indices), Loops loops,
                                        Indexed indexed, TENSOR(fault), int finder) {
  if (get_global_id(0) >= loops.items) {
    return;
  }
  int4 at = offsets_in(loops);
  UNROLL for (int i = 0; i < DEPTH; ++i) {
    const long index = ELEMENTS(long, indices)[at.s2 + i * indexed.index_step];
    const int extent = indexed.axes[i].extent;
    if (index < -extent || index >= extent) {
      global Fault* fault = ELEMENTS(Fault, fault);
      if (atomic_cmpxchg(&fault->extent_plus_one, 0, extent + 1) == 0) {
        fault->finder = finder;
        fault->index = index;
      }
      return;
    }
    at.s1 += (int)(index < 0 ? index + extent : index) * indexed.axes[i].stride;
  }
  ELEMENTS(TYPE, out)[at.s0] = ELEMENTS(TYPE, data)[at.s1];
}
