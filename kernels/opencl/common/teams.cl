// Work-items of a group that combine their values. A team has `size` members, `spacing` apart in
// the group; both are powers of two.
#pragma once

#include "common/special_functions.cl"

enum Combination { ADD, LARGEST, SMALLEST };

INLINE float neutral(const enum Combination how) {
  return how == ADD ? 0 : how == LARGEST ? -INFINITY : INFINITY;
}

INLINE float combine(const enum Combination how, float a, float b) {
  return how == ADD ? a + b : how == LARGEST ? MAXIMUM(a, b) : MINIMUM(a, b);
}

typedef struct {
  int size, spacing;
} Teams;

INLINE int member_index(Teams teams) { return (int)get_local_id(0) / teams.spacing % teams.size; }

// Counts through the whole launch.
INLINE int team_index(Teams teams) {
  const int item = get_local_id(0);
  return get_group_id(0) * (GROUP / teams.size) +
         item / (teams.spacing * teams.size) * teams.spacing + item % teams.spacing;
}

// Every member gets the team's result. The whole group must call it.
INLINE float combine_in_team(const enum Combination how, float value, Teams teams,
                             local float* shared) {
  const int item = get_local_id(0);
  int distance = teams.spacing;
#if PTX
  for (; distance < min(teams.spacing * teams.size, 32); distance *= 2) {
    value = combine(how, value, from_lane_across(value, distance));
  }
#endif
  for (; distance < teams.spacing * teams.size; distance *= 2) {
    shared[item] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = combine(how, value, shared[item ^ distance]);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  return value;
}
