// Layer norm, or without CENTRE RMS norm, along dense rows. A team makes each row.
#include "common/epilogue.cl"
#include "common/teams.cl"

INLINE float sum_of(Piece x) {
  float sum = 0;
  UNROLL for (int lane = 0; lane < STEP; ++lane) { sum += LANE(x, lane); }
  return sum;
}

// The input lies as the output does.
kernel WORK_GROUP(GROUP, 1) void normalize_rows(TENSOR(from), Teams teams, float eps,
                                                OUTPUT_PARAMETERS) {
  local float shared[GROUP];
  const Output output = OUTPUT_ARGUMENTS;
  const Place place = place_of(output, get_global_id(1), team_index(teams));
  const global IN_TYPE* row = ELEMENTS(IN_TYPE, from) + place.out;
  const int length = epilogue.columns, end = place.exists ? length : 0;
  const int first = member_index(teams) * STEP, pitch = teams.size * STEP;

  float mean = 0;
#if CENTRE
  Piece sums = 0;
  for (int i = first; i < end; i += pitch) {
    sums += LOAD_ALIGNED(IN_TYPE, STEP, row + i);
  }
  mean = QUOTIENT(1, combine_in_team(ADD, sum_of(sums), teams, shared), (float)length);
#endif
  Piece squares = 0;
  for (int i = first; i < end; i += pitch) {
    const Piece deviation = LOAD_ALIGNED(IN_TYPE, STEP, row + i) - mean;
    squares += deviation * deviation;
  }
  const float factor =
      1 / sqrt(combine_in_team(ADD, sum_of(squares), teams, shared) / length + eps);
  for (int i = first; i < end; i += pitch) {
    finish_piece(output, place, i, (LOAD_ALIGNED(IN_TYPE, STEP, row + i) - mean) * factor);
  }
}
