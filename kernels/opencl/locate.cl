// The last work-item of a launch tells where it is, along each axis. The host checks a launcher
// by that.
#include "common/types.cl"

kernel __attribute__((reqd_work_group_size(2, 3, 4))) void locate(TENSOR(out), int4 last) {
  if (get_global_id(0) == last.x && get_global_id(1) == last.y && get_global_id(2) == last.z) {
    global int* out = ELEMENTS(int, out);
    UNROLL for (int axis = 0; axis < 3; ++axis) {
      vstore4((int4)(get_global_id(axis), get_global_size(axis), get_group_id(axis),
                     get_num_groups(axis)),
              axis, out);
    }
  }
}
