// Where the rows of a batch of matrices lie.
//
// Batches have two axes, either of which may broadcast. Rows may be spread over planes with a pitch
// of their own (a 3D view), so that images and transposed tensors need no copy.
#pragma once

#include "common/types.cl"

typedef struct {
  Divisor inner_batches, plane_rows;
  int outer, inner, plane, row, column; // Strides, in elements.
} Matrices;

INLINE int batch_offset(Matrices matrices, int batch) {
  const Division at = divide(batch, matrices.inner_batches);
  return at.quotient * matrices.outer + at.remainder * matrices.inner;
}

INLINE int row_offset(Matrices matrices, int batch, int row) {
  const Division at = divide(row, matrices.plane_rows);
  return batch_offset(matrices, batch) + at.quotient * matrices.plane + at.remainder * matrices.row;
}
