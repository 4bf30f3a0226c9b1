// The common depthwise windows, slid as in direct.cpp but over the image itself. They do so little
// with each input that copying it first would take a third of the time. Padding is skipped.
#include "kernels/epilogue.h"
#include "kernels/vector_kernels.h"

namespace tilework::TW_ISA {
namespace {

constexpr int P = kDirectPixels;

// Adds one row of the filter. Of the inputs under the tile, only those `inside` exist, and `input`
// is the first of them.
template <int Taps, int Stride, int V, class T>
TW_INLINE void add_line(Vec (&sums)[P][V], const Decoder<T>& decode, const T* input,
                        Index pixel_stride, Range inside, Index channels, const float* weights,
                        Index tap_stride) {
  Vec w[Taps][V];
  TW_FOR_TILE(tap, Taps, v, V) {
    w[tap][v] = load(weights + tap * tap_stride + v * kLanes);
  }
  TW_UNROLL
  for (int i = 0; i < (P - 1) * Stride + Taps; ++i) {
    if (static_cast<std::size_t>(i - inside.begin) >= static_cast<std::size_t>(inside.size()))
        [[unlikely]] {
      continue;
    }
    TW_UNROLL
    for (int v = 0; v < V; ++v) {
      const Vec x = in_register(decode(V == 1 ? load(input, channels) : load(input + v * kLanes)));
      TW_UNROLL
      for (int tap = 0; tap < Taps; ++tap) {
        if (const int p = (i - tap) / Stride; i >= tap && (i - tap) % Stride == 0 && p < P) {
          sums[p][v] = fma(x, w[tap][v], sums[p][v]);
        }
      }
    }
    input += pixel_stride;
  }
}

// V whole vectors of the panel, from its channel `first` on. A single one may be partial.
template <int Taps, int Stride, int V> void convolve_row(const DepthwiseRow& row, Index first) {
  const Windows& windows = *row.windows;
  const Source pixels = windows.pixels;
  const Index channels = lesser(row.cols - first, V * kLanes);
  const Index tap_stride = round_up(row.cols, kLanes);
  const Index line_stride = windows.y.dilation * windows.x.input * pixels.row_stride;
  const Range ys = windows.y.taps_within(row.y, 0, windows.y.input);
  const Index top = windows.pixel(row.image, windows.y.origin(row.y), 0);
  const Index first_output = (row.image * windows.y.output + row.y) * windows.x.output;

  for (Index column = row.columns.begin; column < row.columns.end; column += P) {
    const Index left = windows.x.origin(column);
    const Range inside{greater(-left, 0), greater(windows.x.input - left, 0)};
    const Index corner = (top + left + inside.begin) * pixels.row_stride + row.col + first;
    Vec sums[P][V] = {};
    with_storage(pixels.type, [&]<class T>(T) TW_INLINE_LAMBDA {
      const Decoder<T> decode(pixels);
      for (Index ky = ys.begin; ky < ys.end; ++ky) {
        add_line<Taps, Stride>(sums, decode,
                               static_cast<const T*>(pixels.data) + (corner + ky * line_stride),
                               pixels.row_stride, inside, channels,
                               row.weights + ky * Taps * tap_stride + first, tap_stride);
      }
    });
    finish<true>(sums, lesser(P, row.columns.end - column), channels, *row.epilogue,
                 first_output + column, row.col + first);
  }
}

template <int Taps, int Stride> void convolve_panel(const DepthwiseRow& row) {
  if (row.cols == kDirectVectors * kLanes) {
    convolve_row<Taps, Stride, kDirectVectors>(row, 0);
    return;
  }
  for (Index first = 0; first < row.cols; first += kLanes) {
    convolve_row<Taps, Stride, 1>(row, first);
  }
}

} // namespace

void depthwise(const DepthwiseRow& row) {
  const WindowAxis& x = row.windows->x;
  if (x.kernel == 3) {
    (x.stride == 1 ? convolve_panel<3, 1> : convolve_panel<3, 2>)(row);
  } else {
    (x.stride == 1 ? convolve_panel<5, 1> : convolve_panel<5, 2>)(row);
  }
}

} // namespace tilework::TW_ISA
