// Softmax along dense rows, which may be in place. A team makes each row.
//
// For attention, row i of each matrix sees only `visible` + i elements, and the rest get no weight.
#include "common/teams.cl"

// Which rows become zeros instead of NaN.
enum Guard { GUARD_none, GUARD_masked, GUARD_nan };

kernel WORK_GROUP(GROUP, 1) void softmax(TENSOR(from), TENSOR(to), int rows, int length,
                                         Teams teams, Divisor matrix_rows, int visible, int guard) {
  local float shared[GROUP];
  const int row = team_index(teams), first = member_index(teams);
  const int end = row < rows ? length : 0, start = row < rows ? row * length : 0;
  const int seen = min(visible + divide(row, matrix_rows).remainder, end);
  const global IN_TYPE* from = ELEMENTS(IN_TYPE, from) + start;

  float largest = -INFINITY;
  for (int i = first; i < seen; i += teams.size) {
    largest = combine(LARGEST, largest, LOAD(IN_TYPE, 1, from + i));
  }
  largest = combine_in_team(LARGEST, largest, teams, shared);
  float sum = 0;
  for (int i = first; i < seen; i += teams.size) {
    sum += exp(LOAD(IN_TYPE, 1, from + i) - largest);
  }
  sum = combine_in_team(ADD, sum, teams, shared);
  const bool zeroed =
      guard == GUARD_nan ? !isfinite(largest) : guard == GUARD_masked && largest == -INFINITY;
  for (int i = first; i < end; i += teams.size) {
    const float share = i < seen && !zeroed ? exp(LOAD(IN_TYPE, 1, from + i) - largest) / sum : 0;
    STORE_ALIGNED(OUT_TYPE, 1, ELEMENTS(OUT_TYPE, to) + start + i, share);
  }
}
