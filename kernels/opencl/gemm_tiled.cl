// GEMM for desktop GPUs, through local memory.
//
// A work-item sums M0 x N0 results, as squares of 4 x 4 spread evenly over the tile, so that
// neighbours read neighbouring vectors. While one buffer is multiplied, the next step travels from
// global memory through registers into the other, which leaves one barrier a step.
//
//   local A: [K0][TILE_M], transposed on the way in        local B: [K0][TILE_N]
#include "common/tiles.cl"

#define ITEMS_DOWN (TILE_M / M0)
#define ITEMS_ACROSS (TILE_N / N0)
#define ITEMS (ITEMS_DOWN * ITEMS_ACROSS)
#define A_LOADS (TILE_M * K0 / 4 / ITEMS)
#define B_LOADS (TILE_N * K0 / 4 / ITEMS)
// One vector of padding spreads the transposing stores over the banks.
#define A_PITCH (TILE_M / 4 + 1)
#define B_PITCH (TILE_N / 4)

typedef struct {
  float4 a[K0][A_PITCH];
  float4 b[K0][B_PITCH];
} Stage;

// One work-item's share of the loading. In A it keeps one depth, and in B one column.
typedef struct {
  Cursor rows[A_LOADS];
  int b_offset;
  float4 a[A_LOADS], b[B_LOADS];
} Loader;

#define A_DEPTH (get_item() % (K0 / 4) * 4)
#define A_ROW(i) (get_item() / (K0 / 4) + (i) * (ITEMS / (K0 / 4)))
#define B_COLUMN (get_item() % B_PITCH * 4)
#define B_DEPTH(i) (get_item() / B_PITCH + (i) * (ITEMS / B_PITCH))

INLINE uint get_item(void) { return get_local_id(0); }

INLINE void fetch(Loader* loader, const global A_TYPE* a, const global B_TYPE* b, Product product,
                  int step) {
  const Depth depth = depth_of_a(product, step * K0 + A_DEPTH);
  UNROLL for (int i = 0; i < A_LOADS; ++i) {
    loader->a[i] = 0;
    if (depth.exists & exists_in_a(product, loader->rows[i], depth.cursor)) {
      loader->a[i] = LOAD_ALIGNED(A_TYPE, 4, a + (loader->rows[i].offset + depth.cursor.offset));
    }
  }
  b += loader->b_offset + step * (K0 * PANEL);
  UNROLL for (int i = 0; i < B_LOADS; ++i) {
    loader->b[i] = LOAD_ALIGNED(B_TYPE, 4, b + i * (ITEMS / B_PITCH) * PANEL);
  }
}

INLINE void deposit(Loader* loader, local Stage* stage) {
  UNROLL for (int i = 0; i < A_LOADS; ++i) {
    UNROLL for (int k = 0; k < 4; ++k) {
      ((local float*)stage->a[A_DEPTH + k])[A_ROW(i)] = LANE(loader->a[i], k);
    }
  }
  UNROLL for (int i = 0; i < B_LOADS; ++i) { stage->b[B_DEPTH(i)][B_COLUMN / 4] = loader->b[i]; }
}

// The vectors of A and B that a work-item multiplies at one depth.
typedef struct {
  float4 a[M0 / 4], b[N0 / 4];
} Operands;

INLINE Operands read_depth(const local Stage* stage, const int k, int down, int across) {
  Operands x;
  UNROLL for (int i = 0; i < M0 / 4; ++i) { x.a[i] = stage->a[k][down + i * ITEMS_DOWN]; }
  UNROLL for (int j = 0; j < N0 / 4; ++j) { x.b[j] = stage->b[k][across + j * ITEMS_ACROSS]; }
  return x;
}

INLINE void add_outer_product(float4 sums[M0][N0 / 4], Operands x) {
  UNROLL for (int m = 0; m < M0; ++m) {
    UNROLL for (int j = 0; j < N0 / 4; ++j) { sums[m][j] += LANE(x.a[m / 4], m % 4) * x.b[j]; }
  }
}

kernel WORK_GROUP(ITEMS, 1) void gemm_tiled(PRODUCT_PARAMETERS) {
  local Stage stages[2];
  const Output output = OUTPUT_ARGUMENTS;
  const Tile tile = tile_at(product, output, get_group_id(0));
  const global A_TYPE* a = ELEMENTS(A_TYPE, a);
  const global B_TYPE* b = ELEMENTS(B_TYPE, b);
  // Each 32 work-items are 4 down and 8 across, which reads the least of local memory.
  const uint warp = get_item() / 32, lane = get_item() % 32;
  const int down = warp / (ITEMS_ACROSS / 8) * 4 + lane / 8;
  const int across = warp % (ITEMS_ACROSS / 8) * 8 + lane % 8;

  Loader loader;
  UNROLL for (int i = 0; i < A_LOADS; ++i) {
    loader.rows[i] = row_of_a(product, output, tile.batch, tile.row + A_ROW(i));
  }
  loader.b_offset = panel_offset(product, output, tile, B_COLUMN) + B_DEPTH(0) * PANEL +
                    (tile.column + B_COLUMN) % PANEL;
  float4 sums[M0][N0 / 4];
  UNROLL for (int m = 0; m < M0; ++m) {
    UNROLL for (int j = 0; j < N0 / 4; ++j) { sums[m][j] = 0; }
  }

  if (tile.first_step < tile.end_step) {
    fetch(&loader, a, b, product, tile.first_step);
    deposit(&loader, &stages[0]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  Operands operands = read_depth(&stages[0], 0, down, across);
  for (int step = tile.first_step, now = 0; step < tile.end_step; ++step, now ^= 1) {
    // The last step fetches itself again, which is cheaper than a branch.
    fetch(&loader, a, b, product, min(step + 1, tile.end_step - 1));
    UNROLL for (int k = 1; k < K0; ++k) {
      const Operands next = read_depth(&stages[now], k, down, across);
      add_outer_product(sums, operands);
      operands = next;
    }
    deposit(&loader, &stages[now ^ 1]);
    barrier(CLK_LOCAL_MEM_FENCE);
    const Operands next = read_depth(&stages[now ^ 1], 0, down, across);
    add_outer_product(sums, operands);
    operands = next;
  }

#define EACH_VECTOR(action, first)                                                                 \
  UNROLL for (int m = first; m < first + 4; ++m) {                                                 \
    const int row = tile.row + (down + m / 4 * ITEMS_DOWN) * 4 + m % 4;                            \
    const Place place = place_of(output, tile.out_batch, row);                                     \
    UNROLL for (int j = 0; j < N0 / 4; ++j) {                                                      \
      const int column = tile.column + (across + j * ITEMS_ACROSS) * 4;                            \
      action(output, place, column, (float*)&sums[m][j], 4);                                       \
    }                                                                                              \
  }
  UNROLL for (int first = 0; first < M0; first += 4) {
    EACH_VECTOR(finish, first)
    EACH_VECTOR(store, first)
  }
}
