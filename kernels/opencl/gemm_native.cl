// GEMM on operands as they lie. It suits a B that is used too little to repay packing.
#include "common/block.cl"

DEFINE_GATHER(gather_columns, B_TYPE, N0)

// `columns` of the block exist.
INLINE void sum_block(Columns* sums, const global A_TYPE* a, const int* rows,
                      const global B_TYPE* b, Product product, const int columns) {
#define ROW_OF_B(k)                                                                                \
  (columns == N0 ? LOAD(B_TYPE, N0, b + (k) * product.b.row)                                       \
                 : gather_columns(b + (k) * product.b.row, 1, columns))
  int k = 0;
  for (; k + K0 <= product.depth; k += K0) {
    Depths depths[M0];
    UNROLL for (int m = 0; m < M0; ++m) { depths[m] = LOAD(A_TYPE, K0, a + rows[m] + k); }
    UNROLL for (int i = 0; i < K0; ++i) { add_outer_product(sums, depths, i, ROW_OF_B(k + i)); }
  }
  for (; k < product.depth; ++k) {
    const Columns row = ROW_OF_B(k);
    UNROLL for (int m = 0; m < M0; ++m) { sums[m] += LOAD(A_TYPE, 1, a + rows[m] + k) * row; }
  }
}

BLOCK_KERNEL gemm_native(PRODUCT_PARAMETERS) {
  const Output output = OUTPUT_ARGUMENTS;
  const Block block = this_block();
  if (is_beyond(output, block)) {
    return;
  }
  const global A_TYPE* a = ELEMENTS(A_TYPE, a);
  const global B_TYPE* b =
      ELEMENTS(B_TYPE, b) + batch_offset(product.b, block.batch) + block.column;
  int rows[M0];
  Columns sums[M0];
  UNROLL for (int m = 0; m < M0; ++m) {
    rows[m] = row_of_a(product, output, block.batch, block.row + m).offset;
    sums[m] = 0;
  }

  const int columns = epilogue.columns - block.column;
  if (columns >= N0) {
    sum_block(sums, a, rows, b, product, N0);
  } else {
    sum_block(sums, a, rows, b, product, columns);
  }
  finish_block(output, block, sums);
}
