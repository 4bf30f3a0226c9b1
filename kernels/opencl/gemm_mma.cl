// GEMM on the tensor cores of sm_80 and later, with mma.sync.
//
// Each warp sums M0 x N0 of the tile. All of them load: STAGES - 1 steps of K are in flight by
// cp.async while one is multiplied.
#define LOADERS (32 * (TILE_M / M0) * (TILE_N / N0))
#define SUMS_OF_AN_ITEM (M0 * N0 / 32)

#include "common/tensor_cores.cl"

#define B_COPIES (TILE_N * 8 / LOADERS)

INLINE void multiply_stage(float sums[M0 / 16][N0 / 2], uint stage, uint row, uint column) {
  const uint lane = get_local_id(0) % 32;
  UNROLL for (int chunk = 0; chunk < 8; chunk += 2) {
    const uint a_row = stage + chunk_offset(row + lane % 16, chunk + lane / 16);
    const uint b_row =
        stage + A_BYTES + chunk_offset(column + lane / 16 * 8 + lane % 8, chunk + lane / 8 % 2);
    uint4 a[M0 / 16];
    UNROLL for (int i = 0; i < M0 / 16; ++i) { a[i] = load_matrices(a_row + 16 * i * ROW_BYTES); }
    UNROLL for (int j = 0; j < N0 / 16; ++j) {
      const uint4 b = load_matrices(b_row + 16 * j * ROW_BYTES);
      UNROLL for (int i = 0; i < M0 / 16; ++i) {
        multiply_16x8x16(sums[i] + 8 * j, a[i], b.lo);
        multiply_16x8x16(sums[i] + 8 * j + 4, a[i], b.hi);
      }
    }
  }
}

kernel WORK_GROUP(LOADERS, 1) void gemm_mma(PRODUCT_PARAMETERS) {
  local uchar memory[STAGES * STAGE_BYTES] __attribute__((aligned(ROW_BYTES)));
  const Output output = OUTPUT_ARGUMENTS;
  const Tile tile = tile_at(product, output, get_group_id(0));
  const uint item = get_local_id(0), warp = item / 32;
  const uint row = warp / (TILE_N / N0) * M0, column = warp % (TILE_N / N0) * N0;

  const Rows rows = rows_of_a(product, output, tile, item);
  int panels[TILE_N / PANEL];
  UNROLL for (int p = 0; p < TILE_N / PANEL; ++p) {
    panels[p] = panel_offset(product, output, tile, p * PANEL) + item * 8;
  }
  float sums[M0 / 16][N0 / 2] = {0};

  // Each turn closes one group of copies, even an empty one, so that they can be counted.
#define FETCH(step, slot)                                                                          \
  if (step < tile.end_step) {                                                                      \
    const uint stage = address_of(memory) + (slot) * STAGE_BYTES;                                  \
    copy_a(stage, ELEMENTS(A_TYPE, a), &rows, product, step, item);                                \
    const global B_TYPE* b = ELEMENTS(B_TYPE, b) + (step) * (PANEL * K0);                          \
    UNROLL for (int i = 0; i < B_COPIES; ++i) {                                                    \
      const int bytes = i * LOADERS * 16;                                                          \
      copy_chunk(stage + A_BYTES + bytes + item * 16,                                              \
                 b + panels[bytes / PANEL_BYTES] + bytes % PANEL_BYTES / 2, true);                 \
    }                                                                                              \
  }                                                                                                \
  close_copies()

  UNROLL for (int slot = 0; slot < STAGES - 1; ++slot) { FETCH(tile.first_step + slot, slot); }
  prefetch_residual(output, tile, item);
  for (int step = tile.first_step, slot = 0; step < tile.end_step; ++step) {
    AWAIT_COPIES_BUT(STAGES - 2);
    barrier(CLK_LOCAL_MEM_FENCE);
    FETCH(step + STAGES - 1, slot == 0 ? STAGES - 1 : slot - 1);
    multiply_stage(sums, address_of(memory) + slot * STAGE_BYTES, row, column);
    slot = slot == STAGES - 1 ? 0 : slot + 1;
  }

  UNROLL for (int i = 0; i < M0 / 16; ++i) {
    finish_strip(output, tile.out_batch, tile.row + row + 16 * i, tile.column + column, sums[i],
                 N0);
  }
}
