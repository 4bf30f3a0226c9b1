// GEMM for a few rows on desktop GPUs, where the time goes into reading B once.
//
// A tile is narrow, so that there are many, and its work-items divide K among themselves. In a step
// each takes 4 depths of 4 columns, straight from global memory. In the end they add up their sums
// through local memory, in a fixed order. B is packed as for gemm_tiled.cl.
#include "common/tiles.cl"

#define ACROSS (TILE_N / 4)
#define SLICES (ITEMS / ACROSS)
#define K0 (4 * SLICES)

kernel WORK_GROUP(ITEMS, 1) void gemm_few_rows(PRODUCT_PARAMETERS) {
  local float4 partial[TILE_M][ITEMS];
  const Output output = OUTPUT_ARGUMENTS;
  const Tile tile = tile_at(product, output, get_group_id(0));
  const uint item = get_local_id(0), column = item % ACROSS * 4;
  const global A_TYPE* a = ELEMENTS(A_TYPE, a);
  const global B_TYPE* b = ELEMENTS(B_TYPE, b) + panel_offset(product, output, tile, column) +
                           (tile.column + column) % PANEL;

  Cursor rows[TILE_M];
  float4 sums[TILE_M];
  UNROLL for (int m = 0; m < TILE_M; ++m) {
    rows[m] = row_of_a(product, output, tile.batch, tile.row + m);
    sums[m] = 0;
  }
  const int end = min(tile.end_step * K0, taps_of_a(product) * product.padded_depth.value);
#pragma unroll 4
  for (int k = tile.first_step * K0 + item / ACROSS * 4; k < end; k += K0) {
    const Cursor depth = depth_of_a(product, k).cursor;
    float4 weights[4];
    UNROLL for (int i = 0; i < 4; ++i) {
      weights[i] = LOAD_ALIGNED(B_TYPE, 4, b + (k + i) * PANEL);
    }
    UNROLL for (int m = 0; m < TILE_M; ++m) {
      const global A_TYPE* from = a + (rows[m].offset + depth.offset);
      float4 x = exists_in_a(product, rows[m], depth) ? LOAD_ALIGNED(A_TYPE, 4, from) : 0;
      UNROLL for (int i = 0; i < 4; ++i) { sums[m] += LANE(x, i) * weights[i]; }
    }
  }

  // Each round leaves a quarter of the slices.
  UNROLL for (int m = 0; m < TILE_M; ++m) { partial[m][item] = sums[m]; }
  UNROLL for (int before = ITEMS; before > ACROSS; before /= 4) {
    const int after = max(before / 4, ACROSS);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint nth = item; nth < TILE_M * after; nth += ITEMS) {
      local float4* first = &partial[nth / after][nth % after];
      UNROLL for (int other = after; other < before; other += after) { *first += first[other]; }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item < TILE_M * ACROSS) {
    const Place place = place_of(output, tile.out_batch, tile.row + item / ACROSS);
    float4 total = partial[item / ACROSS][item % ACROSS];
    finish(output, place, tile.column + column, (float*)&total, 4);
    store(output, place, tile.column + column, (const float*)&total, 4);
  }
}
