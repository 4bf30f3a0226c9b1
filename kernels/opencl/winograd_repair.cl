// Sums directly the outputs that Winograd may have got wrong. A work-group looks after one tile.
//
// Winograd's error follows the largest value in the whole tile, where a direct sum's follows those
// in its own window. So an output is made again if the peak of its window is far below its tile's,
// or if the tile is spoiled. A pixel's peak is its largest magnitude over the channels.
#include "common/epilogue.cl"
#include "common/window.cl"

#define SIDE (TILE + TAPS - 1)
#define LARGEST_RATIO 8

// READERS neighbours share a pixel, and each takes IN_STEP channels at a time.
INLINE float peak_of(const global IN_TYPE* pixel, int depth, int reader) {
  FLOAT(IN_STEP) lanes = 0;
#pragma unroll 4
  for (int c = reader * IN_STEP; c < depth; c += READERS * IN_STEP) {
    const FLOAT(IN_STEP) x = fabs(LOAD_ALIGNED(IN_TYPE, IN_STEP, pixel + c));
    lanes = x > lanes ? x : lanes;
  }
  float peak = 0;
  UNROLL for (int lane = 0; lane < IN_STEP; ++lane) { peak = max(peak, LANE(lanes, lane)); }
  return peak;
}

INLINE float peak_in(const local float* peaks, int y, int x, const int side) {
  float peak = 0;
  for (int row = y; row < y + side; ++row) {
    UNROLL for (int i = 0; i < side * READERS; ++i) {
      peak = max(peak, peaks[(row * SIDE + x) * READERS + i]);
    }
  }
  return peak;
}

// `inputs` and `outputs` are the windows of the two transforms. The filters are (taps, depth,
// outputs), and the peaks leave NaN out, since it spoils the tile.
kernel WORK_GROUP(GROUP, 1) void winograd_repair(TENSOR(from), TENSOR(filters), TENSOR(spoiled),
                                                 Window inputs, Window outputs, int depth,
                                                 Divisor pixel_pieces, OUTPUT_PARAMETERS) {
  local float peaks[SIDE * SIDE * READERS];
  local bool doubtful[TILE * TILE];
  local int any_doubtful;
  const Output output = OUTPUT_ARGUMENTS;
  const int tile = get_group_id(0), item = get_local_id(0);
  const Position source = window_corner(inputs, tile), corner = window_corner(outputs, tile);
  const bool spoiled = ELEMENTS(int, spoiled)[tile];
#define IN_IMAGE(y, x) in_image(inputs, source, (Position){y, x})
#define PIXEL(y, x) (ELEMENTS(IN_TYPE, from) + (source.pixel + (y) * inputs.width + (x)) * depth)

  for (int i = item; i < SIDE * SIDE * READERS; i += GROUP) {
    const int y = i / READERS / SIDE, x = i / READERS % SIDE;
    peaks[i] = IN_IMAGE(y, x) ? peak_of(PIXEL(y, x), depth, i % READERS) : 0;
  }
  if (item == 0) {
    any_doubtful = 0;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  if (item < TILE * TILE) {
    const float least = peak_in(peaks, 0, 0, SIDE) / LARGEST_RATIO;
    for (int p = item; p < TILE * TILE; p += GROUP) {
      const int y = p / TILE, x = p % TILE;
      doubtful[p] = in_image(outputs, corner, (Position){y, x}) &&
                    (spoiled || peak_in(peaks, y, x, TAPS) < least);
      if (doubtful[p]) {
        atomic_or(&any_doubtful, 1);
      }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  const int end = any_doubtful ? TILE * TILE * pixel_pieces.value : 0;
  for (int i = item; i < end; i += GROUP) {
    const Division at = divide(i, pixel_pieces);
    const int top = at.quotient / TILE, left = at.quotient % TILE, channel = at.remainder * STEP;
    if (!doubtful[at.quotient]) {
      continue;
    }
    Piece sum = 0;
    for (int tap = 0; tap < TAPS * TAPS; ++tap) {
      const int y = top + tap / TAPS, x = left + tap % TAPS;
      // Pixels of zeros cost nothing, which keeps sparse images fast.
      if (spoiled ? IN_IMAGE(y, x) : peak_in(peaks, y, x, 1) > 0) {
        const global IN_TYPE* pixel = PIXEL(y, x);
        const global float* w = ELEMENTS(float, filters) + tap * depth * epilogue.columns + channel;
#pragma unroll 4
        for (int c = 0; c < depth; ++c, w += epilogue.columns) {
          sum += LOAD(IN_TYPE, 1, pixel + c) * LOAD_ALIGNED(F32, STEP, w);
        }
      }
    }
    const Place place = place_of(output, 0, corner.pixel + top * outputs.width + left);
    finish_piece(output, place, channel, sum);
  }
}
