// 1x1 convolution on FP16 weights, with FP32 sums.
//
// With PAIRED, the depth is even and each word holds an output's weights for two input channels, as
// a word of an FP16 image holds those channels. Every load then serves two steps of the depth:
//
//   weights   [ o0k0 o0k1 | o1k0 o1k1 | o2k0 o2k1 | o3k0 o3k1 ]     one load
//   input     [ k0 k1 ]                                             one for each pixel
//
// An odd depth takes a channel at a time.
#include "common/tensors.glsl"

#include "common/block.glsl"

vec2 load_input_pair(int at) {
#if INPUT == 16
  return unpackHalf2x16(input_words[at >> 1]);
#else
  return vec2(load_input(at), load_input(at + 1));
#endif
}

void main() {
  if (!start_block()) {
    return;
  }
  int start[PIXELS];
  for (int p = 0; p < PIXELS; ++p) {
    start[p] = max(under(p, ivec2(0)), 0);
  }

  int weight = quad;
#if PAIRED
  for (int k = 0; k < input_shape.y; k += 2, weight += quads) {
    uvec4 words = weights[weight];
    mat2x4 w = transpose(mat4x2(unpackHalf2x16(words.x), unpackHalf2x16(words.y),
                                unpackHalf2x16(words.z), unpackHalf2x16(words.w)));
    for (int p = 0; p < PIXELS; ++p) {
      vec2 x = load_input_pair(start[p] + k);
      sums[p] += x.x * w[0];
      sums[p] += x.y * w[1];
    }
  }
#else
  for (int k = 0; k < input_shape.y; ++k, weight += quads) {
    vec4 w = load_weights(weight);
    for (int p = 0; p < PIXELS; ++p) {
      sums[p] += load_input(start[p] + k) * w;
    }
  }
#endif

  // A pixel in the padding has read the first one instead.
  for (int p = 0; p < PIXELS; ++p) {
    sums[p] = under(p, ivec2(0)) < 0 ? vec4(0.0) : sums[p];
  }
  finish_block();
}
