// Filters of any strides become [tap][depth][output], with the outputs zero-padded to fours. With
// PAIRED they become [tap][depth / 2][output][2]. An invocation writes four elements.
#include "common/tensors.glsl"

uniform ivec4 filter_shape; // Outputs, depth, rows, columns.
uniform ivec4 filter_strides;

const int kStep = PAIRED + 1;

void main() {
  int outputs = (filter_shape.x + 3) / 4 * 4;
  int first = 4 * invocation();
  if (first >= outputs * filter_shape.y * filter_shape.z * filter_shape.w) {
    return;
  }
  int line = first / (outputs * kStep);
  int tap = line / (filter_shape.y / kStep);
  vec4 values = vec4(0.0);
  for (int i = 0; i < 4; ++i) {
    int k = line % (filter_shape.y / kStep) * kStep + i % kStep;
    ivec4 place =
        ivec4((first + i) / kStep % outputs, k, tap / filter_shape.w, tap % filter_shape.w);
    if (place.x < filter_shape.x) {
      ivec4 at = place * filter_strides;
      values[i] = load_input(at.x + at.y + at.z + at.w);
    }
  }
#if OUTPUT == 16
  // A finite weight stays finite.
  values = mix(values, sign(values) * 65504.0,
               bvec4(uvec4(greaterThan(abs(values), vec4(65504.0))) & ~uvec4(isinf(values))));
#endif
  store_output(first, values, 4);
}
