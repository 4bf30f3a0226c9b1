// B in blocks of K0 x N0. A plain block's lines are its rows, and a transposed one's its columns.
#pragma once

#include "common/block.cl"

#define RHS ((Packing){TRANSPOSE_RHS ? N0 : K0, TRANSPOSE_RHS ? K0 : N0, H0, INTERLEAVE_RHS})

INLINE int first_rhs_block(Product product, Block block) {
  return batch_offset(product.b, block.batch) + block_offset(RHS, block.column / N0, product.steps);
}

INLINE void add_block_product(Columns* sums, Depths* a, const global B_TYPE* b) {
#if TRANSPOSE_RHS
  UNROLL for (int n = 0; n < N0; ++n) {
    add_dot_products(sums, a, n, LOAD_ALIGNED(B_TYPE, K0, b + n * line_stride(RHS)));
  }
#else
  UNROLL for (int k = 0; k < K0; ++k) {
    add_outer_product(sums, a, k, LOAD_ALIGNED(B_TYPE, N0, b + k * line_stride(RHS)));
  }
#endif
}
