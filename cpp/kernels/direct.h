// Direct convolution: a tile of neighbouring output pixels slides along a padded band of the image.
//
// Lanes are output channels. Depthwise, grouped and dense filters differ only in which input
// channel a lane reads, so one loop nest serves them all. For the common windows the loop over a
// filter row is unrolled around the input, and each value loaded feeds every tap that covers it:
//
//   input    x0 x1 x2 x3 x4 ...
//   pixel 0  w0 w1 w2
//   pixel 1     w0 w1 w2
//   pixel 2        w0 w1 w2
//
// Each float here stands for a word of `Product::A`: in BF16 two neighbouring channels of a group,
// and in bytes four. `Product::multiply_add` adds up a word's products.
#pragma once

#include "kernels/finisher.h"
#include "kernels/vector_kernels.h"

namespace tilework::TW_ISA::direct_rows {

inline constexpr int P = kDirectPixels;

// Reads, for a vector of output channels, the inputs that one weight vector multiplies.
template <LaneInput Mode> class LaneReader {
public:
  TW_INLINE explicit LaneReader(const std::uint32_t* channels) : channels_(channels) {
    __builtin_memcpy(&lanes_, channels, sizeof lanes_);
    lanes_ -= channels[0];
  }

  // `group` is the first lane's channel within a pixel.
  TW_INLINE Vec operator()(const float* group) const {
    if constexpr (Mode == LaneInput::own) {
      return load(group);
    } else if constexpr (Mode == LaneInput::shared || Mode == LaneInput::per_vector) {
      return splat(*group);
    } else if constexpr (Mode == LaneInput::permuted) {
      return permute(load(group), lanes_);
    } else {
      float values[kLanes];
      for (int lane = 0; lane < kLanes; ++lane) {
        values[lane] = group[channels_[lane] - channels_[0]];
      }
      return load(values);
    }
  }

private:
  const std::uint32_t* channels_;
  Bits lanes_;
};

// Adds `Taps` neighbouring taps for U vectors that read the same inputs, from vector `first` on.
template <class Product, int Taps, int Stride, int U, int V, class Reader>
TW_INLINE void add_taps(Vec (&sums)[P][V], int first, const Reader& read, const float* input,
                        Index input_step, const float* weights, Index tap_stride) {
  Vec w[Taps][U];
  TW_FOR_TILE(tap, Taps, u, U) {
    w[tap][u] = load(weights + tap * tap_stride + u * kLanes);
  }
  TW_UNROLL
  for (int i = 0; i < (P - 1) * Stride + Taps; ++i) {
    input = i % 3 == 0 ? stepped(input, i > 0 ? 3 * input_step : 0) : input;
    const Vec x = in_register(read(input + i % 3 * input_step));
    TW_FOR_TILE(tap, Taps, u, U) {
      if (const int p = (i - tap) / Stride; i >= tap && (i - tap) % Stride == 0 && p < P) {
        sums[p][first + u] = Product::multiply_add(sums[p][first + u], x, w[tap][u]);
      }
    }
  }
}

// Taps = 1 serves any window, a tap at a time. Otherwise it is the window's width.
template <class Product, LaneInput Mode, int Taps, int Stride, int V>
void convolve_row(const DirectRow& row) {
  constexpr bool kRegistersSuffice = (P + Taps) * V < kRegisters;
  constexpr int U = Mode == LaneInput::shared && kRegistersSuffice ? V : 1;
  const WindowAxis y = row.windows->y;
  const WindowAxis x = row.windows->x;
  const Index depth = Mode == LaneInput::own ? 1 : row.group_depth;
  const Index tap_stride = depth * V * kLanes;
  const Index input_step = (Taps == 1 ? x.stride : 1) * row.pixel_stride;
  const LaneReader<Mode> readers[] = {LaneReader<Mode>(row.channels),
                                      LaneReader<Mode>(row.channels + (V - 1) * kLanes)};
  const Index firsts[] = {row.channels[0], row.channels[(V - 1) * kLanes]};

  Backlog backlog(*row.epilogue);
  Finisher<V, Bytes::writes> finish(backlog, row.row, row.col, row.cols);
  constexpr bool kOnIntegers = std::integral<typename Product::A>;
  Vec start[V] = {};
  for (int v = 0; v < V && kOnIntegers; ++v) {
    start[v] = less_zero_points(*row.epilogue, row.col + v * kLanes);
  }
  for (Index pixel = 0; pixel < row.count; pixel += P) {
    finish.template prefetch<P>();
    Vec sums[P][V];
    TW_FOR_TILE(p, P, v, V) {
      sums[p][v] = start[v];
    }
    for (Index line = 0, ky = 0, slice = 0; line < row.slices * y.kernel; ++line) {
      for (Index kx = 0; kx < (Taps == 1 ? x.kernel : 1); ++kx) {
        const float* input = row.input + slice + ky * y.dilation * row.line_stride +
                             (pixel * x.stride + kx * x.dilation) * row.pixel_stride;
        const float* weights = row.weights + (line * x.kernel + kx) * tap_stride;
        // The vectors take turns, since one alone has too few sums to fill the multipliers.
        for (Index k = 0; k < depth; ++k) {
          TW_UNROLL
          for (int v = 0; v < V; v += U) {
            add_taps<Product, Taps, Stride, U>(sums, v, readers[v], input + firsts[v] + k,
                                               input_step, weights + (k * V + v) * kLanes,
                                               tap_stride);
          }
        }
      }
      if (++ky == y.kernel) {
        ky = 0;
        slice += row.slice_stride;
      }
    }
    if constexpr (kOnIntegers) {
      TW_FOR_TILE(p, P, v, V) {
        sums[p][v] = from_integers(to_bits(sums[p][v]));
      }
    }
    finish(sums, lesser(P, row.count - pixel));
  }
}

template <class Product, LaneInput Mode, int Taps, int Stride>
void convolve_panel(const DirectRow& row) {
  static_assert(kDirectVectors == 2);
  if (row.cols > kLanes) {
    convolve_row<Product, Mode, Taps, Stride, 2>(row);
  } else {
    convolve_row<Product, Mode, Taps, Stride, 1>(row);
  }
}

template <class Product, LaneInput Mode> void convolve_window(const DirectRow& row) {
  const WindowAxis& x = row.windows->x;
  const auto is = [&](Index taps, Index stride) {
    return x.kernel == taps && x.stride == stride && x.dilation == 1;
  };
  if (is(3, 1)) {
    convolve_panel<Product, Mode, 3, 1>(row);
  } else if (is(3, 2)) {
    convolve_panel<Product, Mode, 3, 2>(row);
  } else if (is(5, 1)) {
    convolve_panel<Product, Mode, 5, 1>(row);
  } else if (is(5, 2)) {
    convolve_panel<Product, Mode, 5, 2>(row);
  } else {
    convolve_panel<Product, Mode, 1, 1>(row);
  }
}

template <class Product> void convolve_groups(const DirectRow& row) {
  switch (row.lane_input) {
  case LaneInput::shared:
    return convolve_window<Product, LaneInput::shared>(row);
  case LaneInput::per_vector:
    return convolve_window<Product, LaneInput::per_vector>(row);
  case LaneInput::permuted:
    return convolve_window<Product, LaneInput::permuted>(row);
  default:
    return convolve_panel<Product, LaneInput::gathered, 1, 1>(row);
  }
}

} // namespace tilework::TW_ISA::direct_rows
