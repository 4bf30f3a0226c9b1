// Where Winograd's tiles lie in the input.
#pragma once

#include "kernels/contract.h"

namespace tilework::TW_ISA {

// Calls visit(the N x N pixels) for each tile in turn.
template <int N, class T, class Visit>
TW_INLINE void for_each_input_tile(const Windows tiles, Range which, const T* padding,
                                   Visit visit) {
  const auto* image = static_cast<const T*>(tiles.pixels.data);
  PixelCursor at(tiles, which.begin);
  for (Index tile = which.begin; tile < which.end; ++tile, at.step(tiles)) {
    const T* pixels[N][N];
    for (int y = 0; y < N; ++y) {
      const Index row = tiles.y.origin(at.row) + y;
      for (int x = 0; x < N; ++x) {
        const Index column = tiles.x.origin(at.column) + x;
        const bool inside =
            row >= 0 && row < tiles.y.input && column >= 0 && column < tiles.x.input;
        pixels[y][x] =
            inside ? image + tiles.pixel(at.image, row, column) * tiles.pixels.row_stride : padding;
      }
    }
    visit(pixels);
  }
}

} // namespace tilework::TW_ISA
