// The direct method on bytes, with the ISA's dot product. A depthwise filter has no four channels
// for a word, so there it holds three pixels, and one instruction takes a column of a 3x3 filter.
//
// `Dot` gives the type A, multiply_add, and stack(words, lines), which reads a vector's worth of
// bytes from three lines for each word and leaves its last byte zero.
#pragma once

#include "kernels/direct.h"
#include "kernels/pack.h"
#include "kernels/sliding.h"

namespace tilework::TW_ISA {

template <class Dot> struct ByteDepthwise {
  struct Step : Dot {
    using Pixel = std::uint8_t;
    static constexpr int kLines = 3;

    Index channels; // Those of whole vectors, or fewer than one has.

    template <int V>
    TW_INLINE void read(Vec (&words)[V], const Pixel* const (&lines)[kLines]) const {
      if (V > 1 || channels == kLanes) {
        Dot::stack(words, lines);
        return;
      }
      Pixel copies[kLines][kLanes] = {};
      TW_UNROLL
      for (int i = 0; i < kLines; ++i) {
        load_partly(copies[i], lines[i], channels);
      }
      Dot::stack(words, {copies[0], copies[1], copies[2]});
    }

    TW_INLINE static Vec value(Vec sum) { return from_integers(to_bits(sum)); }
  };

  template <int Taps, int Stride, int V>
  static void convolve(const DepthwiseRows& rows, Index first) {
    constexpr int G = ceil_div(Taps, Step::kLines);
    static constexpr std::uint8_t kNoWeights[V * kLanes] = {};
    const Index cols = lesser(rows.cols - first, V * kLanes);
    std::uint8_t padding[V * kLanes];
    __builtin_memset(padding, rows.windows->pixels.quantization.zero_point, sizeof padding);

    SlidingFilter<Step, Taps, Stride, G, V> filter{{{}, cols}, rows, first, padding};
    for (int v = 0; v < V; ++v) {
      filter.start[v] = less_zero_points(*rows.epilogue, rows.col + first + v * kLanes);
    }
    TW_FOR_TILE(g, G, tap, Taps) {
      const auto taps = [&](int i) TW_INLINE_LAMBDA {
        const Index line = g * Step::kLines + i;
        const Index at = (line * Taps + tap) * round_up(rows.cols, kLanes) + first;
        return line < rows.windows->y.kernel ? static_cast<const std::uint8_t*>(rows.weights) + at
                                             : kNoWeights;
      };
      Dot::stack(filter.weights[g][tap], {taps(0), taps(1), taps(2)});
    }
    if (cols == V * kLanes && finishes_by_pixel(rows)) [[likely]] {
      filter.convolve();
      return;
    }

    constexpr Index kSpilled = 32;
    Vec spilled[kSpilled * V];
    for (Index row = rows.rows.begin; row < rows.rows.end; ++row) {
      for (Index column = rows.columns.begin; column < rows.columns.end; column += kSpilled) {
        const Range columns{column, lesser(column + kSpilled, rows.columns.end)};
        Vec* to = spilled;
        filter.slide(row, columns, [&](const Vec(&sums)[V]) TW_INLINE_LAMBDA {
          for (const Vec sum : sums) {
            *to++ = sum;
          }
        });
        finish_integers(spilled, V, columns.size(), cols, *rows.epilogue,
                        filter.output_pixel(row, column), rows.col + first);
      }
    }
  }
};

template <class Dot>
inline constexpr ByteConvolutions kByteConvolutions = {
    .a_type = kDTypeOf<typename Dot::A>,
    .direct_format = kPlainFormat<std::int8_t, kDirectVectors, 4, true>,
    .direct = direct_rows::convolve_groups<Dot>,
    .depthwise_format = kPlainFormat<std::int8_t, kDirectVectors>,
    .depthwise = convolve_depthwise<ByteDepthwise<Dot>>,
};

template <class Dot> consteval GemmKernels with_convolutions(GemmKernels kernels) noexcept {
  kernels.convolutions = &kByteConvolutions<Dot>;
  return kernels;
}

} // namespace tilework::TW_ISA
