#include <algorithm>

#include "core/check.h"
#include "operators/spatial.h"

namespace tilework {
namespace {

// The positions of the window at which this tap misses the padding.
Range positions_inside(const WindowAxis& axis, Index tap) {
  const Index first = axis.origin(0) + tap * axis.dilation;
  const Index end = lesser(ceil_div(greater(axis.input - first, 0), axis.stride), axis.output);
  return {lesser(ceil_div(greater(-first, 0), axis.stride), end), end};
}

// What one tap holds, as images of one channel.
View one_tap(const View& columns) {
  Dims shape = columns.shape;
  shape.erase(shape.begin() + 1);
  shape.push_back(1);
  return {columns.slot, columns.offset_bytes, columns.type, shape, Dims(shape.size())};
}

// A task is a whole image, so that its sums have one order.
class Col2Im final : public CpuOperator {
public:
  Col2Im(const Cpu& cpu, const Window& window, const View& columns, const View& to)
      : CpuOperator(cpu), columns_(columns), to_(to),
        windows_(windows_between(window, to, one_tap(columns))) {
    require(windows_.channels == 1 && columns.extent(1) == windows_.taps(),
            "the columns hold each tap of one channel");
    footprint_.reads(columns);
    footprint_.writes(to);
  }

  void run(const Memory& memory) const override {
    const Index pixels = to_.elements / to_.extent(0);
    const int threads = threads_for(cpu_, static_cast<double>(columns_.elements + to_.elements));
    run_in_parallel(threads, to_.extent(0), [&](Tasks& tasks) {
      while (const auto task = tasks.claim()) {
        float* image = reinterpret_cast<float*>(memory[to_]) + *task * pixels;
        const float* taps =
            reinterpret_cast<const float*>(memory[columns_]) + *task * columns_.stride(0);
        std::fill_n(image, pixels, 0.0F);
        for (Index tap = 0; tap < windows_.taps() && !tasks.cancelled(); ++tap) {
          add(tap, taps + tap * columns_.stride(1), image);
        }
      }
    });
  }

private:
  void add(Index tap, const float* values, float* image) const {
    const auto& [source, channels, y, x, z] = windows_;
    const Index kz = tap / windows_.slice_taps();
    const Index ky = tap / x.kernel % y.kernel;
    const Index kx = tap % x.kernel;
    const Range slices = positions_inside(z, kz);
    const Range rows = positions_inside(y, ky);
    const Range columns = positions_inside(x, kx);
    for (Index slice = slices.begin; slice < slices.end; ++slice) {
      for (Index row = rows.begin; row < rows.end; ++row) {
        const float* from = values + (slice * y.output + row) * x.output;
        const Index line =
            windows_.pixel(z.origin(slice) + kz * z.dilation, y.origin(row) + ky * y.dilation,
                           x.origin(0) + kx * x.dilation);
#pragma GCC unroll 4
        for (Index column = columns.begin; column < columns.end; ++column) {
          image[line + column * x.stride] += from[column];
        }
      }
    }
  }

  View columns_;
  View to_;
  Windows windows_;
};

} // namespace

OperatorPtr make_col2im(const Cpu& cpu, const Window& window, const View& columns, const View& to) {
  require(columns.rank() > 2 && is_standard_float32(columns) && is_standard_float32(to),
          "columns and images are dense float32");
  return std::make_shared<Col2Im>(cpu, window, columns, to);
}

} // namespace tilework
