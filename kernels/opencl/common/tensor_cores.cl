// What the two kernels for NVIDIA's tensor cores share. Both take FP16 or BF16, and K0 is 64.
//
// A stage of local memory holds a tile of A and then one of B. Each of their rows (for B, columns)
// is 128 bytes along K, in eight chunks of 16. Chunk c of row r lies at c ^ (r % 8): that frees
// ldmatrix of bank conflicts, and is what wgmma calls the 128-byte swizzle. B is packed that way
// already. A is swizzled by the copies that fetch it, so it needs no packing and may be implicit.
#pragma once

#include "common/tiles.cl"

#define ROW_BYTES 128
#define A_BYTES (TILE_M * ROW_BYTES)
#define STAGE_BYTES ((TILE_M + TILE_N) * ROW_BYTES)
#define PANEL_BYTES (PANEL * ROW_BYTES)

#define PTX_F16 "f16.f16"
#define PTX_BF16 "bf16.bf16"
#define OPERAND_TYPES JOIN(PTX_, B_TYPE)

// PTX addresses local memory with 32 bits.
INLINE uint address_of(const local void* memory) { return (uint)(size_t)memory; }

INLINE uint chunk_offset(uint row, uint chunk) { return row * ROW_BYTES + (chunk ^ row % 8) * 16; }

// Starts to copy a chunk, or to zero it.
INLINE void copy_chunk(uint to, const global void* from, bool exists) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
               :
               : "r"(to), "l"(from), "r"(exists ? 16 : 0)
               : "memory");
}

// LOADERS work-items fetch A. Each keeps one chunk, in rows that are A_ROWS_APART.
#define A_ROWS_APART (LOADERS / 8)
#define A_COPIES (TILE_M / A_ROWS_APART)

INLINE void find_rows(Cursor* rows, Product product, Output output, Tile tile, uint loader) {
  UNROLL for (int i = 0; i < A_COPIES; ++i) {
    rows[i] = row_of_a(product, output, tile.batch, tile.row + loader / 8 + i * A_ROWS_APART);
  }
}

INLINE void copy_a(uint stage, const global A_TYPE* a, const Cursor* rows, Product product,
                   int step, uint loader) {
  const Depth depth = depth_of_a(product, step * K0 + loader % 8 * 8);
  const uint to = stage + chunk_offset(loader / 8, loader % 8);
  UNROLL for (int i = 0; i < A_COPIES; ++i) {
    const bool exists = depth.exists & exists_in_a(product, rows[i], depth.cursor);
    const uint offset = exists ? rows[i].offset + depth.cursor.offset : 0;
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

// Finishes a warp's strip of 16 rows and `width` columns. Of each 8 columns, a lane has sums 0 and
// 1 in row lane / 4, and sums 2 and 3 eight rows down. The packing of B has made its columns runs
// of 8 in the result, so stores are 16 bytes wide with no pass through local memory.
INLINE void finish_strip(Output output, int batch, int row, int column, const float* sums,
                         const int width) {
  const uint lane = get_local_id(0) % 32;
  const Place places[2] = {place_of(output, batch, row + lane / 4),
                           place_of(output, batch, row + lane / 4 + 8)};
  column += lane % 4 * 8;
  // As many runs at a time as the registers allow.
  const int at_once = width == 256 || width == 32 ? 32 : 64;
  UNROLL for (int first = 0; first < width; first += at_once) {
    float runs[4][8];
    UNROLL for (int r = 0; r < at_once / 16; ++r) {
      const int start = first + r / 2 * 32;
      UNROLL for (int i = 0; i < 8; ++i) {
        runs[r][i] = sums[start / 2 + i / 2 * 4 + r % 2 * 2 + i % 2];
      }
      finish(output, places[r % 2], column + start, runs[r], 8);
    }
    UNROLL for (int r = 0; r < at_once / 16; ++r) {
      store(output, places[r % 2], column + first + r / 2 * 32, runs[r], 8);
    }
  }
}
