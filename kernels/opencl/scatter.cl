// Combines updates y with the elements x that they go to, by the expression RESULT.
//
// The updates that may meet lie along one axis, and their offsets have been sorted along it. The
// first of each run of equal offsets applies the whole run, in the order of the updates.
#include "common/loops.cl"
#include "common/typed.cl"

typedef struct {
  int length, update_step, offset_step;
} Line;

kernel WORK_GROUP(GROUP, 1) void scatter(TENSOR(out), TENSOR(updates), TENSOR(offsets),
                                         TENSOR(positions), Loops loops, Line line) {
  if (get_global_id(0) >= loops.items) {
    return;
  }
  const int4 at = offsets_in(loops);
  const int first = at.s3;
  const global int* offsets = ELEMENTS(int, offsets) + at.s2;
  const global long* positions = ELEMENTS(long, positions) + at.s2;
  const int offset = *offsets;
  if (offset < 0 || (first > 0 && offsets[-line.offset_step] == offset)) {
    return;
  }
  for (int i = 0; first + i < line.length && offsets[i * line.offset_step] == offset; ++i) {
    const int update = at.s0 + ((int)positions[i * line.offset_step] - first) * line.update_step;
    const Number x = READ(OUT, out, at.s1 + offset), y = READ(OUT, updates, update);
    const Number result = RESULT;
    WRITE(OUT, out, at.s1 + offset, result);
  }
}
