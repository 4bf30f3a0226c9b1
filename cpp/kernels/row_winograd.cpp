// Winograd's transforms along one axis, with a lane for each channel.
#include "kernels/row_winograd_contract.h"
#include "kernels/vector_kernels.h"
#include "kernels/winograd_outputs.h"
#include "kernels/winograd_transforms.h"

namespace tilework::TW_ISA {
namespace {

template <int M, int R>
void transform_input(const Source& line, Index channels, const WindowAxis& x, Range tiles,
                     const void* zeros, const Destination& to, Index position_stride) {
  constexpr int N = M + R - 1;
  with_type(line.type, [&]<class T>(T) {
    auto* row = static_cast<float*>(to.data);
    for (Index tile = tiles.begin; tile < tiles.end; ++tile, row += to.row_stride) {
      const T* pixels[N];
      Index at = x.origin(first_output(tile, M, x.dilation));
      TW_UNROLL
      for (int i = 0; i < N; ++i, at += x.dilation) {
        pixels[i] = at >= 0 && at < x.input
                        ? static_cast<const T*>(line.data) + at * line.row_stride
                        : static_cast<const T*>(zeros);
      }
      const auto transform = [&](Index channel, Index count) TW_INLINE_LAMBDA {
        Vec inputs[N];
        Vec positions[N];
        TW_UNROLL
        for (int i = 0; i < N; ++i) {
          inputs[i] = load(pixels[i] + channel, count);
        }
        to_positions<M, R>(inputs, positions);
        TW_UNROLL
        for (int i = 0; i < N; ++i) {
          store(row + i * position_stride + channel, positions[i]);
        }
      };
      const Index whole = channels / kLanes * kLanes;
      for (Index channel = 0; channel < whole; channel += kLanes) {
        transform(channel, kLanes);
      }
      if (whole < channels) {
        transform(whole, channels - whole);
      }
    }
  });
}

template <int M, int R, int V>
void finish_channels(const Source products, Index position_stride, const WindowAxis x, Range tiles,
                     const Epilogue& epilogue, Index col, Index cols) {
  constexpr int N = M + R - 1;
  Backlog backlog(epilogue);
  Finisher<V> finish(backlog, 0, col, cols, x.dilation);
  const float* row = static_cast<const float*>(products.data) + col;
  for (Index tile = tiles.begin; tile < tiles.end; ++tile, row += products.row_stride) {
    const Index first = first_output(tile, M, x.dilation);
    if (first >= x.output) {
      return;
    }
    Vec sums[M][V];
    TW_UNROLL
    for (int v = 0; v < V; ++v) {
      Vec positions[N];
      Vec pixels[M];
      TW_UNROLL
      for (int i = 0; i < N; ++i) {
        positions[i] = load(row + i * position_stride + v * kLanes);
      }
      to_outputs<M, R>(positions, pixels);
      TW_UNROLL
      for (int i = 0; i < M; ++i) {
        sums[i][v] = pixels[i];
      }
    }
    finish.move_to(first);
    finish(sums, outputs_from(first, M, x));
  }
}

template <int M, int R>
void transform_output(const Source& products, Index position_stride, const WindowAxis& x,
                      Range tiles, const Epilogue& epilogue, Index cols) {
  for_each_channel_run<2>(cols, [&](auto vectors, Index col, Index count) {
    finish_channels<M, R, vectors.value>(products, position_stride, x, tiles, epilogue, col, count);
  });
}

template <int M, int R>
constexpr RowWinogradKernel kKernel = {
    .outputs = M,
    .taps = R,
    .filter_transform = kTile<M, R>.filter_transform,
    .scales = kTile<M, R>.scales,
    .transform_input = transform_input<M, R>,
    .transform_output = transform_output<M, R>,
};

} // namespace

constinit const RowWinogradKernel kRowWinograd[] = {kKernel<4, 3>, kKernel<4, 5>, kKernel<5, 6>,
                                                    kKernel<4, 7>};

} // namespace tilework::TW_ISA
