// Transforms (positions, tiles, channels) back into channels-last images, through the epilogue.
#include "common/epilogue.cl"
#include "common/winograd.cl"

// `tiles` is the window that cuts the output into tiles. A tile is `spoiled` if any of its sums is
// not finite, which every NaN, infinity or overflow on the way leads to.
kernel WORK_GROUP(GROUP, 1) void winograd_output(TENSOR(from), TENSOR(spoiled), Window tiles,
                                                 Divisor pixel_pieces, int items,
                                                 OUTPUT_PARAMETERS) {
  const Output output = OUTPUT_ARGUMENTS;
  const int item = get_global_id(0);
  if (item >= items) {
    return;
  }
  Lanes tile[FROM][FROM], pixels[TO][TO];
  UNROLL for (int p = 0; p < FROM * FROM; ++p) {
    tile[p / FROM][p % FROM] =
        LOAD_ALIGNED(F32, STEP, ELEMENTS(float, from) + (p * items + item) * STEP);
  }
  transform(tile, pixels);

  const Division at = divide(item, pixel_pieces);
  const Position corner = window_corner(tiles, at.quotient);
  Lanes total = 0;
  UNROLL for (int y = 0; y < TO; ++y) {
    UNROLL for (int x = 0; x < TO; ++x) {
      Place place = place_of(output, 0, corner.pixel + y * tiles.width + x);
      place.exists = in_image(tiles, corner, (Position){y, x});
      finish_piece(output, place, at.remainder * STEP, pixels[y][x]);
      total += pixels[y][x];
    }
  }
  float probe = 0;
  UNROLL for (int lane = 0; lane < STEP; ++lane) { probe += LANE(total, lane); }
  if (!isfinite(probe)) {
    atomic_or(ELEMENTS(int, spoiled) + at.quotient, 1);
  }
}
