// Transforms OIHW filters into (positions, outputs, channels).
#include "common/winograd.cl"

kernel WORK_GROUP(GROUP, 1) void winograd_filters(TENSOR(from), TENSOR(to), int filters) {
  if (get_global_id(0) >= filters) {
    return;
  }
  const global IN_TYPE* from = ELEMENTS(IN_TYPE, from) + get_global_id(0) * (FROM * FROM);
  Lanes taps[FROM][FROM], tile[TO][TO];
  UNROLL for (int t = 0; t < FROM * FROM; ++t) {
    taps[t / FROM][t % FROM] = LOAD(IN_TYPE, 1, from + t);
  }
  transform(taps, tile);
  store_positions(ELEMENTS(float, to), tile, filters);
}
