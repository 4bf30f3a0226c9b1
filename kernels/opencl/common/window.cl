// The sliding window of convolution and pooling, over channels-last images.
#pragma once

#include "common/types.cl"

typedef struct {
  int height, width; // Of the input.
  Divisor out_height, out_width;
  int rows;
  Divisor columns;
  int stride_y, stride_x, dilation_y, dilation_x;
  int top, left, bottom, right; // The padding.
} Window;

// A place in the input, or a move within it. `pixel` counts through all images.
typedef struct {
  int y, x, pixel;
} Position;

// Where the window of an output pixel starts, which may be in the padding.
INLINE Position window_corner(Window window, int out_pixel) {
  const Division column = divide(out_pixel, window.out_width);
  const Division row = divide(column.quotient, window.out_height);
  const int y = row.remainder * window.stride_y - window.top;
  const int x = column.remainder * window.stride_x - window.left;
  return (Position){y, x, (row.quotient * window.height + y) * window.width + x};
}

INLINE int window_taps(Window window) { return window.rows * window.columns.value; }

INLINE Position tap_move(Window window, int tap) {
  const Division at = divide(tap, window.columns);
  const int y = at.quotient * window.dilation_y, x = at.remainder * window.dilation_x;
  return (Position){y, x, y * window.width + x};
}

INLINE bool in_image(Window window, Position corner, Position move) {
  return ((uint)(corner.y + move.y) < (uint)window.height) &
         ((uint)(corner.x + move.x) < (uint)window.width);
}
