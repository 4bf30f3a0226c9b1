// Depthwise convolution. A work-item sums STEP channels of M0 pixels, and loads each weight once.
//
// The weights are (channels / STEP, taps, STEP).
#include "common/product.cl"

kernel WORK_GROUP(GROUP, 1) void conv_depthwise(PRODUCT_PARAMETERS, Divisor pixel_pieces) {
  const Output output = OUTPUT_ARGUMENTS;
  const Division at = divide(get_global_id(0), pixel_pieces);
  const int first = at.quotient * M0, channel = at.remainder * STEP;
  if (first >= epilogue.rows) {
    return;
  }
  const global A_TYPE* image = ELEMENTS(A_TYPE, a) + channel;
  const global B_TYPE* weights = ELEMENTS(B_TYPE, b) + channel * TAPS;
  Cursor windows[M0];
  Piece sums[M0];
  UNROLL for (int m = 0; m < M0; ++m) {
    windows[m] = row_of_a(product, output, 0, first + m);
    sums[m] = 0;
  }

#pragma unroll 9
  for (int t = 0; t < TAPS; ++t) {
    const Cursor tap = tap_of_a(product, t);
    const Piece w = LOAD_ALIGNED(B_TYPE, STEP, weights + t * STEP);
    UNROLL for (int m = 0; m < M0; ++m) {
      const global A_TYPE* from = image + (windows[m].offset + tap.offset);
      sums[m] += (exists_in_a(product, windows[m], tap) ? LOAD_ALIGNED(A_TYPE, STEP, from) : 0) * w;
    }
  }
  UNROLL for (int m = 0; m < M0; ++m) {
    finish_piece(output, place_of(output, 0, first + m), channel, sums[m]);
  }
}
