// Accumulates along an axis by RESULT, an expression in x and y. A work-item makes each line.
#include "common/loops.cl"
#include "common/typed.cl"

enum Results { total, inclusive, exclusive };

kernel WORK_GROUP(GROUP, 1) void scan(TENSOR(out), TENSOR(from), Loops loops, int length,
                                      int out_step, int from_step, Number neutral) {
  if (get_global_id(0) >= loops.items) {
    return;
  }
  const int4 at = offsets_in(loops);
  Number x = neutral;
  for (int i = 0; i < length; ++i) {
    const Number before = x, y = READ(X, from, at.s1 + i * from_step);
    x = RESULT;
    if (RESULTS != total) {
      WRITE(OUT, out, at.s0 + i * out_step, RESULTS == exclusive ? before : x);
    }
  }
  if (RESULTS == total) {
    WRITE(OUT, out, at.s0, x);
  }
}
