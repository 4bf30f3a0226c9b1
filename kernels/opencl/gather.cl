// Gathers elements of TYPE.
#include "common/indices.cl"
#include "common/loops.cl"

kernel WORK_GROUP(GROUP, 1) void gather(TENSOR(out), TENSOR(data), Loops loops, TENSOR(indices),
                                        Indexed indexed, TENSOR(fault)) {
  if (get_global_id(0) >= loops.items) {
    return;
  }
  const int4 at = offsets_in(loops);
  const int offset =
      indexed_offset(ELEMENTS(long, indices) + at.s2, indexed, ELEMENTS(Fault, fault));
  if (offset != NOWHERE) {
    ELEMENTS(TYPE, out)[at.s0] = ELEMENTS(TYPE, data)[at.s1 + offset];
  }
}
