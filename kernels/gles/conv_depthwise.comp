// Each output channel reads one input channel, which several may share.
#include "common/tensors.glsl"

#include "common/block.glsl"

void main() {
  if (!start_block()) {
    return;
  }
  ivec4 sources = channels / (output_shape.y / input_shape.y);
  for (int tap = 0; tap < taps.x * taps.y; ++tap) {
    vec4 w = load_weights(tap * quads + quad);
    for (int p = 0; p < PIXELS; ++p) {
      int start = under(p, ivec2(tap / taps.y, tap % taps.y));
      if (start >= 0) {
        ivec4 at = start + sources;
        sums[p] += EACH(load_input, at) * w;
      }
    }
  }
  finish_block();
}
