// Direct convolution, dense or grouped. A work-item sums N0 output channels of M0 pixels.
//
// With PAIRED, the weights are FP16 and two neighbouring input channels share a 32-bit word, so one
// load serves both:
//
//   paired   | w[c][0] w[c+1][0] | w[c][1] w[c+1][1] | ...    N0 words for two channels
//   single   | w[c][0] | w[c][1] | ...                        N0 weights for one
//
// The host picks it for an even depth.
#include "common/product.cl"

typedef FLOAT(N0) Channels;

// Neighbouring work-items take neighbouring channels, through all groups.
kernel WORK_GROUP(GROUP, 1) void conv_direct(PRODUCT_PARAMETERS, Divisor group_blocks,
                                             Divisor groups) {
  const Output output = OUTPUT_ARGUMENTS;
  const Division block = divide(get_global_id(0), group_blocks);
  const Division pixels = divide(block.quotient, groups);
  const int group = pixels.remainder, first = pixels.quotient * M0;
  if (first >= epilogue.rows) {
    return;
  }
  const global B_TYPE* weights =
      ELEMENTS(B_TYPE, b) + batch_offset(product.b, group) + block.remainder * product.panel_stride;
  Cursor windows[M0];
  Channels sums[M0];
  UNROLL for (int m = 0; m < M0; ++m) {
    windows[m] = row_of_a(product, output, group, first + m);
    sums[m] = 0;
  }

  for (int t = 0; t < taps_of_a(product); ++t) {
    const Cursor tap = tap_of_a(product, t);
    for (int c = 0; c < product.depth; c += K0, weights += K0 * N0) {
      const FLOAT(WEIGHTS) w = LOAD_ALIGNED(B_TYPE, WEIGHTS, weights);
      UNROLL for (int m = 0; m < M0; ++m) {
        const global A_TYPE* from = ELEMENTS(A_TYPE, a) + windows[m].offset + tap.offset + c;
        const FLOAT(K0) x =
            exists_in_a(product, windows[m], tap) ? LOAD_ALIGNED(A_TYPE, K0, from) : 0;
#if PAIRED
        sums[m] += x.lo * w.even;
        sums[m] += x.hi * w.odd;
#else
        sums[m] += x * w;
#endif
      }
    }
  }

  UNROLL for (int m = 0; m < M0; ++m) {
    const Place place = place_of(output, group, first + m);
    finish(output, place, block.remainder * N0, (float*)&sums[m], N0);
    store(output, place, block.remainder * N0, (float*)&sums[m], N0);
  }
}
