// GEMM with B packed beforehand, and A as it lies: a layer with constant weights.
//
// TRANSPOSE_RHS makes it one of two kernels. Plain blocks are summed as outer products, which suits
// vector units, and transposed ones as dot products.
#include "common/packed_rhs.cl"

BLOCK_KERNEL gemm_reshaped_only_rhs(PRODUCT_PARAMETERS) {
  const Output output = OUTPUT_ARGUMENTS;
  const Block block = this_block();
  if (is_beyond(output, block)) {
    return;
  }
  const global B_TYPE* b = ELEMENTS(B_TYPE, b) + first_rhs_block(product, block);
  Cursor rows[M0];
  Columns sums[M0];
  UNROLL for (int m = 0; m < M0; ++m) {
    rows[m] = row_of_a(product, output, block.batch, block.row + m);
    sums[m] = 0;
  }

  for (int t = 0; t < taps_of_a(product); ++t) {
    const Cursor tap = tap_of_a(product, t);
#define ADD_STEP(k, left)                                                                          \
  Depths a[M0];                                                                                    \
  UNROLL for (int m = 0; m < M0; ++m) {                                                            \
    const global A_TYPE* from = ELEMENTS(A_TYPE, a) + rows[m].offset + tap.offset + k;             \
    a[m] = exists_in_a(product, rows[m], tap) ? load_depths(from, left) : 0;                       \
  }                                                                                                \
  add_block_product(sums, a, b);                                                                   \
  b += step_stride(RHS)

    int k = 0;
    for (; k + K0 <= product.depth; k += K0) {
      ADD_STEP(k, K0);
    }
    if (k < product.depth) {
      ADD_STEP(k, product.depth - k);
    }
  }
  finish_block(output, block, sums);
}
