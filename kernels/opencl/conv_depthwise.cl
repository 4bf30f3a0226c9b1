// Depthwise convolution. A work-item sums STEP channels of a run of M0 pixels in one row.
//
// The pixels of a run are a dilation apart, so their windows share inputs. For each SWEEP taps of a
// filter's row, it loads those weights and each of those inputs once.
//
// Work-items are numbered through a PANEL of channels and then through an image, so that those of a
// group find their neighbours' rows in the cache. The weights are (channels / PANEL, taps, PANEL).
#include "common/product.cl"

// Inputs that no window covers are left out of the count.
#define ADVANCE (STRIDE < SWEEP ? STRIDE : SWEEP)
#define INPUTS ((M0 - 1) * ADVANCE + SWEEP)

typedef BITS(A_TYPE, STEP) Bits;

// How work-items are numbered, from the innermost. A row's runs are in phases, a pixel apart.
typedef struct {
  Divisor pieces, phases, runs, lines, panels;
} Numbering;

kernel WORK_GROUP(GROUP, 1) void conv_depthwise(PRODUCT_PARAMETERS, Numbering numbering) {
  const Output output = OUTPUT_ARGUMENTS;
  const Window window = product.window;
  const Division piece = divide(get_global_id(0), numbering.pieces);
  const Division phase = divide(piece.quotient, numbering.phases);
  const Division run = divide(phase.quotient, numbering.runs);
  const Division line = divide(run.quotient, numbering.lines);
  const Division panel = divide(line.quotient, numbering.panels);
  const int channel = panel.remainder * PANEL + piece.remainder * STEP;
  const int width = window.out_width.value;
  const int left = run.remainder * M0 * window.dilation_x + phase.remainder;
  const int first = (panel.quotient * numbering.lines.value + line.remainder) * width + left;
  if (first >= epilogue.rows || left >= width || channel >= epilogue.columns) {
    return;
  }
  const Cursor corner = row_of_a(product, output, 0, first);
  const global A_TYPE* image = ELEMENTS(A_TYPE, a) + channel;
  const global B_TYPE* weights =
      ELEMENTS(B_TYPE, b) + panel.remainder * product.panel_stride + piece.remainder * STEP;
  const int pitch = window.dilation_x * product.a.row;

  Piece sums[M0];
  UNROLL for (int m = 0; m < M0; ++m) { sums[m] = 0; }
#if PTX // Other GPUs have too few registers for the loads of several rows.
#pragma unroll 7
#endif
  for (int t = 0; t < TAPS; t += SWEEP, weights += SWEEP * PANEL) {
    const Cursor tap = tap_of_a(product, t);
    Piece w[SWEEP];
    UNROLL for (int s = 0; s < SWEEP; ++s) {
      w[s] = LOAD_ALIGNED(B_TYPE, STEP, weights + s * PANEL);
    }
    UNROLL for (int i = 0; i < INPUTS; ++i) {
      const int apart = i / ADVANCE * STRIDE + i % ADVANCE;
      const Position move = {tap.position.y, tap.position.x + apart * window.dilation_x};
      const global A_TYPE* from = image + (corner.offset + tap.offset + apart * pitch);
      const bool exists = in_image(window, corner.position, move);
      const Piece x = WIDEN(A_TYPE, STEP, exists ? *(const global Bits*)from : (Bits)0);
      UNROLL for (int m = 0; m < M0; ++m) {
        if (0 <= i - m * ADVANCE && i - m * ADVANCE < SWEEP) {
          sums[m] += x * w[i - m * ADVANCE];
        }
      }
    }
  }
  UNROLL for (int m = 0; m < M0; ++m) {
    if (left + m * window.dilation_x < width) {
      finish_piece(output, place_of(output, 0, first + m * window.dilation_x), channel, sums[m]);
    }
  }
}
