// Resizes one axis: each result is a weighted sum of some taps along it. A work-item makes STEP
// neighbours that share their taps.
#include "common/loops.cl"

typedef struct {
  int position; // -1 stands for the value 1.
  float weight;
} Tap;

kernel WORK_GROUP(GROUP, 1) void resample(TENSOR(out), TENSOR(from), TENSOR(taps), Loops loops,
                                          int count, int stride) {
  if (get_global_id(0) >= loops.items) {
    return;
  }
  const int4 at = offsets_in(loops);
  const global IN_TYPE* line = ELEMENTS(IN_TYPE, from) + at.s1;
  FLOAT(STEP) sum = -0.0f;
  for (int i = 0; i < count; ++i) {
    const Tap tap = ELEMENTS(Tap, taps)[at.s2 + i];
    if (tap.position < 0) {
      sum += tap.weight;
    } else if (tap.weight != 0) {
      sum += tap.weight * LOAD_ALIGNED(IN_TYPE, STEP, line + tap.position * stride);
    }
  }
  STORE_ALIGNED(OUT_TYPE, STEP, ELEMENTS(OUT_TYPE, out) + at.s0, sum);
}
