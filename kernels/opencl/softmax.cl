// Softmax along dense rows. A team makes each row.
#include "common/teams.cl"

kernel WORK_GROUP(GROUP, 1) void softmax(TENSOR(from), TENSOR(to), int rows, int length,
                                         Teams teams) {
  local float shared[GROUP];
  const int row = team_index(teams), first = member_index(teams);
  const int end = row < rows ? length : 0, start = row < rows ? row * length : 0;
  const global IN_TYPE* from = ELEMENTS(IN_TYPE, from) + start;

  float largest = -INFINITY;
  for (int i = first; i < end; i += teams.size) {
    largest = combine(LARGEST, largest, LOAD(IN_TYPE, 1, from + i));
  }
  largest = combine_in_team(LARGEST, largest, teams, shared);
  float sum = 0;
  for (int i = first; i < end; i += teams.size) {
    sum += exp(LOAD(IN_TYPE, 1, from + i) - largest);
  }
  sum = combine_in_team(ADD, sum, teams, shared);
  for (int i = first; i < end; i += teams.size) {
    const float share = exp(LOAD(IN_TYPE, 1, from + i) - largest) / sum;
    STORE_ALIGNED(OUT_TYPE, 1, ELEMENTS(OUT_TYPE, to) + start + i, share);
  }
}
