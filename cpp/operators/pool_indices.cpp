#include <algorithm>
#include <array>
#include <utility>

#include "core/check.h"
#include "operators/spatial.h"

namespace tilework {
namespace {

class PoolIndices final : public CpuOperator {
public:
  PoolIndices(const Cpu& cpu, const Window& window, const View& x, const View& maxima, Dims steps,
              const View& to)
      : CpuOperator(cpu), x_(x), maxima_(maxima), to_(to), steps_(std::move(steps)),
        windows_(windows_between(window, x, maxima)) {
    require(is_standard_float32(x) && is_standard_float32(maxima) && to.type == DType::int64 &&
                to.is_standard() && to.shape == maxima.shape && x.extent(-1) == to.extent(-1) &&
                steps_.size() == 5,
            "each maximum gets an int64 index");
    require(x.elements / x.extent(0) / x.extent(-1) <= INT32_MAX, "a pixel's index is int32");
    footprint_.reads(x);
    footprint_.reads(maxima);
    footprint_.writes(to, true);
  }

  void run(const Memory& memory) const override {
    constexpr Index kTaskReads = 16384;
    const Index pixels = to_.elements / windows_.channels;
    const Index count =
        ceil_div(pixels, greater(kTaskReads / windows_.taps() / windows_.channels, 1));
    run_in_parallel(cpu_.threads, count, [&](Tasks& tasks) {
      while (const auto task = tasks.claim()) {
        const Range own = share(pixels, count, *task);
        PixelCursor at(windows_, own.begin);
        for (Index pixel = own.begin; pixel < own.end; ++pixel, at.step(windows_)) {
          for (Index first = 0; first < windows_.channels; first += kChannels) {
            search(memory, at, pixel, {first, lesser(first + kChannels, windows_.channels)});
          }
        }
      }
    });
  }

private:
  static constexpr Index kChannels = 256;

  // It goes backwards, so that the first match stays. The compiler vectorises the inner loop.
  void search(const Memory& memory, const PixelCursor& at, Index pixel, Range channels) const {
    const auto& [source, depth, y, x, z] = windows_;
    const Index result = pixel * depth + channels.begin;
    const float* maxima = reinterpret_cast<const float*>(memory[maxima_]) + result;
    const Index volume = at.image / z.output;
    const Range ys = y.taps_within(at.row, 0, y.input);
    const Range xs = x.taps_within(at.column, 0, x.input);
    std::array<std::int32_t, kChannels> found;
    std::fill_n(found.begin(), channels.size(), 0);
    for (Index i = at.slices.taps.size() - 1; i >= 0; --i) {
      const Index image = at.slices.first + i * z.dilation;
      for (Index ky = ys.end - 1; ky >= ys.begin; --ky) {
        const Index row = y.origin(at.row) + ky * y.dilation;
        for (Index kx = xs.end - 1; kx >= xs.begin; --kx) {
          const Index column = x.origin(at.column) + kx * x.dilation;
          const float* values = reinterpret_cast<const float*>(memory[x_]) +
                                windows_.pixel(image, row, column) * depth + channels.begin;
          const auto place = static_cast<std::int32_t>((image - volume * z.input) * steps_[1] +
                                                       row * steps_[2] + column * steps_[3]);
          for (Index c = 0; c < channels.size(); ++c) {
            const float value = values[c];
            const std::int32_t same = value == maxima[c] ? place : found[c];
            found[c] = value != value ? place : same; // A NaN is the maximum.
          }
        }
      }
    }
    std::int64_t* to = reinterpret_cast<std::int64_t*>(memory[to_]) + result;
    Index plane = volume * steps_[0] + channels.begin * steps_[4];
    for (Index c = 0, step = steps_[4]; c < channels.size(); ++c, plane += step) {
      to[c] = plane + found[c];
    }
  }

  View x_;
  View maxima_;
  View to_;
  Dims steps_;
  Windows windows_;
};

} // namespace

OperatorPtr make_pool_indices(const Cpu& cpu, const Window& window, const View& x,
                              const View& maxima, const Dims& steps, const View& to) {
  return std::make_shared<PoolIndices>(cpu, window, x, maxima, steps, to);
}

} // namespace tilework
