// Winograd's output transform: down the columns of each tile, along its rows, and through the
// epilogue, with a lane for each channel.
//
// `Tile` gives its sides M and N, how many vectors go together, the epilogue's kBytes, the type
// `Sum` of a vector of products, to_outputs(N sums, M sums) for one axis, and value(sum).
#pragma once

#include <type_traits>

#include "kernels/finisher.h"
#include "kernels/winograd_contract.h"

namespace tilework::TW_ISA {

// Calls visit(vectors, first, count) for runs of V whole vectors, and then for single ones.
template <int V, class Visit> TW_INLINE void for_each_channel_run(Index cols, Visit visit) {
  Index done = 0;
  for (; done + V * kLanes <= cols; done += V * kLanes) {
    visit(std::integral_constant<int, V>{}, done, V * kLanes);
  }
  for (; done < cols; done += kLanes) {
    visit(std::integral_constant<int, 1>{}, done, lesser(kLanes, cols - done));
  }
}

template <class Tile> struct OutputTransform {
  using Sum = typename Tile::Sum;
  static constexpr int M = Tile::M;
  static constexpr int N = Tile::N;

  Tiles tiles;
  Range which;
  Source products;
  Index position_stride;

  static void run(const Tiles& tiles, Range which, const Source& products, Index position_stride,
                  const Epilogue& epilogue, Index col, Index cols) {
    const OutputTransform transform{tiles, which, products, position_stride};
    for_each_channel_run<Tile::kVectors>(cols, [&](auto vectors, Index first, Index count) {
      finish_channels<vectors.value>(transform, first, epilogue, col + first, count);
    });
  }

  // It takes a copy, which the epilogue's stores cannot alias.
  template <int V>
  static void finish_channels(const OutputTransform self, Index first, const Epilogue& epilogue,
                              Index col, Index cols) {
    const Windows& windows = self.tiles.windows;
    Backlog backlog(epilogue);
    Finisher<V, Tile::kBytes> finish(backlog, 0, col, cols, windows.x.dilation);
    const auto* from = static_cast<const float*>(self.products.data) + first;
    TileCursor at(self.tiles, self.which.begin);
    for (Index left = self.which.size(); left > 0; --left) {
      Sum halfway[N][V][M];
      down_columns(from, self.position_stride, halfway);
      const Index height = outputs_from(at.row, M, windows.y);
      const Index width = outputs_from(at.column, M, windows.x);
      for (Index y = 0; y < height; ++y) {
        Vec sums[M][V];
        along_row(halfway, y, sums);
        finish.move_to(at.pixel(self.tiles, y));
        finish(sums, width);
      }
      at.step(self.tiles);
      from += self.products.row_stride;
    }
  }

  template <int V>
  TW_INLINE static void down_columns(const float* from, Index stride, Sum (&halfway)[N][V][M]) {
    for (int x = 0; x < N; ++x) {
      TW_UNROLL
      for (int v = 0; v < V; ++v) {
        Sum column[N];
        TW_UNROLL
        for (int y = 0; y < N; ++y) {
          column[y] = __builtin_bit_cast(Sum, load(from + (y * N + x) * stride + v * kLanes));
        }
        Tile::to_outputs(column, halfway[x][v]);
      }
    }
  }

  template <int V>
  TW_INLINE static void along_row(const Sum (&halfway)[N][V][M], Index y, Vec (&sums)[M][V]) {
    TW_UNROLL
    for (int v = 0; v < V; ++v) {
      Sum row[N];
      Sum pixels[M];
      TW_UNROLL
      for (int x = 0; x < N; ++x) {
        row[x] = halfway[x][v][y];
      }
      Tile::to_outputs(row, pixels);
      TW_UNROLL
      for (int x = 0; x < M; ++x) {
        sums[x][v] = Tile::value(pixels[x]);
      }
    }
  }
};

} // namespace tilework::TW_ISA
