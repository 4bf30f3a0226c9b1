// GEMM with both operands packed, so that a work-item reads two streams and meets no edge.
//
// Exactly one side is transposed, so the lines of both blocks run the same way: across K for outer
// products (TRANSPOSE_LHS), or along K for dot products (TRANSPOSE_RHS).
#include "common/packed_rhs.cl"

#define LHS ((Packing){TRANSPOSE_LHS ? K0 : M0, TRANSPOSE_LHS ? M0 : K0, V0, INTERLEAVE_LHS})

BLOCK_KERNEL gemm_reshaped(PRODUCT_PARAMETERS) {
  const Output output = OUTPUT_ARGUMENTS;
  const Block block = this_block();
  if (is_beyond(output, block)) {
    return;
  }
  const global A_TYPE* a = ELEMENTS(A_TYPE, a) + batch_offset(product.a, block.batch) +
                           block_offset(LHS, block.row / M0, product.steps);
  const global B_TYPE* b = ELEMENTS(B_TYPE, b) + first_rhs_block(product, block);
  Columns sums[M0];
  UNROLL for (int m = 0; m < M0; ++m) { sums[m] = 0; }

  for (int step = 0; step < product.steps; ++step) {
    Depths depths[M0];
#if TRANSPOSE_LHS
    // A line is read in the widest pieces that divide M0.
    UNROLL for (int k = 0; k < K0; ++k) {
      UNROLL for (int m = 0; m < M0; m += LHS_PIECE) {
        FLOAT(LHS_PIECE) piece = LOAD_ALIGNED(A_TYPE, LHS_PIECE, a + k * line_stride(LHS) + m);
        UNROLL for (int i = 0; i < LHS_PIECE; ++i) { LANE(depths[m + i], k) = LANE(piece, i); }
      }
    }
#else
    UNROLL for (int m = 0; m < M0; ++m) {
      depths[m] = LOAD_ALIGNED(A_TYPE, K0, a + m * line_stride(LHS));
    }
#endif
    add_block_product(sums, depths, b);
    a += step_stride(LHS);
    b += step_stride(RHS);
  }
  finish_block(output, block, sums);
}
