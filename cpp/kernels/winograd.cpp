// Winograd's input and output transforms, with a lane for each channel. Each is the 1-D transform
// down the columns of a tile and then along its rows.
#include "kernels/vector_kernels.h"
#include "kernels/winograd_outputs.h"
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
void transform_input_as(const Tiles tiles, Range which, const From* zeros, To* to, Index row_stride,
                        Index position_stride, Index depth) {
  for_each_input_tile<M + R - 1>(tiles, which, zeros, [&](const auto& pixels) TW_INLINE_LAMBDA {
    Index channel = 0;
    for (; channel + kLanes <= tiles.windows.channels; channel += kLanes) {
      transform_channels<M, R>(pixels, channel, kLanes, to + channel, position_stride);
    }
    for (; channel < depth; channel += kLanes) {
      const Index count = greater(tiles.windows.channels - channel, 0);
      transform_channels<M, R>(pixels, channel, count, to + channel, position_stride);
    }
    to += row_stride;
  });
}

template <int M, int R>
void transform_input(const Tiles& tiles, Range which, const void* zeros, const Destination& to,
                     Index position_stride, Index depth) {
  with_type(tiles.windows.pixels.type, [&]<class From>(From) {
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

template <int Outputs, int Taps> struct FloatTile {
  using Sum = Vec;
  static constexpr int M = Outputs;
  static constexpr int N = Outputs + Taps - 1;
  static constexpr int kVectors = 2;
  static constexpr Bytes kBytes = Bytes::never;

  TW_INLINE static void to_outputs(const Vec (&m)[N], Vec (&out)[M]) {
    TW_ISA::to_outputs<M, Taps>(m, out);
  }
  TW_INLINE static Vec value(Vec sum) { return sum; }
};

template <int M, int R>
constexpr WinogradKernel kKernel = {
    .outputs = M,
    .taps = R,
    .filter_transform = kTile<M, R>.filter_transform,
    .scales = kTile<M, R>.scales,
    .transform_input = transform_input<M, R>,
    .transform_output = OutputTransform<FloatTile<M, R>>::run,
};

} // namespace

constinit const WinogradKernel kWinograd[] = {kKernel<3, 2>, kKernel<2, 3>, kKernel<4, 3>,
                                              kKernel<4, 5>, kKernel<2, 7>};

} // namespace tilework::TW_ISA
