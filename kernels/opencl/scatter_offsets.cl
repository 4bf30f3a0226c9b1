// Finds where the updates of a scatter go.
#include "common/indices.cl"
#include "common/loops.cl"

kernel WORK_GROUP(GROUP, 1) void scatter_offsets(TENSOR(offsets), Loops loops, TENSOR(indices),
                                                 Indexed indexed, TENSOR(fault)) {
  if (get_global_id(0) < loops.items) {
    const int4 at = offsets_in(loops);
    ELEMENTS(int, offsets)
    [at.s0] = indexed_offset(ELEMENTS(long, indices) + at.s1, indexed, ELEMENTS(Fault, fault));
  }
}
