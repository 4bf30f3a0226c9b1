// A depthwise filter that stays in registers while it slides along a row, a pixel at a time. So no
// tile is left partly empty. Each column of the input is read once, into words, and adds to the
// sums of all the pixels that it lies under:
//
//   column   x0 x1 x2 x3 ...
//   pixel 0  w0 w1 w2            done after x2
//   pixel 1     w0 w1 w2
//
// A word has a lane for each channel, which holds `Step::kLines` pixels, each under the last.
// `Step` also gives the type `Pixel`, read(words, lines), multiply_add, and value(sum).
#pragma once

#include "kernels/finisher.h"
#include "kernels/vector_kernels.h"

namespace tilework::TW_ISA {

// V vectors of a panel, from its channel `first` on. The filter is G words high.
template <class Step, int Taps, int Stride, int G, int V> struct SlidingFilter {
  using Pixel = typename Step::Pixel;
  static constexpr int kOpen = ceil_div(Taps, Stride); // The pixels whose sums are under way.

  Step step;
  const DepthwiseRows& rows;
  Index first;
  const Pixel* padding;                                // Stands for any pixel outside the image.
  Index image = rows.windows->under(rows.image).first; // The one under the windows.
  Vec weights[G][Taps][V] = {};
  Vec start[V] = {};

  TW_INLINE Index output_pixel(Index row, Index column) const {
    return (rows.image * rows.windows->y.output + row) * rows.windows->x.output + column;
  }

  // Calls take(sums) for each of these pixels in turn.
  template <class Take> TW_INLINE void slide(Index row, Range columns, Take take) const {
    const auto& [pixels, channels, y, x, z] = *rows.windows;
    const auto width = static_cast<std::size_t>(x.input);
    Index column = x.origin(columns.begin); // The next to be read.
    const Pixel* lines[G][Step::kLines];
    Index steps[G][Step::kLines];
    TW_FOR_TILE(g, G, i, Step::kLines) {
      const Index tap = g * Step::kLines + i;
      const Index line = y.origin(row) + tap * y.dilation;
      const bool inside = tap < y.kernel && line >= 0 && line < y.input;
      const Index at = rows.windows->pixel(image, line, greater(column, 0)) * pixels.row_stride;
      lines[g][i] =
          inside ? static_cast<const Pixel*>(pixels.data) + at + rows.col + first : padding;
      steps[g][i] = inside ? pixels.row_stride : 0;
    }

    Vec sums[kOpen][V];
    TW_FOR_TILE(p, kOpen, v, V) {
      sums[p][v] = start[v];
    }
    // `tap` is the column's place in the window of the oldest pixel.
    const auto add_column = [&](int tap) TW_INLINE_LAMBDA {
      const auto add = [&](int g, const Pixel* const(&from)[Step::kLines]) TW_INLINE_LAMBDA {
        Vec words[V];
        step.read(words, from);
        TW_FOR_TILE(p, kOpen, v, V) {
          if (p * Stride <= tap) {
            sums[p][v] = Step::multiply_add(sums[p][v], words[v], weights[g][tap - p * Stride][v]);
          }
        }
      };
      if (static_cast<std::size_t>(column++) < width) [[likely]] {
        TW_UNROLL
        for (int g = 0; g < G; ++g) {
          add(g, lines[g]);
        }
        TW_FOR_TILE(g, G, i, Step::kLines) {
          lines[g][i] += steps[g][i];
        }
      } else if constexpr (Step::kLines == 3) { // Its sums start without the zero points' share.
        TW_UNROLL
        for (int g = 0; g < G; ++g) {
          add(g, {padding, padding, padding});
        }
      }
    };
    TW_UNROLL
    for (int tap = 0; tap < Taps - Stride; ++tap) {
      add_column(tap);
    }
    for (Index left = columns.size(); left > 0; --left) {
      TW_UNROLL
      for (int tap = Taps - Stride; tap < Taps; ++tap) {
        add_column(tap);
      }
      take(sums[0]);
      TW_FOR_TILE(p, kOpen, v, V) {
        sums[p][v] = p + 1 < kOpen ? sums[p + 1][v] : start[v];
      }
    }
  }

  // The whole patch, if `finishes_by_pixel`.
  TW_INLINE void convolve() const {
    const Epilogue& epilogue = *rows.epilogue;
    const Index col = rows.col + first;
    const Index stride = epilogue.out.row_stride;
    const ColumnTerms terms[] = {column_terms(epilogue, col, kLanes),
                                 column_terms(epilogue, col + (V - 1) * kLanes, kLanes)};
    const Vec low = splat(epilogue.activation.b);
    const Vec high = splat(epilogue.activation.a);
    Encoder<Pixel> encode(epilogue.out);
    if constexpr (sizeof(Pixel) == 1) {
      encode.confine(epilogue.activation.b, epilogue.activation.a);
    }
    for (Index row = rows.rows.begin; row < rows.rows.end; ++row) {
      Pixel* to = static_cast<Pixel*>(epilogue.out.data) +
                  output_pixel(row, rows.columns.begin) * stride + col;
      slide(row, rows.columns, [&](const Vec(&sums)[V]) TW_INLINE_LAMBDA {
        const auto value = [&](int v) TW_INLINE_LAMBDA {
          return fma(Step::value(sums[v]), terms[v].scale, terms[v].bias);
        };
        if constexpr (sizeof(Pixel) == 1) {
          encode.template write<V>(to, value);
        } else {
          static_assert(V == 2);
          store_pair(to, clamp(value(0), low, high), clamp(value(1), low, high));
        }
        to += stride;
      });
    }
  }
};

// The usual epilogue: a clamp, into the input's kind of elements.
TW_INLINE bool finishes_by_pixel(const DepthwiseRows& rows) {
  const Epilogue& epilogue = *rows.epilogue;
  const DType type = rows.windows->pixels.type;
  return epilogue.activation.kind == ActivationKind::clamp && epilogue.residual.data == nullptr &&
         epilogue.ramp == nullptr &&
         (is_byte(type) ? is_byte(epilogue.out.type) : epilogue.out.type == type);
}

template <class Kernel, int Taps, int Stride> void convolve_panel(const DepthwiseRows& rows) {
  if (rows.cols == kDirectVectors * kLanes) {
    Kernel::template convolve<Taps, Stride, kDirectVectors>(rows, 0);
    return;
  }
  for (Index first = 0; first < rows.cols; first += kLanes) {
    Kernel::template convolve<Taps, Stride, 1>(rows, first);
  }
}

// `Kernel` convolves V whole vectors of a panel, from a channel on. A single one may be partial.
template <class Kernel> void convolve_depthwise(const DepthwiseRows& rows) {
  const WindowAxis& x = rows.windows->x;
  if (x.kernel == 3) {
    (x.stride == 1 ? convolve_panel<Kernel, 3, 1> : convolve_panel<Kernel, 3, 2>)(rows);
  } else {
    (x.stride == 1 ? convolve_panel<Kernel, 5, 1> : convolve_panel<Kernel, 5, 2>)(rows);
  }
}

} // namespace tilework::TW_ISA
