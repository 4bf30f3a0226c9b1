// What the two kernels for NVIDIA's tensor cores share. Both take FP16 or BF16, and K0 is 64.
//
// A stage of local memory holds a tile of A and then one of B. Each of their rows (for B, columns)
// is 128 bytes along K, in eight chunks of 16. Chunk c of row r lies at c ^ (r % 8): that frees
// ldmatrix of bank conflicts, and is what wgmma calls the 128-byte swizzle. B is packed that way
// already. A is swizzled by the copies that fetch it, so it needs no packing and may be implicit.
#pragma once

#include "common/mma.cl"
#include "common/tiles.cl"

#define ROW_BYTES 128
#define A_BYTES (TILE_M * ROW_BYTES)
#define STAGE_BYTES ((TILE_M + TILE_N) * ROW_BYTES)
#define PANEL_BYTES (PANEL * ROW_BYTES)

INLINE uint chunk_offset(uint row, uint chunk) { return row * ROW_BYTES + (chunk ^ row % 8) * 16; }

// LOADERS work-items fetch A. Each keeps one chunk, in rows that are A_ROWS_APART.
#define A_ROWS_APART (LOADERS / 8)
#define A_COPIES (TILE_M / A_ROWS_APART)

typedef struct {
  Cursor cursors[A_COPIES];
  int left; // From the first of them to the edge.
} Rows;

INLINE Rows rows_of_a(Product product, Output output, Tile tile, uint loader) {
  const int first = tile.row + loader / 8;
  Rows rows = {.left = output.terms.rows - first};
  UNROLL for (int i = 0; i < A_COPIES; ++i) {
    rows.cursors[i] = row_of_a(product, output, tile.batch, first + i * A_ROWS_APART);
  }
  return rows;
}

// Rows past the edge are zeros. To repeat the last one would queue all loaders at one line of L2.
INLINE void copy_a(uint stage, const global A_TYPE* a, const Rows* rows, Product product, int step,
                   uint loader) {
  const Depth depth = depth_of_a(product, step * K0 + loader % 8 * 8);
  const uint to = stage + chunk_offset(loader / 8, loader % 8);
  UNROLL for (int i = 0; i < A_COPIES; ++i) {
    const Cursor row = rows->cursors[i];
    const bool exists =
        depth.exists & (i * A_ROWS_APART < rows->left) & exists_in_a(product, row, depth.cursor);
    const uint offset = exists ? row.offset + depth.cursor.offset : 0;
    copy_chunk(to + i * A_ROWS_APART * ROW_BYTES, a + offset, exists);
  }
}

// Starts to fetch the tile's residual, which would otherwise keep the epilogue waiting.
INLINE void prefetch_residual(Output output, Tile tile, uint loader) {
#if HAS_RESIDUAL && DENSE_RESIDUAL
  const int line = 128 / sizeof(RESIDUAL_TYPE), lines = TILE_N / line;
  for (int i = loader; i < TILE_M * lines; i += LOADERS) {
    const Place place = place_of(output, tile.out_batch, tile.row + i / lines);
    const int column = min(tile.column + i % lines * line, output.terms.columns - 1);
    asm volatile("prefetch.global.L1 [%0];" : : "l"(output.residual + place.residual + column));
  }
#endif
}

// A warp sums strips of 16 rows. The packing of B has given each lane runs of 8 columns: one out of
// every 32, in row lane / 4 and in the row eight further down. This is where a run's sums are.
INLINE int sum_index(int first_column, int down, int i) {
  return first_column / 2 + i / 2 * 4 + down * 2 + i % 2;
}

// Starts a strip's sums from the residual, so that all of it is in flight at once.
INLINE void start_from_residual(Output output, int batch, int row, int column, float* sums,
                                const int width) {
  const uint lane = get_local_id(0) % 32;
  UNROLL for (int down = 0; down < 2; ++down) {
    const Place place = place_of(output, batch, row + lane / 4 + 8 * down);
    UNROLL for (int first = 0; first < width; first += 32) {
      UNROLL for (int i = 0; i < 8; i += STEP) {
        Piece x = output.terms.beta * residual_at(output, place, column + first + lane % 4 * 8 + i);
        UNROLL for (int j = 0; j < STEP; ++j) { sums[sum_index(first, down, i + j)] = LANE(x, j); }
      }
    }
  }
}

// Two runs of the same columns.
typedef struct {
  float sums[2][8];
  int rows[2], column;
} Runs;

// Where a strip is wide enough, the lanes of neighbouring rows trade runs. Then eight lanes hold
// 64 columns of one row, and store a whole line of the cache at a time.
INLINE Runs runs_of_strip(const float* sums, const int width, const int nth) {
  const uint lane = get_local_id(0) % 32;
  if (width == 32) {
    Runs runs = {.rows = {lane / 4, lane / 4 + 8}, .column = lane % 4 * 8};
    UNROLL for (int i = 0; i < 16; ++i) {
      runs.sums[i / 8][i % 8] = sums[sum_index(0, i / 8, i % 8)];
    }
    return runs;
  }
  const int down = nth / (width / 64), first = nth % (width / 64) * 64,
            top = lane / 8 * 2 + 8 * down;
  const bool lower = lane / 4 % 2;
  Runs runs = {.rows = {top, top + 1}, .column = first + lane % 8 * 8};
  UNROLL for (int i = 0; i < 8; ++i) {
    const float left = sums[sum_index(first, down, i)],
                right = sums[sum_index(first + 32, down, i)];
    const float traded = from_lane_across(lower ? left : right, 4);
    runs.sums[0][i] = lower ? traded : left;
    runs.sums[1][i] = lower ? right : traded;
  }
  return runs;
}

// Stores are 16 bytes wide, with no pass through local memory.
INLINE void finish_strip(Output output, int batch, int row, int column, const float* sums,
                         const int width) {
  // As many at a time as the registers allow.
  const int at_once = SUMS_OF_AN_ITEM > 64 || width == 32 ? 1 : 2;
  UNROLL for (int first = 0; first < width / 32; first += at_once) {
    Runs runs[2];
    UNROLL for (int i = 0; i < at_once; ++i) { runs[i] = runs_of_strip(sums, width, first + i); }
#define EACH_RUN(action)                                                                           \
  UNROLL for (int i = 0; i < 2 * at_once; ++i) {                                                   \
    const Place place = place_of(output, batch, row + runs[i / 2].rows[i % 2]);                    \
    action(output, place, column + runs[i / 2].column, runs[i / 2].sums[i % 2], 8);                \
  }
    EACH_RUN(finish)
    EACH_RUN(store)
  }
}
