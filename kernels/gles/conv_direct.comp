// Any window over all the input channels.
#include "common/tensors.glsl"

#include "common/block.glsl"

void main() {
  if (!start_block()) {
    return;
  }
  int weight = quad;
  for (int tap = 0; tap < taps.x * taps.y; ++tap) {
    int start[PIXELS];
    for (int p = 0; p < PIXELS; ++p) {
      start[p] = under(p, ivec2(tap / taps.y, tap % taps.y));
    }
    for (int k = 0; k < input_shape.y; ++k, weight += quads) {
      vec4 w = load_weights(weight);
      for (int p = 0; p < PIXELS; ++p) {
        float x = load_input(max(start[p], 0) + k);
        sums[p] += (start[p] < 0 ? 0.0 : x) * w;
      }
    }
  }
  finish_block();
}
