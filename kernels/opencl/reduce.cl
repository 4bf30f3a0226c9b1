// Reduces (outer, terms, inner) along the terms. A team makes each result.
//
// The second axis of the launch cuts the terms into shares, each with its own set of results.
#include "common/division.cl"
#include "common/teams.cl"

// Terms are combined in runs of this many. Each run of a sum starts from what rounding took off the
// one before, so a long sum does not drift.
#define RUN 64

kernel WORK_GROUP(GROUP, 1) void reduce(TENSOR(from), TENSOR(to), int results, int terms, int share,
                                        Divisor inner, Teams teams, float divisor) {
  local float shared[GROUP];
  const int result = team_index(teams);
  const Division at = divide(min(result, results - 1), inner);
  const global IN_TYPE* from =
      ELEMENTS(IN_TYPE, from) + at.quotient * terms * inner.value + at.remainder;

  float total = neutral(COMBINATION), run = total;
  const int start = get_global_id(1) * share, stop = min(start + share, terms);
  for (int first = start + member_index(teams); first < stop; first += RUN * teams.size) {
    const int end = min(first + RUN * teams.size, stop);
#pragma unroll 8
    for (int term = first; term < end; term += teams.size) {
      run = combine(COMBINATION, run, LOAD(IN_TYPE, 1, from + term * inner.value));
    }
    const float before = total;
    total = combine(COMBINATION, total, run);
    run = COMBINATION == ADD && isfinite(total) ? run - (total - before) : neutral(COMBINATION);
  }
  total = combine_in_team(COMBINATION, total, teams, shared);
  if (result < results && member_index(teams) == 0) {
    STORE_ALIGNED(OUT_TYPE, 1, ELEMENTS(OUT_TYPE, to) + get_global_id(1) * results + result,
                  QUOTIENT(1, total, divisor));
  }
}
