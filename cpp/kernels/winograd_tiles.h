// Where Winograd's tiles lie in the input.
#pragma once

#include "kernels/winograd_contract.h"

namespace tilework::TW_ISA {

// Calls visit(the N x N pixels) for each tile in turn.
template <int N, class T, class Visit>
TW_INLINE void for_each_input_tile(const Tiles tiles, Range which, const T* padding, Visit visit) {
  const Windows& windows = tiles.windows;
  const auto* image = static_cast<const T*>(windows.pixels.data);
  TileCursor at(tiles, which.begin);
  for (Index tile = which.begin; tile < which.end; ++tile, at.step(tiles)) {
    const T* pixels[N][N];
    for (int y = 0; y < N; ++y) {
      const Index row = windows.y.origin(at.row) + y * windows.y.dilation;
      for (int x = 0; x < N; ++x) {
        const Index column = windows.x.origin(at.column) + x * windows.x.dilation;
        const bool inside =
            row >= 0 && row < windows.y.input && column >= 0 && column < windows.x.input;
        pixels[y][x] =
            inside ? image + windows.pixel(at.image, row, column) * windows.pixels.row_stride
                   : padding;
      }
    }
    visit(pixels);
  }
}

} // namespace tilework::TW_ISA
