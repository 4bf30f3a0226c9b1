// What the convolutions share. An invocation makes a block of PIXELS output pixels by four
// channels, in FP32. Its neighbours make the next channels, so together they read one input and a
// run of weights. Images are channels last; shapes are (images, channels, rows, columns).
#include "common/activation.glsl"

uniform ivec4 input_shape;
uniform ivec4 output_shape;
uniform ivec2 taps;
uniform ivec2 stride;
uniform ivec2 dilation;
uniform ivec2 padding;
uniform ivec2 residual_strides; // Of a pixel and of a channel.

// One element is the block's four channels, for one step of the depth.
layout(std430, binding = 1) readonly restrict buffer Weights {
#if WEIGHTS == 32
  vec4 weights[];
#elif PAIRED
  uvec4 weights[];
#else
  uvec2 weights[];
#endif
};

#if WEIGHTS == 32
vec4 load_weights(int at) { return weights[at]; }
#elif !PAIRED
vec4 load_weights(int at) {
  uvec2 words = weights[at];
  return vec4(unpackHalf2x16(words.x), unpackHalf2x16(words.y));
}
#endif

#if SCALE
layout(std430, binding = 3) readonly restrict buffer Scale { float scale[]; };
#endif
#if BIAS
layout(std430, binding = 4) readonly restrict buffer Bias { float bias[]; };
#endif
#if RESIDUAL
layout(std430, binding = 5) readonly restrict buffer Residual { uint residual_words[]; };
#endif

int quads; // Blocks across the output channels.
int quad;  // This one's place among them.
int first_pixel;
int pixels;           // Those of the block that exist.
ivec4 channels;       // Any past the last repeat it.
ivec3 corner[PIXELS]; // The row, column and image under each window's first tap.
vec4 sums[PIXELS];

bool start_block() {
  quads = (output_shape.y + 3) / 4;
  quad = invocation() % quads;
  first_pixel = invocation() / quads * PIXELS;
  pixels = output_shape.x * output_shape.z * output_shape.w - first_pixel;
  channels = min(4 * quad + ivec4(0, 1, 2, 3), output_shape.y - 1);
  for (int p = 0; p < PIXELS; ++p) {
    int pixel = first_pixel + min(p, pixels - 1);
    int line = pixel / output_shape.w;
    ivec2 place = ivec2(line % output_shape.z, pixel % output_shape.w);
    corner[p] = ivec3(place * stride - padding, line / output_shape.z);
    sums[p] = vec4(0.0);
  }
  return pixels > 0;
}

// Where the channels under a tap of window p start, or -1 in the padding.
int under(int p, ivec2 tap) {
  ivec2 at = corner[p].xy + tap * dilation;
  bool inside = all(lessThan(uvec2(at), uvec2(input_shape.zw)));
  return inside ? ((corner[p].z * input_shape.z + at.x) * input_shape.w + at.y) * input_shape.y
                : -1;
}

#define EACH(f, at) vec4(f(at.x), f(at.y), f(at.z), f(at.w))
#define SCALE_AT(at) scale[at]
#define BIAS_AT(at) bias[at]
#define RESIDUAL_AT(at) LOAD(residual_words, RESIDUAL, at)

void finish_block() {
  vec4 factor = vec4(numbers.x);
  vec4 shift = vec4(0.0);
#if SCALE
  factor *= EACH(SCALE_AT, channels);
#endif
#if BIAS
  shift = EACH(BIAS_AT, channels);
#endif
  for (int p = 0; p < PIXELS; ++p) {
    if (p < pixels) {
      vec4 y = sums[p] * factor + shift;
#if RESIDUAL
      ivec4 at = (first_pixel + p) * residual_strides.x + channels * residual_strides.y;
      y += numbers.y * EACH(RESIDUAL_AT, at);
#endif
      store_output((first_pixel + p) * output_shape.y + 4 * quad, activate(y),
                   min(output_shape.y - 4 * quad, 4));
    }
  }
}
