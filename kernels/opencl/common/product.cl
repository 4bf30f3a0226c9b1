// The operands of a matrix product: out = epilogue(A @ B), where A is M x K and B is K x N.
//
// With WINDOWS, A is implicit. A row is then the window of one output pixel, and K runs over the
// window's taps and within each over `depth` channels. A plain matrix has a single tap.
#pragma once

#include "common/epilogue.cl"
#include "common/window.cl"

typedef struct {
  int depth;
  Divisor padded_depth; // What a tap takes of packed operands.
  int steps;            // Of K0, through all taps.
  int panel_stride;     // Between packed panels of B.
  int batches, splits;  // A split of K writes its sums to batch `split * batches + batch`.
  int constant_b;       // Whether it may be read before the previous kernel has ended.
  Matrices a, b;        // Of a packed operand, only the batch strides count.
  Window window;
} Product;

#define PRODUCT_PARAMETERS TENSOR(a), TENSOR(b), Product product, OUTPUT_PARAMETERS

// A row of A, or a place along K. Their offsets add up to an element's.
typedef struct {
  int offset;
  Position position;
} Cursor;

// Rows past the edge repeat the last one. The epilogue drops their sums.
INLINE Cursor row_of_a(Product product, Output output, int batch, int row) {
  row = min(row, output.terms.rows - 1);
  if (!WINDOWS) {
    return (Cursor){row_offset(product.a, batch, row)};
  }
  const Position corner = window_corner(product.window, row);
  return (Cursor){batch_offset(product.a, batch) + corner.pixel * product.a.row, corner};
}

INLINE int taps_of_a(Product product) { return WINDOWS ? window_taps(product.window) : 1; }

INLINE Cursor tap_of_a(Product product, int tap) {
  if (!WINDOWS) {
    return (Cursor){0};
  }
  const Position move = tap_move(product.window, tap);
  return (Cursor){move.pixel * product.a.row, move};
}

// Otherwise it is padding, and counts as zero.
INLINE bool exists_in_a(Product product, Cursor row, Cursor tap) {
  return !WINDOWS || in_image(product.window, row.position, tap.position);
}
