// Pools the means and variances of each group's channels, and gives every channel its group's mean
// and 1 / sqrt(variance + eps). A team takes each group.
#include "common/teams.cl"

kernel WORK_GROUP(GROUP, 1) void group_moments(TENSOR(own_means), TENSOR(own_variances),
                                               TENSOR(means), TENSOR(factors), int groups,
                                               int width, Teams teams, float eps) {
  local float shared[GROUP];
  const int group = team_index(teams), first = group * width + member_index(teams);
  const int end = group < groups ? (group + 1) * width : 0;
  // About one channel's mean, so that what they have in common costs the sum no digits.
  const float origin = ELEMENTS(float, own_means)[min(group, groups - 1) * width];
  float shift = 0, variance = 0;
  for (int i = first; i < end; i += teams.size) {
    shift += ELEMENTS(float, own_means)[i] - origin;
  }
  const float mean = origin + combine_in_team(ADD, shift, teams, shared) / width;
  for (int i = first; i < end; i += teams.size) {
    const float apart = ELEMENTS(float, own_means)[i] - mean;
    variance += ELEMENTS(float, own_variances)[i] + apart * apart;
  }
  const float factor = 1 / sqrt(combine_in_team(ADD, variance, teams, shared) / width + eps);
  for (int i = first; i < end; i += teams.size) {
    ELEMENTS(float, means)[i] = mean;
    ELEMENTS(float, factors)[i] = factor;
  }
}
