// Evenly spaced integers.
#include "common/types.cl"

kernel WORK_GROUP(GROUP, 1) void range(TENSOR(out), int length, long start, long step) {
  const int i = get_global_id(0);
  if (i < length) {
    ELEMENTS(long, out)[i] = start + i * step;
  }
}
