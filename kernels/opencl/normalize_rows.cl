// Layer norm, or without CENTRE RMS norm, along dense rows. A team makes each row.
#include "common/epilogue.cl"
#include "common/teams.cl"

// A member keeps so many of its pieces in registers, and reads any others again for each pass.
#define KEPT 8

// Does something with each of the member's pieces `x`, whose first column is `i`.
#define FOR_EACH_PIECE(statement)                                                                  \
  UNROLL for (int nth = 0, i = first; nth < KEPT; ++nth, i += pitch) {                             \
    const Piece x = kept[nth];                                                                     \
    if (i < end) {                                                                                 \
      statement;                                                                                   \
    }                                                                                              \
  }                                                                                                \
  for (int i = first + KEPT * pitch; i < end; i += pitch) {                                        \
    const Piece x = LOAD_ALIGNED(IN_TYPE, STEP, row + i);                                          \
    statement;                                                                                     \
  }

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
  if (get_group_id(0) == 0 && get_group_id(1) == 0) {
    for (int column = get_local_id(0) * 8; column < length; column += GROUP * 8) {
      prefetch_column_terms(output, place, column);
    }
  }
  await_previous_kernel();
  Piece kept[KEPT];
  UNROLL for (int nth = 0, i = first; nth < KEPT; ++nth, i += pitch) {
    kept[nth] = i < end ? LOAD_ALIGNED(IN_TYPE, STEP, row + i) : 0;
  }

  float mean = 0;
#if CENTRE
  Piece sums = 0;
  FOR_EACH_PIECE(sums += x)
  mean = QUOTIENT(1, combine_in_team(ADD, sum_of(sums), teams, shared), (float)length);
#endif
  Piece squares = 0;
  FOR_EACH_PIECE(squares += (x - mean) * (x - mean))
  const float factor =
      1 / sqrt(combine_in_team(ADD, sum_of(squares), teams, shared) / length + eps);
  UNROLL for (int nth = 0; nth < KEPT; ++nth) {
    kept[nth] = (kept[nth] - mean) * factor;
    finish(output, place, first + nth * pitch, (float*)&kept[nth], STEP);
  }
  UNROLL for (int nth = 0; nth < KEPT; ++nth) {
    store(output, place, first + nth * pitch, (float*)&kept[nth], STEP);
  }
  for (int i = first + KEPT * pitch; i < end; i += pitch) {
    finish_piece(output, place, i, (LOAD_ALIGNED(IN_TYPE, STEP, row + i) - mean) * factor);
  }
}
