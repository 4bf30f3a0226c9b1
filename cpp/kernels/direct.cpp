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
// In BF16, each float here stands for two neighbouring channels of a group.
#include "kernels/epilogue.h"
#include "kernels/vector_kernels.h"

namespace tilework::TW_ISA {
namespace {

constexpr int P = kDirectPixels;

using MultiplyAdd = Vec (*)(Vec sum, Vec a, Vec b);

TW_INLINE Vec add_product(Vec sum, Vec a, Vec b) { return fma(a, b, sum); }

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
template <MultiplyAdd Add, int Taps, int Stride, int U, int V, class Reader>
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
        sums[p][first + u] = Add(sums[p][first + u], x, w[tap][u]);
      }
    }
  }
}

// Taps = 1 serves any window, a tap at a time. Otherwise it is the window's width.
template <MultiplyAdd Add, LaneInput Mode, int Taps, int Stride, int V>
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

  Finisher<V, Bytes::writes> finish(*row.epilogue, row.row, row.col, row.cols);
  for (Index pixel = 0; pixel < row.count; pixel += P) {
    Vec sums[P][V] = {};
    for (Index line = 0, ky = 0, slice = 0; line < row.slices * y.kernel; ++line) {
      for (Index kx = 0; kx < (Taps == 1 ? x.kernel : 1); ++kx) {
        const float* input = row.input + slice + ky * y.dilation * row.line_stride +
                             (pixel * x.stride + kx * x.dilation) * row.pixel_stride;
        const float* weights = row.weights + (line * x.kernel + kx) * tap_stride;
        // The vectors take turns, since one alone has too few sums to fill the multipliers.
        for (Index k = 0; k < depth; ++k) {
          TW_UNROLL
          for (int v = 0; v < V; v += U) {
            add_taps<Add, Taps, Stride, U>(sums, v, readers[v], input + firsts[v] + k, input_step,
                                           weights + (k * V + v) * kLanes, tap_stride);
          }
        }
      }
      if (++ky == y.kernel) {
        ky = 0;
        slice += row.slice_stride;
      }
    }
    finish(sums, lesser(P, row.count - pixel));
  }
}

template <MultiplyAdd Add, LaneInput Mode, int Taps, int Stride>
void convolve_panel(const DirectRow& row) {
  static_assert(kDirectVectors == 2);
  if (row.cols > kLanes) {
    convolve_row<Add, Mode, Taps, Stride, 2>(row);
  } else {
    convolve_row<Add, Mode, Taps, Stride, 1>(row);
  }
}

template <MultiplyAdd Add, LaneInput Mode> void convolve_window(const DirectRow& row) {
  const WindowAxis& x = row.windows->x;
  const auto is = [&](Index taps, Index stride) {
    return x.kernel == taps && x.stride == stride && x.dilation == 1;
  };
  if (is(3, 1)) {
    convolve_panel<Add, Mode, 3, 1>(row);
  } else if (is(3, 2)) {
    convolve_panel<Add, Mode, 3, 2>(row);
  } else if (is(5, 1)) {
    convolve_panel<Add, Mode, 5, 1>(row);
  } else if (is(5, 2)) {
    convolve_panel<Add, Mode, 5, 2>(row);
  } else {
    convolve_panel<Add, Mode, 1, 1>(row);
  }
}

template <MultiplyAdd Add> void convolve_groups(const DirectRow& row) {
  switch (row.lane_input) {
  case LaneInput::shared:
    return convolve_window<Add, LaneInput::shared>(row);
  case LaneInput::per_vector:
    return convolve_window<Add, LaneInput::per_vector>(row);
  case LaneInput::permuted:
    return convolve_window<Add, LaneInput::permuted>(row);
  default:
    return convolve_panel<Add, LaneInput::gathered, 1, 1>(row);
  }
}

} // namespace

void direct(const DirectRow& row) {
  const WindowAxis& x = row.windows->x;
  if (row.lane_input != LaneInput::own) {
    convolve_groups<add_product>(row);
  } else if (x.kernel == 7 && x.stride == 1 && x.dilation == 1) {
    convolve_panel<add_product, LaneInput::own, 7, 1>(row);
  } else {
    convolve_window<add_product, LaneInput::own>(row);
  }
}

#ifdef TW_NATIVE_BFLOAT16
void direct_in_pairs(const DirectRow& row) { convolve_groups<add_pair_products>(row); }
#endif

} // namespace tilework::TW_ISA
