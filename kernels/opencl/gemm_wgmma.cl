// GEMM on Hopper's tensor cores, with wgmma.
//
// Work-groups stay resident and take tile after tile. Their work-items have roles: each warpgroup
// (of 128) sums 64 rows, and the last LOADERS only load. They meet at a ring of stages, each with a
// gate for "full" and one for "empty". The loaders run ahead across tiles, so the next tile's
// operands arrive during the epilogue.
//
// With PING_PONG, two warpgroups take turns at whole tiles instead. One's epilogue then runs while
// the other has the tensor cores. With RESIDUAL_FIRST, so does the loading of its next residual.
//
// A arrives in chunks, which can follow any windows and planes, or by a TENSOR_MAP, which is faster
// once it has been made.
//
// At 128 x 256, sums take 128 of the 168 registers that a work-item can have.
#define LOADERS (TENSOR_MAP ? 32 : 128)
#define SUMMERS (PING_PONG ? 2 : TILE_M / 64)
#define STRIPS (PING_PONG ? TILE_M / 64 : 1) // Of 64 rows, for each summer.
#define SUMS_OF_AN_ITEM (STRIPS * TILE_N / 2)

#include "common/tensor_map.cl"

#define GATES_BYTES 256
#define PREFETCHED_STEPS 16
#define SWIZZLE_PERIOD (8 * ROW_BYTES)

typedef struct {
  uint memory, slot, parity;
} Ring;

INLINE uint stage_of(Ring ring) { return ring.memory + ring.slot * STAGE_BYTES; }
INLINE uint full_gate(Ring ring) { return ring.memory + STAGES * STAGE_BYTES + ring.slot * 16; }
INLINE uint empty_gate(Ring ring) { return full_gate(ring) + 8; }
INLINE uint turn_gate(Ring ring, uint summer) {
  return full_gate((Ring){ring.memory, STAGES}) + summer * 8;
}
INLINE uint spare_of(Ring ring) { return ring.memory + STAGES * STAGE_BYTES + GATES_BYTES; }

INLINE Ring advanced(Ring ring) {
  const bool wraps = ring.slot == STAGES - 1;
  return (Ring){ring.memory, wraps ? 0 : ring.slot + 1, ring.parity ^ wraps};
}

INLINE Ring past(Ring ring, Tile tile) {
  const uint end = ring.slot + max(tile.end_step - tile.first_step, 0);
  return (Ring){ring.memory, end % STAGES, ring.parity ^ end / STAGES % 2};
}

// Draws a row's share of the tile into L1, which `prefetch` does not reach, by copying a word of
// each sector to nowhere.
INLINE void warm(uint nowhere, const global void* row, int size, int columns, Tile tile,
                 uint loader) {
  for (int i = loader * 32 / size; i < TILE_N; i += LOADERS * 32 / size) {
    const size_t word = (size_t)row + min(tile.column + i, columns - 1) * (size_t)size & -4;
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" : : "r"(nowhere), "l"(word) : "memory");
  }
}

// The epilogue has registers for few loads at a time, so it would wait on these again and again.
INLINE void warm_column_terms(uint nowhere, Output output, Tile tile, uint loader) {
  const Place place = place_of(output, tile.out_batch, tile.row);
  const int columns = output.terms.columns;
  if (HAS_SCALE) {
    warm(nowhere, output.scale + place.channel, sizeof(float), columns, tile, loader);
  }
  if (HAS_BIAS) {
    warm(nowhere, output.bias + place.channel, sizeof(float), columns, tile, loader);
  }
  if (HAS_RESIDUAL && DENSE_RESIDUAL && STEP > 1) { // It may be one row for all.
    warm(nowhere, output.residual + place.residual, sizeof(RESIDUAL_TYPE), columns, tile, loader);
  }
}

INLINE void copy_panel(Ring ring, const global B_TYPE* b, uint panel, int step) {
  arrive_expecting(full_gate(ring), PANEL_BYTES);
  copy_in_bulk(stage_of(ring) + A_BYTES + panel * PANEL_BYTES, b + step * (PANEL * K0), PANEL_BYTES,
               full_gate(ring));
}

// Fills the empty ring with a constant B, and draws what follows into L2. Gives the next step.
INLINE int copy_panels_early(Ring ring, const global B_TYPE* b, uint panel, Tile tile) {
  int step = tile.first_step;
  for (; step < min(tile.first_step + STAGES, tile.end_step); ++step, ++ring.slot) {
    copy_panel(ring, b, panel, step);
  }
  if (tile.row == 0 && step < tile.end_step) {
    prefetch_in_bulk(b + step * (PANEL * K0),
                     min(tile.end_step - step, PREFETCHED_STEPS) * PANEL_BYTES);
  }
  return step;
}

// With a TENSOR_MAP, `a` is that map.
INLINE Ring load_tile(Ring ring, const global void* a, const global B_TYPE* b, Product product,
                      Output output, Tile tile, bool is_first) {
  const uint loader = get_local_id(0) % LOADERS;
  const Rows rows = rows_of_a(product, output, tile, loader);
  // The first of each quarter of the loaders brings a panel of B.
  const uint panel = loader / (LOADERS / 4);
  const bool brings_panel = loader % (LOADERS / 4) == 0 && panel < TILE_N / PANEL;
  b += panel_offset(product, output, tile, panel * PANEL);

  int next_of_b = tile.first_step;
  if (is_first) {
    if (brings_panel && product.constant_b) {
      next_of_b = copy_panels_early(ring, b, panel, tile);
    }
    if (tile.row == 0 && loader * 8 < TILE_N) {
      prefetch_column_terms(output, place_of(output, tile.out_batch, 0), tile.column + loader * 8);
    }
    meet_warp();
    await_previous_kernel();
#if TENSOR_MAP && MAP_IN_SCRATCH
    publish_map(a, spare_of(ring));
#endif
  }
  for (int step = tile.first_step; step < tile.end_step; ++step, ring = advanced(ring)) {
    pass(empty_gate(ring), ring.parity ^ 1);
    if (brings_panel && step >= next_of_b) {
      copy_panel(ring, b, panel, step);
    }
#if TENSOR_MAP
    if (loader == 0) {
      arrive_expecting(full_gate(ring), A_BYTES);
      copy_a_by_map(stage_of(ring), a, product, tile, step, full_gate(ring));
    }
    meet_warp(); // No gate waits for the other lanes, which could otherwise miss a phase.
#else
    copy_a(stage_of(ring), a, &rows, product, step, loader);
    arrive_after_chunks(full_gate(ring));
#endif
  }
  warm_column_terms(spare_of(ring), output, tile, loader);
  if (!RESIDUAL_FIRST) {
    prefetch_residual(output, tile, loader);
  }
  return ring;
}

// A gate tells only two phases apart, so a summer must not wait for a stage before its `turn`.
INLINE Ring sum_tile(Ring ring, Output output, Tile tile, uint turn) {
  const uint item = get_local_id(0), summer = item / 128, top = PING_PONG ? 0 : summer * 64;
  const int row = tile.row + top + item / 32 % 4 * 16;
  float sums[STRIPS][TILE_N / 2] = {0};
  if (turn < SUMMERS) {
    await_previous_kernel();
  }
  UNROLL for (int strip = 0; RESIDUAL_FIRST && strip < STRIPS; ++strip) {
    start_from_residual(output, tile.out_batch, row + strip * 64, tile.column, sums[strip], TILE_N);
  }
  if (PING_PONG) {
    pass(turn_gate(ring, summer), (turn - 1) / 2 % 2);
  }
  // A stage is handed back one step late, so that the tensor cores always have the next queued.
  uint previous = 0;
  for (int step = tile.first_step; step < tile.end_step; ++step, ring = advanced(ring)) {
    pass(full_gate(ring), ring.parity);
    if (!TENSOR_MAP) {
      fence_async_proxy();
    }
    start_multiplying(sums, stage_of(ring) + top * ROW_BYTES, stage_of(ring) + A_BYTES);
    await_all_but_the_last();
    if (previous != 0 && item % 32 == 0) {
      arrive(previous);
    }
    previous = empty_gate(ring);
  }
  if (PING_PONG && item % 32 == 0) {
    arrive(turn_gate(ring, !summer));
  }
  await_sums(sums);
  if (previous != 0 && item % 32 == 0) {
    arrive(previous);
  }
  UNROLL for (int strip = 0; strip < STRIPS; ++strip) {
    finish_strip(output, tile.out_batch, row + strip * 64, tile.column, sums[strip], TILE_N);
  }
  return ring;
}

#if TENSOR_MAP
#define PARAMETERS PRODUCT_PARAMETERS, TENSOR(maps)
#else
#define PARAMETERS PRODUCT_PARAMETERS
#endif

kernel WORK_GROUP(128 * SUMMERS + LOADERS, 1) void gemm_wgmma(PARAMETERS) {
  local uchar memory[SWIZZLE_PERIOD + STAGES * STAGE_BYTES + GATES_BYTES + MAP_BYTES]
      __attribute__((aligned(16)));
  const Output output = OUTPUT_ARGUMENTS;
  Ring ring = {address_of(memory) + SWIZZLE_PERIOD - 1 & -SWIZZLE_PERIOD, 0, 0};
  if (get_local_id(0) < STAGES) {
    const Ring mine = {ring.memory, get_local_id(0)};
    set_up_gate(full_gate(mine), (TENSOR_MAP ? 1 : LOADERS) + TILE_N / PANEL);
    set_up_gate(empty_gate(mine), TILE_M / 16 / STRIPS);
    if (PING_PONG && mine.slot < SUMMERS) {
      set_up_gate(turn_gate(ring, mine.slot), 4);
    }
    fence_async_proxy();
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  const uint tiles = tile_count(product, output);
  if (get_local_id(0) >= 128 * SUMMERS) {
    const global void* a = ELEMENTS(A_TYPE, a);
#if TENSOR_MAP
    draft_map(spare_of(ring), a, product, output.terms.rows);
    a = ELEMENTS(uchar, maps) + get_group_id(0) * MAP_BYTES;
    if (!MAP_IN_SCRATCH) {
      publish_map(a, spare_of(ring));
    }
#endif
    for (uint t = get_group_id(0); t < tiles; t += get_num_groups(0)) {
      const Tile tile = tile_at(product, output, t);
      ring = load_tile(ring, a, ELEMENTS(B_TYPE, b), product, output, tile, t == get_group_id(0));
    }
    asm volatile("cp.async.wait_all;" ::: "memory");
  } else {
    for (uint t = get_group_id(0), turn = 0; t < tiles; t += get_num_groups(0), ++turn) {
      const Tile tile = tile_at(product, output, t);
      const bool ours = !PING_PONG || turn % 2 == get_local_id(0) / 128;
      ring = ours ? sum_tile(ring, output, tile, turn) : past(ring, tile);
    }
  }
}
