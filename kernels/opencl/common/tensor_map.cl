// Brings a tile of A with one instruction, through Hopper's tensor memory accelerator. It swizzles
// the tile, and fills in zeros past the edges.
//
// It reads A by a tensor map. OpenCL's host side cannot make one, and does not know A's address, so
// each work-group writes its own. The axes are depth, rows, and the two of the batches.
#pragma once

#include "common/wgmma.cl"

#define MAP_BYTES 128

INLINE void meet_warp(void) { asm volatile("bar.warp.sync 0xffffffff;" ::: "memory"); }

// clang-format off
#define REPLACE(field, bits) ON_SM90A "tensormap.replace.tile." #field ".shared::cta.b1024.b" #bits
#define SET(draft, field, literal) \
  asm volatile(REPLACE(field, 32) " [%0], " #literal ";" : : "r"(draft) : "memory")
#define SET_OF_AXIS(draft, field, axis, value) \
  asm volatile(REPLACE(field, 32) " [%0], " #axis ", %1;" : : "r"(draft), "r"(value) : "memory")
#define SET_AXIS(draft, axis, extent, box) \
  SET_OF_AXIS(draft, global_dim, axis, extent); \
  SET_OF_AXIS(draft, box_dim, axis, box); \
  SET_OF_AXIS(draft, element_stride, axis, 1)
// The first axis has no stride, so strides are numbered from the second.
#define SET_STRIDE(draft, index, elements) \
  asm volatile(REPLACE(global_stride, 64) " [%0], " #index ", %1;" \
               : : "r"(draft), "l"(elements * sizeof(A_TYPE)) : "memory")
// clang-format on

// A batch axis that is broadcast has one place in the map.
INLINE void describe_a(uint draft, const global A_TYPE* a, Product product, int rows) {
  const Matrices strides = product.a;
  const int inner = strides.inner_batches.value, outer = product.batches / inner;
  asm volatile(REPLACE(global_address, 64) " [%0], %1;" : : "r"(draft), "l"(a) : "memory");
  SET(draft, rank, 3);              // Less one.
  SET(draft, elemtype, 1);          // Any 16 bits.
  SET(draft, interleave_layout, 0); // None.
  SET(draft, swizzle_mode, 3);      // 128 bytes.
  SET(draft, fill_mode, 0);         // Zeros.
  SET_AXIS(draft, 0, product.padded_depth.value, K0);
  SET_AXIS(draft, 1, rows, TILE_M);
  SET_AXIS(draft, 2, strides.inner ? inner : 1, 1);
  SET_AXIS(draft, 3, strides.outer ? outer : 1, 1);
  SET_STRIDE(draft, 0, strides.row);
  SET_STRIDE(draft, 1, strides.inner);
  SET_STRIDE(draft, 2, strides.outer);
}

// A whole warp drafts the map in local memory, and then publishes it in global memory.
INLINE void draft_map(uint draft, const global A_TYPE* a, Product product, int rows) {
  const uint lane = get_local_id(0) % 32;
  asm volatile("st.shared.b32 [%0], 0;" : : "r"(draft + lane * (MAP_BYTES / 32)) : "memory");
  meet_warp();
  if (lane == 0) {
    describe_a(draft, a, product, rows);
  }
  meet_warp();
}

INLINE void publish_map(const global void* map, uint draft) {
  // clang-format off
  asm volatile(ON_SM90A "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu"
               ".sync.aligned [%0], [%1], 128;" : : "l"(map), "r"(draft) : "memory");
  asm volatile(ON_SM90A "fence.proxy.tensormap::generic.acquire.gpu [%0], 128;"
               : : "l"(map) : "memory");
  // clang-format on
  // The first copy by the map must not overtake the copy of the map.
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::: "memory");
}

INLINE void copy_a_by_map(uint stage, const global void* map, Product product, Tile tile, int step,
                          uint gate) {
  const Division batch = divide(tile.batch, product.a.inner_batches);
  const int inner = product.a.inner ? batch.remainder : 0;
  const int outer = product.a.outer ? batch.quotient : 0;
  asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes "
               "[%0], [%1, {%2, %3, %4, %5}], [%6];"
               :
               : "r"(stage), "l"(map), "r"(step * K0), "r"(tile.row), "r"(inner), "r"(outer),
                 "r"(gate)
               : "memory");
}
