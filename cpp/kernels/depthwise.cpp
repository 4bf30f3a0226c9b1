// The common depthwise windows, slid as in direct.h but over the image itself. They do so little
// with each input that copying it first would take a third of the time. Padding is skipped.
#include "kernels/sliding.h"
#include "kernels/vector_kernels.h"

namespace tilework::TW_ISA {
namespace {

constexpr int P = kDirectPixels;

template <int Taps, int Stride> constexpr int kSpan = (P - 1) * Stride + Taps;

// Adds one row of the filter. Of the inputs under the tile, only those `inside` exist, and `input`
// is the first of them. The scale of bytes is the epilogue's.
template <int Taps, int Stride, int V, class T>
TW_INLINE void add_line(Vec (&sums)[P][V], const Decoder<T>& decode, const T* input,
                        Index pixel_stride, Range inside, Index channels, const float* weights,
                        Index tap_stride) {
  constexpr int U = (P + Taps) * V < kRegisters ? V : 1; // The vectors whose filters fit at once.
  TW_UNROLL
  for (int v = 0; v < V; v += U) {
    Vec w[Taps][U];
    TW_FOR_TILE(tap, Taps, u, U) {
      w[tap][u] = load(weights + tap * tap_stride + (v + u) * kLanes);
    }
    const T* pixel = input + v * kLanes;
    TW_UNROLL
    for (int i = 0; i < kSpan<Taps, Stride>; ++i) {
      if (static_cast<std::size_t>(i - inside.begin) >= static_cast<std::size_t>(inside.size()))
          [[unlikely]] {
        continue;
      }
      TW_UNROLL
      for (int u = 0; u < U; ++u) {
        const Vec x =
            in_register(V == 1 ? decode.steps(pixel, channels) : decode.steps(pixel + u * kLanes));
        TW_UNROLL
        for (int tap = 0; tap < Taps; ++tap) {
          if (const int p = (i - tap) / Stride; i >= tap && (i - tap) % Stride == 0 && p < P) {
            sums[p][v + u] = fma(x, w[tap][u], sums[p][v + u]);
          }
        }
      }
      pixel = stepped(pixel, pixel_stride);
    }
  }
}

template <int Taps, int Stride, int V, class T>
void convolve_rows(const DepthwiseRows& rows, Index first) {
  const auto [pixels, depth, y, x, z] = *rows.windows;
  const Decoder<T> decode(pixels);
  const Index channels = lesser(rows.cols - first, V * kLanes);
  const Index tap_stride = V == kDirectVectors ? V * kLanes : round_up(rows.cols, kLanes);
  const Index line_stride = y.dilation * x.input * pixels.row_stride;
  const Index slice_stride = rows.windows->slice_stride();
  const Slices slices = rows.windows->under(rows.image);
  const Range columns = rows.columns;
  Backlog backlog(*rows.epilogue);
  Finisher<V, Bytes::writes> finish(backlog, 0, rows.col + first, channels);

  for (Index row = rows.rows.begin; row < rows.rows.end; ++row) {
    const Range ys = y.taps_within(row, 0, y.input);
    const Index top = rows.windows->pixel(slices.first, y.origin(row) + ys.begin * y.dilation, 0);
    const float* filter = static_cast<const float*>(rows.weights) +
                          (slices.taps.begin * y.kernel + ys.begin) * Taps * tap_stride + first;
    // A partial vector is slow to load, so it runs on into the next pixel wherever a row follows.
    const bool at_bottom = y.origin(row) + (ys.end - 1) * y.dilation == y.input - 1;
    const Index open_lines =
        x.input * pixels.row_stride < kLanes ? 0 : ys.size() - (at_bottom ? 1 : 0);
    finish.move_to((rows.image * y.output + row) * x.output + columns.begin);
    for (Index column = columns.begin; column < columns.end; column += P) {
      const Index left = x.origin(column);
      Vec sums[P][V] = {};
      const auto add_lines = [&](Range inside) TW_INLINE_LAMBDA {
        const Index corner = (top + left + inside.begin) * pixels.row_stride + rows.col + first;
        for (Index slice = 0; slice < slices.taps.size(); ++slice) {
          Index at = corner + slice * slice_stride;
          const float* weights = filter + slice * y.kernel * Taps * tap_stride;
          for (Index line = 0; line < ys.size(); ++line, at += line_stride) {
            add_line<Taps, Stride>(sums, decode, static_cast<const T*>(pixels.data) + at,
                                   pixels.row_stride, inside, line < open_lines ? kLanes : channels,
                                   weights + line * Taps * tap_stride, tap_stride);
          }
        }
      };
      if (left >= 0 && left + kSpan<Taps, Stride> <= x.input) {
        add_lines({0, kSpan<Taps, Stride>}); // The compiler drops the checks.
      } else {
        add_lines({greater(-left, 0), greater(x.input - left, 0)});
      }
      finish(sums, lesser(P, columns.end - column));
    }
  }
}

template <class T> struct FloatStep {
  using Pixel = T;
  static constexpr int kLines = 1;

  Decoder<T> decode;

  template <int V> TW_INLINE void read(Vec (&words)[V], const T* const (&lines)[kLines]) const {
    TW_UNROLL
    for (int v = 0; v < V; ++v) {
      words[v] = in_register(decode.steps(lines[0] + v * kLanes));
    }
  }
  TW_INLINE static Vec multiply_add(Vec sum, Vec a, Vec b) { return fma(a, b, sum); }
  TW_INLINE static Vec value(Vec sum) { return sum; }
};

// For x86, where tiles are so quick that their bookkeeping counts. AVX2 reads the filter from L1 as
// it multiplies. On NEON the moves between sums would take turns with the multiplies.
template <int Stride, class T> void slide_whole_filters(const DepthwiseRows& rows) {
  constexpr int V = kDirectVectors;
  const Source& pixels = rows.windows->pixels;
  T padding[V * kLanes];
  __builtin_memset(static_cast<void*>(padding), sizeof(T) == 1 ? pixels.quantization.zero_point : 0,
                   sizeof padding);
  SlidingFilter<FloatStep<T>, 3, Stride, 3, V> filter{{Decoder<T>(pixels)}, rows, 0, padding};
  TW_FOR_TILE(tap, 9, v, V) {
    filter.weights[tap / 3][tap % 3][v] =
        load(static_cast<const float*>(rows.weights) + (tap * V + v) * kLanes);
  }
  filter.convolve();
}

template <class T> struct FloatDepthwise {
  template <int Taps, int Stride, int V>
  static void convolve(const DepthwiseRows& rows, Index first) {
    if constexpr (Taps == 3 && V == kDirectVectors && kLanes >= 8) {
      const Windows& windows = *rows.windows;
      const bool is_flat = windows.z.kernel == 1 && windows.under(rows.image).taps.size() == 1;
      if (windows.y.kernel == 3 && is_flat && finishes_by_pixel(rows)) {
        slide_whole_filters<Stride, T>(rows);
        return;
      }
    }
    convolve_rows<Taps, Stride, V, T>(rows, first);
  }
};

} // namespace

void depthwise(const DepthwiseRows& rows) {
  with_storage(rows.windows->pixels.type,
               [&]<class T>(T) { convolve_depthwise<FloatDepthwise<T>>(rows); });
}

} // namespace tilework::TW_ISA
