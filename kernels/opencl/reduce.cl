// Reduces (outer, terms, inner) along the terms. A team makes each result.
//
// The second axis of the launch cuts the terms into shares, each with its own set of results. With
// DEVIATIONS, a term is the square of its distance from the result's centre.
#include "common/division.cl"
#include "common/mean.cl"
#include "common/teams.cl"

// Terms are combined in runs of this many. Each run of a sum starts from what rounding took off the
// one before, so a long sum does not drift.
#define RUN 64

// Of every `step`th term from `start` on, times a factor.
INLINE float fold(const global IN_TYPE* from, int stride, int start, int stop, int step,
                  float centre, float factor) {
  float total = neutral(COMBINATION), run = total;
  for (int first = start; first < stop; first += RUN * step) {
    const int end = min(first + RUN * step, stop);
#pragma unroll 8
    for (int term = first; term < end; term += step) {
      const float x = LOAD(IN_TYPE, 1, from + term * stride);
      run = combine(COMBINATION, run, (DEVIATIONS ? (x - centre) * (x - centre) : x) * factor);
    }
    const float before = total;
    total = combine(COMBINATION, total, run);
    run = COMBINATION == ADD && isfinite(total) ? run - (total - before) : neutral(COMBINATION);
  }
  return total;
}

kernel WORK_GROUP(GROUP, 1) void reduce(TENSOR(from), TENSOR(centres), TENSOR(to), int results,
                                        int terms, int share, Divisor inner, Teams teams,
                                        float divisor) {
  local float shared[GROUP];
  const int result = team_index(teams);
  const Division at = divide(min(result, results - 1), inner);
  const global IN_TYPE* from =
      ELEMENTS(IN_TYPE, from) + at.quotient * terms * inner.value + at.remainder;

  const int start = get_global_id(1) * share + member_index(teams);
  const int stop = min((int)(get_global_id(1) + 1) * share, terms);
  const float centre = DEVIATIONS ? ELEMENTS(float, centres)[min(result, results - 1)] : 0;
  const float own = fold(from, inner.value, start, stop, teams.size, centre, 1);
  float total = combine_in_team(COMBINATION, own, teams, shared);
  if (MEAN) {
    float shrunk = isfinite(own) ? own * SHRINK
                                 : fold(from, inner.value, start, stop, teams.size, centre, SHRINK);
    shrunk = combine_in_team(ADD, shrunk, teams, shared) / divisor;
    total = QUOTIENT(1, total, divisor);
    total = WITHOUT_OVERFLOW(total, shrunk);
  }
  if (result < results && member_index(teams) == 0) {
    STORE_ALIGNED(OUT_TYPE, 1, ELEMENTS(OUT_TYPE, to) + get_global_id(1) * results + result, total);
  }
}
