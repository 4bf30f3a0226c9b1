// Maximum or average pooling of channels-last images. A work-item makes STEP channels of a pixel.
#include "common/division.cl"
#include "common/mean.cl"
#include "common/window.cl"

typedef FLOAT(STEP) Piece;

// The last window may hang past the padding. What lies there never counts.
INLINE bool in_padded_image(Window window, Position corner, Position move) {
  return corner.y + move.y < window.height + window.bottom &&
         corner.x + move.x < window.width + window.right;
}

kernel WORK_GROUP(GROUP, 1) void pool(TENSOR(from), TENSOR(to), Window window, Divisor pixel_pieces,
                                      int items) {
  const int item = get_global_id(0);
  if (item >= items) {
    return;
  }
  const Division at = divide(item, pixel_pieces);
  const Position corner = window_corner(window, at.quotient);
  Piece result = AVERAGE ? 0 : -INFINITY, shrunk = 0;
  int count = 0;
#pragma unroll 3
  for (int tap = 0; tap < window_taps(window); ++tap) {
    const Position move = tap_move(window, tap);
    const bool inside = in_image(window, corner, move);
    count += COUNT_PADDING ? in_padded_image(window, corner, move) : inside;
    if (inside) {
      const int piece = (corner.pixel + move.pixel) * pixel_pieces.value + at.remainder;
      const Piece x = LOAD_ALIGNED(IN_TYPE, STEP, ELEMENTS(IN_TYPE, from) + piece * STEP);
      result = AVERAGE ? result + x : MAXIMUM(result, x);
      shrunk += x * SHRINK;
    }
  }
  if (AVERAGE) {
    const Piece terms = (float)max(count, 1);
    result = QUOTIENT(STEP, result, terms);
    shrunk /= terms;
    result = WITHOUT_OVERFLOW(result, shrunk);
  }
  STORE_ALIGNED(OUT_TYPE, STEP, ELEMENTS(OUT_TYPE, to) + item * STEP, result);
}
