// Transforms filters from (taps, channels, outputs) into (positions, channels, outputs).
#include "common/winograd.cl"

kernel WORK_GROUP(GROUP, 1) void winograd_filters(TENSOR(from), TENSOR(to), int filters) {
  if (get_global_id(0) >= filters) {
    return;
  }
  const global float* from = ELEMENTS(float, from) + get_global_id(0);
  Lanes taps[FROM][FROM], tile[TO][TO];
  UNROLL for (int t = 0; t < FROM * FROM; ++t) { taps[t / FROM][t % FROM] = from[t * filters]; }
  transform(taps, tile);
  store_positions(ELEMENTS(float, to), tile, filters);
}
