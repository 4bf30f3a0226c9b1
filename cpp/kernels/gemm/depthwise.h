// Depthwise convolution of bytes with the ISA's dot product. A lane's word holds one channel of
// three pixels, each under the last, so one instruction takes a whole column of a 3x3 filter:
//
//   line 0   a0 a1 a2 a3        the words slide along the row,
//   line 1   b0 b1 b2 b3        and each is loaded once
//   line 2   c0 c1 c2 c3
//   pixel 0  w0 w1 w2
//   pixel 1     w0 w1 w2
//
// `Dot` gives the type A, multiply_add, and stack(words, lines), which reads a vector's worth of
// bytes from three lines for each word and leaves its last byte zero.
#pragma once

#include "kernels/epilogue.h"
#include "kernels/pack.h"

namespace tilework::TW_ISA {

template <class Dot> struct ByteDepthwise {
  static constexpr int kVectors = 2;
  static constexpr int kLines = 3;

  // Walks along the lines of a word. One in the padding is a single pixel, which never moves on.
  struct Lines {
    const std::uint8_t* at[kLines];
    Index step[kLines];

    // V whole vectors, or one that has fewer `channels`.
    template <int V> TW_INLINE void read(Vec (&words)[V], Index channels) {
      if (V > 1 || channels == kLanes) {
        Dot::stack(words, at);
      } else {
        std::uint8_t copies[kLines][kLanes] = {};
        TW_UNROLL
        for (int i = 0; i < kLines; ++i) {
          load_partly(copies[i], at[i], channels);
        }
        Dot::stack(words, {copies[0], copies[1], copies[2]});
      }
      TW_UNROLL
      for (int i = 0; i < kLines; ++i) {
        at[i] += step[i];
      }
    }
  };

  // V vectors of the panel's filters, from its channel `first` on. Each is G words high.
  template <int Taps, int V, int G = ceil_div(Taps, kLines)> class Filters {
  public:
    TW_INLINE Filters(const DepthwiseRows& rows, Index first)
        : windows_(*rows.windows), channels_(lesser(rows.cols - first, V * kLanes)),
          image_(offset(windows_.pixels, windows_.pixel(rows.image, 0, 0), rows.col + first)) {
      static constexpr std::uint8_t kNoWeights[V * kLanes] = {};
      const auto* taps = static_cast<const std::uint8_t*>(rows.weights) + first;
      const Index tap_stride = round_up(rows.cols, kLanes);
      Lines lines[G];
      TW_FOR_TILE(g, G, i, kLines) {
        const int line = g * kLines + i;
        lines[g].at[i] = line < windows_.y.kernel ? taps + line * Taps * tap_stride : kNoWeights;
        lines[g].step[i] = line < windows_.y.kernel ? tap_stride : 0;
      }
      zero_points_ = from_bits(Bits{} + (image_.quantization.zero_point & 0xFFU) * 0x01010101U);
      Vec offsets[V] = {};
      TW_FOR_TILE(tap, Taps, g, G) {
        lines[g].read(weights_[tap][g], kLanes);
        TW_UNROLL
        for (int v = 0; v < V; ++v) {
          offsets[v] = Dot::multiply_add(offsets[v], zero_points_, weights_[tap][g][v]);
          start_[v] = from_bits(-to_bits(offsets[v]));
        }
      }
    }

    // Calls take(sums) for each of these pixels in turn. `padding` is a pixel of zero points.
    template <int Stride, class Take>
    TW_INLINE void slide(Index row, Range columns, const std::uint8_t* padding, Take take) const {
      const WindowAxis& y = windows_.y;
      const auto width = static_cast<std::size_t>(windows_.x.input);
      Index column = windows_.x.origin(columns.begin); // The next to be read.
      Lines lines[G];
      TW_FOR_TILE(g, G, i, kLines) {
        const Index line = y.origin(row) + (g * kLines + i) * y.dilation;
        const bool inside = g * kLines + i < y.kernel && line >= 0 && line < y.input;
        const Index at = windows_.pixel(0, line, greater(column, 0)) * image_.row_stride;
        lines[g].at[i] = inside ? static_cast<const std::uint8_t*>(image_.data) + at : padding;
        lines[g].step[i] = inside ? image_.row_stride : 0;
      }
      Vec window[Taps][G][V] = {};
      const auto move_by = [&](int count) TW_INLINE_LAMBDA {
        TW_FOR_TILE(tap, Taps, g, G) {
          if (tap + count >= Taps && static_cast<std::size_t>(column) < width) [[likely]] {
            lines[g].read(window[tap][g], channels_);
          } else {
            TW_UNROLL
            for (int v = 0; v < V; ++v) {
              window[tap][g][v] = tap + count < Taps ? window[tap + count][g][v] : zero_points_;
            }
          }
          column += tap + count >= Taps && g == G - 1;
        }
      };
      move_by(Taps - Stride);
      for (Index left = columns.size(); left > 0; --left) {
        move_by(Stride);
        Vec sums[V];
        TW_UNROLL
        for (int v = 0; v < V; ++v) {
          sums[v] = start_[v];
          TW_FOR_TILE(tap, Taps, g, G) {
            sums[v] = Dot::multiply_add(sums[v], window[tap][g][v], weights_[tap][g][v]);
          }
        }
        take(sums);
      }
    }

  private:
    const Windows& windows_;
    Index channels_;
    Source image_;
    Vec zero_points_;
    Vec weights_[Taps][G][V];
    Vec start_[V]; // Takes the zero point's share off each sum.
  };

  template <int Taps, int Stride, int V>
  static void convolve_rows(const DepthwiseRows& rows, Index first) {
    const Filters<Taps, V> filters(rows, first);
    const Epilogue& epilogue = *rows.epilogue;
    const Index col = rows.col + first;
    const Index cols = lesser(rows.cols - first, V * kLanes);
    std::uint8_t padding[V * kLanes];
    __builtin_memset(padding, rows.windows->pixels.quantization.zero_point, sizeof padding);
    const auto pixel = [&](Index row, Index column) TW_INLINE_LAMBDA {
      return (rows.image * rows.windows->y.output + row) * rows.windows->x.output + column;
    };

    // The usual epilogue takes a pixel at a time, so no tile is left partly empty.
    if (cols == V * kLanes && is_byte(epilogue.out.type) && epilogue.residual.data == nullptr &&
        epilogue.activation.kind == ActivationKind::clamp) [[likely]] {
      Encoder<std::uint8_t> encode(epilogue.out);
      encode.confine(epilogue.activation.b, epilogue.activation.a);
      const ColumnTerms terms[] = {column_terms(epilogue, col, kLanes),
                                   column_terms(epilogue, col + (V - 1) * kLanes, kLanes)};
      const Index stride = epilogue.out.row_stride;
      for (Index row = rows.rows.begin; row < rows.rows.end; ++row) {
        auto* to = static_cast<std::uint8_t*>(epilogue.out.data) +
                   pixel(row, rows.columns.begin) * stride + col;
        filters.template slide<Stride>(
            row, rows.columns, padding, [&](const Vec(&sums)[V]) TW_INLINE_LAMBDA {
              encode.write<V>(to, [&](int v) TW_INLINE_LAMBDA {
                return fma(from_integers(to_bits(sums[v])), terms[v].scale, terms[v].bias);
              });
              to += stride;
            });
      }
      return;
    }
    constexpr Index kSpilled = 32;
    Vec spilled[kSpilled * V];
    for (Index row = rows.rows.begin; row < rows.rows.end; ++row) {
      for (Index column = rows.columns.begin; column < rows.columns.end; column += kSpilled) {
        const Range columns{column, lesser(column + kSpilled, rows.columns.end)};
        Vec* to = spilled;
        filters.template slide<Stride>(row, columns, padding,
                                       [&](const Vec(&sums)[V]) TW_INLINE_LAMBDA {
                                         for (const Vec sum : sums) {
                                           *to++ = sum;
                                         }
                                       });
        finish_integers(spilled, V, columns.size(), cols, epilogue, pixel(row, column), col);
      }
    }
  }

  template <int Taps, int Stride> static void convolve_panel(const DepthwiseRows& rows) {
    if (rows.cols == kVectors * kLanes) {
      convolve_rows<Taps, Stride, kVectors>(rows, 0);
      return;
    }
    for (Index first = 0; first < rows.cols; first += kLanes) {
      convolve_rows<Taps, Stride, 1>(rows, first);
    }
  }

  static void convolve(const DepthwiseRows& rows) {
    const WindowAxis& x = rows.windows->x;
    if (x.kernel == 3) {
      (x.stride == 1 ? convolve_panel<3, 1> : convolve_panel<3, 2>)(rows);
    } else {
      (x.stride == 1 ? convolve_panel<5, 1> : convolve_panel<5, 2>)(rows);
    }
  }

  static constexpr ByteDepthwiseKernel kKernel = {kDTypeOf<typename Dot::A>,
                                                  kPlainFormat<std::int8_t, kVectors>, convolve};
};

template <class Dot> consteval GemmKernels with_depthwise(GemmKernels kernels) noexcept {
  kernels.depthwise = &ByteDepthwise<Dot>::kKernel;
  return kernels;
}

} // namespace tilework::TW_ISA
