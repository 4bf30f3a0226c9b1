// A TILE_M x TILE_N tile of the result, summed by one work-group through local memory.
//
// B is packed in panels of PANEL columns. A's taps are a whole number of aligned vectors deep; the
// host makes a padded copy of an A that is not.
#pragma once

#include "common/product.cl"

#define PANEL 64
// Tiles are numbered down bands of this many, so that those in flight share operands in L2.
#define BAND 16

typedef struct {
  int batch, out_batch;
  int row, column;
  int first_step, end_step;
} Tile;

INLINE uint tiles_down(Output output) { return (output.terms.rows + TILE_M - 1u) / TILE_M; }
INLINE uint tiles_across(Output output) { return (output.terms.columns + TILE_N - 1u) / TILE_N; }

INLINE uint tile_count(Product product, Output output) {
  return tiles_down(output) * tiles_across(output) * product.batches * product.splits;
}

INLINE Tile tile_at(Product product, Output output, uint index) {
  const uint down = tiles_down(output), across = tiles_across(output);
  const uint out_batch = index / (down * across), in_batch = index % (down * across);
  const uint band_top = in_batch / (BAND * across) * BAND, in_band = in_batch % (BAND * across);
  const uint height = min(down - band_top, (uint)BAND);
  const uint split = out_batch / product.batches;
  const uint share = (product.steps + product.splits - 1u) / product.splits;
  return (Tile){
      .batch = out_batch % product.batches,
      .out_batch = out_batch,
      .row = (band_top + in_band % height) * TILE_M,
      .column = in_band / height * TILE_N,
      .first_step = split * share,
      .end_step = min((split + 1) * share, (uint)product.steps),
  };
}

// Where a panel's first block lies. Panels past the edge repeat the last one.
INLINE int panel_offset(Product product, Output output, Tile tile, int column) {
  const uint panel = (uint)min(tile.column + column, output.terms.columns - 1) / PANEL;
  return batch_offset(product.b, tile.batch) + panel * product.panel_stride;
}

typedef struct {
  Cursor cursor;
  bool exists;
} Depth;

INLINE Depth depth_of_a(Product product, int k) {
  if (!WINDOWS) {
    return (Depth){{k}, k < product.padded_depth.value};
  }
  const Division at = divide(k, product.padded_depth);
  Cursor cursor = tap_of_a(product, at.quotient);
  cursor.offset += at.remainder;
  return (Depth){cursor, at.quotient < taps_of_a(product)};
}
