// Adds up what the splits of K have summed, always in the same order, and applies the epilogue.
#include "common/epilogue.cl"

// The partial sums are dense: (splits, batches, rows, columns).
kernel WORK_GROUP(GROUP, 1) void sum_splits(TENSOR(partial), int splits, Divisor row_pieces,
                                            OUTPUT_PARAMETERS) {
  const Output output = OUTPUT_ARGUMENTS;
  const int batch = get_global_id(1), matrix = epilogue.rows * epilogue.columns;
  const Division at = divide(get_global_id(0), row_pieces);
  const Place place = place_of(output, batch, at.quotient);
  if (at.quotient == 0) {
    prefetch_column_terms(output, place, at.remainder * STEP);
  }
  await_previous_kernel();
  if (!place.exists) {
    return;
  }
  const global float* partial = ELEMENTS(float, partial) + batch * matrix + get_global_id(0) * STEP;
  const int split_stride = get_global_size(1) * matrix;
  Piece sum = 0;
#pragma unroll 4
  for (int split = 0; split < splits; ++split) {
    sum += LOAD_ALIGNED(F32, STEP, partial + split * split_stride);
  }
  finish_piece(output, place, at.remainder * STEP, sum);
}
