// GEMM on Hopper's tensor cores, with wgmma.
//
// Work-groups stay resident and take tile after tile. Their warpgroups (of 128 work-items) have
// roles: the last one only loads, and each of the others sums 64 rows. They meet at a ring of
// stages, each with a gate for "full" and one for "empty". The loader runs ahead across tiles, so
// the next tile's operands arrive during the epilogue.
//
// At 128 x 256, sums take 128 of the 168 registers that 384 work-items can have.
#define LOADERS 128

#include "common/wgmma.cl"

#define SUMMERS (TILE_M / 64)
#define SWIZZLE_PERIOD (8 * ROW_BYTES)

typedef struct {
  uint memory, slot, parity;
} Ring;

INLINE uint stage_of(Ring ring) { return ring.memory + ring.slot * STAGE_BYTES; }
INLINE uint full_gate(Ring ring) { return ring.memory + STAGES * STAGE_BYTES + ring.slot * 16; }
INLINE uint empty_gate(Ring ring) { return full_gate(ring) + 8; }

INLINE Ring advanced(Ring ring) {
  const bool wraps = ring.slot == STAGES - 1;
  return (Ring){ring.memory, wraps ? 0 : ring.slot + 1, ring.parity ^ wraps};
}

INLINE Ring load_tile(Ring ring, const global A_TYPE* a, const global B_TYPE* b, Product product,
                      Output output, Tile tile) {
  const uint loader = get_local_id(0) % LOADERS;
  Cursor rows[A_COPIES];
  find_rows(rows, product, output, tile, loader);
  // The first lane of each warp brings a panel of B.
  const uint panel = loader / 32;
  const bool brings_panel = loader % 32 == 0 && panel < TILE_N / PANEL;
  b += panel_offset(product, output, tile, panel * PANEL);

  for (int step = tile.first_step; step < tile.end_step; ++step, ring = advanced(ring)) {
    pass(empty_gate(ring), ring.parity ^ 1);
    if (brings_panel) {
      arrive_expecting(full_gate(ring), PANEL_BYTES);
      copy_in_bulk(stage_of(ring) + A_BYTES + panel * PANEL_BYTES, b + step * (PANEL * K0),
                   PANEL_BYTES, full_gate(ring));
    }
    copy_a(stage_of(ring), a, rows, product, step, loader);
    arrive_after_chunks(full_gate(ring));
  }
  prefetch_residual(output, tile, loader);
  return ring;
}

INLINE Ring sum_tile(Ring ring, Output output, Tile tile) {
  const uint item = get_local_id(0);
  float sums[TILE_N / 2] = {0};
  // A stage is handed back one step late, so that the tensor cores always have the next queued.
  uint previous = 0;
  for (int step = tile.first_step; step < tile.end_step; ++step, ring = advanced(ring)) {
    pass(full_gate(ring), ring.parity);
    fence_async_proxy();
    start_multiplying(sums, stage_of(ring) + item / 128 * 64 * ROW_BYTES, stage_of(ring) + A_BYTES);
    await_all_but_the_last();
    if (previous != 0 && item % 32 == 0) {
      arrive(previous);
    }
    previous = empty_gate(ring);
  }
  await_sums(sums);
  if (previous != 0 && item % 32 == 0) {
    arrive(previous);
  }
  finish_strip(output, tile.out_batch, tile.row + item / 32 * 16, tile.column, sums, TILE_N);
  return ring;
}

kernel WORK_GROUP(128 * SUMMERS + LOADERS, 1) void gemm_wgmma(PRODUCT_PARAMETERS) {
  local uchar memory[SWIZZLE_PERIOD + STAGES * (STAGE_BYTES + 16)] __attribute__((aligned(16)));
  const Output output = OUTPUT_ARGUMENTS;
  Ring ring = {address_of(memory) + SWIZZLE_PERIOD - 1 & -SWIZZLE_PERIOD, 0, 0};
  if (get_local_id(0) < STAGES) {
    const Ring mine = {ring.memory, get_local_id(0)};
    set_up_gate(full_gate(mine), LOADERS + TILE_N / PANEL);
    set_up_gate(empty_gate(mine), 4 * SUMMERS);
    fence_async_proxy();
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  const uint tiles = tile_count(product, output);
  if (get_local_id(0) >= 128 * SUMMERS) {
    for (uint t = get_group_id(0); t < tiles; t += get_num_groups(0)) {
      const Tile tile = tile_at(product, output, t);
      ring = load_tile(ring, ELEMENTS(A_TYPE, a), ELEMENTS(B_TYPE, b), product, output, tile);
    }
    asm volatile("cp.async.wait_all;" ::: "memory");
  } else {
    for (uint t = get_group_id(0); t < tiles; t += get_num_groups(0)) {
      ring = sum_tile(ring, output, tile_at(product, output, t));
    }
  }
}
