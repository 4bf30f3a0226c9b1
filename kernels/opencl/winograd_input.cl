// Transforms the overlapping tiles of channels-last images into (positions, tiles, channels).
#include "common/winograd.cl"

// `tiles` is the window that covers a tile's inputs, and moves by a tile's outputs. `spoiled` has a
// flag for each tile, which is cleared here.
kernel WORK_GROUP(GROUP, 1) void winograd_input(TENSOR(from), TENSOR(to), TENSOR(spoiled),
                                                Window tiles, Divisor pixel_pieces, int items) {
  if (get_global_id(0) >= items) {
    return;
  }
  const Division at = divide(get_global_id(0), pixel_pieces);
  const Position corner = window_corner(tiles, at.quotient);
  Lanes pixels[FROM][FROM], tile[TO][TO];
  UNROLL for (int y = 0; y < FROM; ++y) {
    UNROLL for (int x = 0; x < FROM; ++x) {
      const int piece = (corner.pixel + y * tiles.width + x) * pixel_pieces.value + at.remainder;
      pixels[y][x] = in_image(tiles, corner, (Position){y, x})
                         ? LOAD_ALIGNED(IN_TYPE, STEP, ELEMENTS(IN_TYPE, from) + piece * STEP)
                         : 0;
    }
  }
  if (at.remainder == 0) {
    ELEMENTS(int, spoiled)[at.quotient] = 0;
  }
  transform(pixels, tile);
  store_positions(ELEMENTS(float, to), tile, items);
}
