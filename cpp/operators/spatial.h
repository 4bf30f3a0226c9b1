// Operators that read or write images at places of their own. All take float32 in standard order.
#pragma once

#include "kernels/sample_contract.h"
#include "operators/operators.h"

namespace tilework {

// `grid` is (batch, points, axes), with the innermost axis first. With `planar`, x is (batch,
// channels, axes...) and `to` is (batch, channels, points). Otherwise their channels are last.
OperatorPtr make_grid_sample(const Cpu& cpu, const SampleRules& rules, bool planar, const View& x,
                             const View& grid, const View& to);

// A GEMM convolution whose taps each move by an offset. `offsets` has the output's pixels, and the
// channels (offset group, tap, axis). `mask` has a factor for each of those taps.
OperatorPtr make_deformable_convolution(const Cpu& cpu, const GemmKernel& kernel,
                                        const Window& window, const View& x, const View& offsets,
                                        const std::optional<View>& mask, const WeightsPtr& weights,
                                        const Output& output);

// Where each of the `maxima` of max pooling first lies under its window. `to` is int64, and gets
// the sum of the coordinates (batch, slice, row, column, channel) times their `steps`.
OperatorPtr make_pool_indices(const Cpu& cpu, const Window& window, const View& x,
                              const View& maxima, const Dims& steps, const View& to);

// Adds up overlapping windows. `columns` is (images, taps, positions...), and `to` is images of one
// channel.
OperatorPtr make_col2im(const Cpu& cpu, const Window& window, const View& columns, const View& to);

inline bool is_standard_float32(const View& view) {
  return view.type == DType::float32 && view.is_standard() && view.elements != 0;
}

} // namespace tilework
