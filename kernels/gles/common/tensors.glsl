// The buffers, as words. INPUT, WEIGHTS, OUTPUT, SCALE, BIAS and RESIDUAL give the bits of each
// one's elements, or 0 if it is absent. Two FP16 share a word, the first in its low half.
precision highp float;
precision highp int;

layout(local_size_x = GROUP) in;

layout(std430, binding = 0) readonly restrict buffer Input { uint input_words[]; };
layout(std430, binding = 2) restrict buffer Output { uint output_words[]; };

// The host cuts long work into several dispatches.
uniform int first_invocation;
int invocation() { return first_invocation + int(gl_GlobalInvocationID.x); }

float half_of(uint word, int at) { return unpackHalf2x16(word >> uint(16 * (at & 1))).x; }

#define LOAD(words, bits, at)                                                                      \
  (bits == 16 ? half_of(words[(at) >> 1], at) : uintBitsToFloat(words[at]))

float load_input(int at) { return LOAD(input_words, INPUT, at); }

// To nearest even, which packHalf2x16 does not promise.
uint to_half(float x) {
  uint bits = floatBitsToUint(x);
  uint magnitude = bits & 0x7FFFFFFFu;
  uint narrow = (magnitude - 0x38000000u + 0xFFFu + (magnitude >> 13 & 1u)) >> 13;
  narrow = magnitude < 0x38800000u ? uint(roundEven(abs(x) * 16777216.0)) : narrow;
  narrow = magnitude >= 0x47800000u ? (magnitude > 0x7F800000u ? 0x7E00u : 0x7C00u) : narrow;
  return narrow | (bits >> 16 & 0x8000u);
}

// The first `count` of four neighbours.
void store_output(int at, vec4 values, int count) {
#if OUTPUT == 16
  if (((at | count) & 1) == 0) {
    output_words[at >> 1] = to_half(values.x) | to_half(values.y) << 16;
    if (count > 2) {
      output_words[(at >> 1) + 1] = to_half(values.z) | to_half(values.w) << 16;
    }
    return;
  }
#endif
  for (int i = 0; i < 4; ++i) {
    if (i < count) {
#if OUTPUT == 16
      // The word's other half may be another invocation's.
      uint shift = uint(16 * ((at + i) & 1));
      atomicAnd(output_words[(at + i) >> 1], ~(0xFFFFu << shift));
      atomicOr(output_words[(at + i) >> 1], to_half(values[i]) << shift);
#else
      output_words[at + i] = floatBitsToUint(values[i]);
#endif
    }
  }
}
