// Winograd's F(m x m, r x r). A tile of m x m outputs reads n x n inputs, where n = m + r - 1, and
// takes one product for each of those n * n positions.
//
// Under a dilation d a tile's pixels lie d apart, and d tiles interleave along that axis:
//
//   m = 3, d = 2     output  0 1 2 3 4 5 6 7 8 9 ...
//                    tile    0 1 0 1 0 1 2 3 2 3 ...
#pragma once

#include "kernels/contract.h"

namespace tilework {

// Of a tile that has `side` outputs along an axis.
TW_SHARED Index first_output(Index tile, Index side, Index dilation) {
  return dilation == 1 ? tile * side : tile + tile / dilation * (side - 1) * dilation;
}

// How many of those exist.
TW_SHARED Index outputs_from(Index first, Index side, const WindowAxis& axis) {
  const Index left = axis.output - first;
  return left > (side - 1) * axis.dilation ? side : ceil_div(left, axis.dilation);
}

// They cover the outputs of windows that move a pixel at a time, each image by itself.
struct Tiles {
  Windows windows;
  Index side; // m

  TW_SHARED Index along(const WindowAxis& axis) const {
    const Index run = side * axis.dilation;
    return axis.output / run * axis.dilation + lesser(axis.output % run, axis.dilation);
  }
  TW_SHARED Index per_image() const { return along(windows.y) * along(windows.x); }
};

// Walks tiles in order, by the first output of each.
struct TileCursor {
  Index image;
  Index row;
  Index column;

  TW_SHARED TileCursor(const Tiles& tiles, Index tile) : image(tile / tiles.per_image()) {
    const Index per_row = tiles.along(tiles.windows.x);
    row = first_output(tile % tiles.per_image() / per_row, tiles.side, tiles.windows.y.dilation);
    column = first_output(tile % per_row, tiles.side, tiles.windows.x.dilation);
  }

  TW_SHARED void step(const Tiles& tiles) {
    if (wraps(column, tiles.side, tiles.windows.x) && wraps(row, tiles.side, tiles.windows.y)) {
      ++image;
    }
  }

  // Where the tile's line `y` starts in the output.
  TW_SHARED Index pixel(const Tiles& tiles, Index y) const {
    const Windows& windows = tiles.windows;
    return (image * windows.y.output + row + y * windows.y.dilation) * windows.x.output + column;
  }

private:
  TW_SHARED static bool wraps(Index& first, Index side, const WindowAxis& axis) {
    const bool ends_run = axis.dilation == 1 || (first + 1) % axis.dilation == 0;
    first += ends_run ? 1 + (side - 1) * axis.dilation : 1;
    first = first < axis.output ? first : 0;
    return first == 0;
  }
};

struct WinogradKernel {
  int outputs; // m
  int taps;    // r
  // An n x r matrix G: a filter g becomes G g G^T. The product at position (i, j) is then to be
  // multiplied by scales[i] * scales[j], which keeps the filters at their own magnitude. On
  // integers there are no scales: pixels are bytes, their transforms int16 and products int32.
  const float* filter_transform;
  const float* scales;

  // Writes a row of `to` for each tile, zero-filled to `depth`, in a matrix for each position.
  // `padding` stands for any pixel outside the image.
  void (*transform_input)(const Tiles& tiles, Range which, const void* padding,
                          const Destination& to, Index position_stride, Index depth);

  // Takes such matrices of products back, and finishes `cols` columns from `col` on. Rows of
  // `products` are readable in whole vectors.
  void (*transform_output)(const Tiles& tiles, Range which, const Source& products,
                           Index position_stride, const Epilogue& epilogue, Index col, Index cols);

  int fewest_channels = 0; // Of the input.

  TW_SHARED bool on_integers() const { return scales == nullptr; }
  TW_SHARED int size() const { return outputs + taps - 1; }
};

inline constexpr int kWinogradKernels = 5;

} // namespace tilework
