// Winograd's input and output transforms, with a lane for each channel. Each is the 1-D transform
// down the columns of a tile and then along its rows.
#include "kernels/epilogue.h"
#include "kernels/vector_kernels.h"
#include "kernels/winograd_tiles.h"
#include "kernels/winograd_transforms.h"

namespace tilework::TW_ISA {
namespace {

// `count` channels from `channel` on; the lanes after them become zero.
template <int M, int R, int N, class From, class To>
TW_INLINE void transform_channels(const From* const (&pixels)[N][N], Index channel, Index count,
                                  To* to, Index position_stride) {
  Vec halfway[N][N];
  for (int x = 0; x < N; ++x) {
    Vec column[N];
    TW_UNROLL
    for (int y = 0; y < N; ++y) {
      column[y] = load(pixels[y][x] + channel, count);
    }
    to_positions<M, R>(column, halfway[x]);
  }
  for (int y = 0; y < N; ++y) {
    Vec row[N];
    Vec positions[N];
    TW_UNROLL
    for (int x = 0; x < N; ++x) {
      row[x] = halfway[x][y];
    }
    to_positions<M, R>(row, positions);
    TW_UNROLL
    for (int x = 0; x < N; ++x, to += position_stride) {
      store(to, positions[x]);
    }
  }
}

template <int M, int R, class From, class To>
void transform_input_as(const Windows tiles, Range which, const From* zeros, To* to,
                        Index row_stride, Index position_stride, Index depth) {
  for_each_input_tile<M + R - 1>(tiles, which, zeros, [&](const auto& pixels) TW_INLINE_LAMBDA {
    Index channel = 0;
    for (; channel + kLanes <= tiles.channels; channel += kLanes) {
      transform_channels<M, R>(pixels, channel, kLanes, to + channel, position_stride);
    }
    for (; channel < depth; channel += kLanes) {
      const Index count = greater(tiles.channels - channel, 0);
      transform_channels<M, R>(pixels, channel, count, to + channel, position_stride);
    }
    to += row_stride;
  });
}

template <int M, int R>
void transform_input(const Windows& tiles, Range which, const void* zeros, const Destination& to,
                     Index position_stride, Index depth) {
  with_type(tiles.pixels.type, [&]<class From>(From) {
    const auto into = [&](auto* matrix) {
      transform_input_as<M, R>(tiles, which, static_cast<const From*>(zeros), matrix, to.row_stride,
                               position_stride, depth);
    };
    if (to.type == DType::float32) {
      into(static_cast<float*>(to.data));
    } else {
      into(static_cast<BFloat16*>(to.data));
    }
  });
}

template <int M, int R, int V>
TW_INLINE void finish_channels(const float* products, Index position_stride,
                               const OutputPatch& patch, const Epilogue& epilogue, Index col,
                               Index cols) {
  constexpr int N = M + R - 1;
  Vec halfway[N][V][M];
  for (int x = 0; x < N; ++x) {
    TW_UNROLL
    for (int v = 0; v < V; ++v) {
      Vec column[N];
      TW_UNROLL
      for (int y = 0; y < N; ++y) {
        column[y] = load(products + (y * N + x) * position_stride + v * kLanes);
      }
      to_outputs<M, R>(column, halfway[x][v]);
    }
  }
  for (Index y = 0; y < patch.rows; ++y) {
    Vec sums[M][V];
    TW_UNROLL
    for (int v = 0; v < V; ++v) {
      Vec row[N];
      Vec pixels[M];
      TW_UNROLL
      for (int x = 0; x < N; ++x) {
        row[x] = halfway[x][v][y];
      }
      to_outputs<M, R>(row, pixels);
      TW_UNROLL
      for (int x = 0; x < M; ++x) {
        sums[x][v] = pixels[x];
      }
    }
    Finisher<V> finish(epilogue, patch.first_pixel + y * patch.image_width, col, cols);
    finish(sums, patch.columns);
  }
}

template <int M, int R>
void transform_output(const Windows& tiles, Range which, const Source& products,
                      Index position_stride, Index height, Index width, const Epilogue& epilogue,
                      Index col, Index cols) {
  const auto* row = static_cast<const float*>(products.data);
  PixelCursor at(tiles, which.begin);
  for (Index tile = 0; tile < which.size(); ++tile, at.step(tiles), row += products.row_stride) {
    const OutputPatch patch(at, M, height, width);
    Index done = 0;
    for (; done + 2 * kLanes <= cols; done += 2 * kLanes) {
      finish_channels<M, R, 2>(row + done, position_stride, patch, epilogue, col + done,
                               2 * kLanes);
    }
    for (; done < cols; done += kLanes) {
      finish_channels<M, R, 1>(row + done, position_stride, patch, epilogue, col + done,
                               lesser(kLanes, cols - done));
    }
  }
}

template <int M, int R>
constexpr WinogradKernel kKernel = {
    .outputs = M,
    .taps = R,
    .filter_transform = kTile<M, R>.filter_transform,
    .scales = kTile<M, R>.scales,
    .transform_input = transform_input<M, R>,
    .transform_output = transform_output<M, R>,
};

} // namespace

constinit const WinogradKernel kWinograd[] = {kKernel<2, 3>, kKernel<4, 3>, kKernel<4, 5>,
                                              kKernel<2, 7>};

} // namespace tilework::TW_ISA
