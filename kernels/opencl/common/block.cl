// An M0 x N0 block of the result in one work-item's registers, summed in steps of K0.
//
// The first axis of the launch counts blocks along N, the second along M, the third the batches.
#pragma once

#include "common/packing.cl"
#include "common/product.cl"

typedef FLOAT(N0) Columns;
typedef FLOAT(K0) Depths;

#define BLOCK_KERNEL kernel WORK_GROUP(GROUP_N, GROUP_M) void

typedef struct {
  int batch, row, column;
} Block;

INLINE Block this_block(void) {
  return (Block){get_global_id(2), get_global_id(1) * M0, get_global_id(0) * N0};
}

// The launch is rounded up to whole work-groups.
INLINE bool is_beyond(Output output, Block block) {
  return block.row >= output.terms.rows || block.column >= output.terms.columns;
}

DEFINE_GATHER(gather_depths, A_TYPE, K0)

// The next K0 elements of a row of A, of which `left` exist.
INLINE Depths load_depths(const global A_TYPE* from, int left) {
  return left >= K0 ? LOAD(A_TYPE, K0, from) : gather_depths(from, 1, left);
}

// Adds what one depth of the block of A makes with a row of B.
INLINE void add_outer_product(Columns* sums, Depths* a, const int k, Columns b) {
  UNROLL for (int m = 0; m < M0; ++m) { sums[m] += LANE(a[m], k) * b; }
}

// Adds what the whole block of A makes with a column of B.
INLINE void add_dot_products(Columns* sums, Depths* a, const int n, Depths b) {
  UNROLL for (int m = 0; m < M0; ++m) {
    UNROLL for (int k = 0; k < K0; ++k) { LANE(sums[m], n) += LANE(a[m], k) * LANE(b, k); }
  }
}

INLINE void finish_block(Output output, Block block, Columns* sums) {
  UNROLL for (int m = 0; m < M0; ++m) {
    finish(output, place_of(output, block.batch, block.row + m), block.column, (float*)&sums[m],
           N0);
  }
  UNROLL for (int m = 0; m < M0; ++m) {
    store(output, place_of(output, block.batch, block.row + m), block.column, (float*)&sums[m], N0);
  }
}
