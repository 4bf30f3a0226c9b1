// The taps of ONNX's Resize along one axis: for each result, some positions and their weights.
#include <algorithm>
#include <cmath>

#include "core/check.h"
#include "operators/loop_nest.h"
#include "operators/operators.h"

namespace tilework {
namespace {

// Keys' cubic convolution kernel.
double cubic(double x, double a) {
  if (x <= 1) {
    return ((a + 2) * x - (a + 3)) * x * x + 1;
  }
  return x < 2 ? (((x - 5) * x + 8) * x - 4) * a : 0;
}

double rounded(double x, Rounding rounding) {
  switch (rounding) {
  case Rounding::floor:
    return std::floor(x);
  case Rounding::ceil:
    return std::ceil(x);
  case Rounding::round_prefer_floor:
    return std::ceil(x - 0.5);
  default:
    return std::floor(x + 0.5);
  }
}

class ResizeTaps final : public CpuOperator {
public:
  ResizeTaps(const Cpu& cpu, const Resizing& how, const View& to)
      : CpuOperator(cpu), how_(how), size_(static_cast<double>(how.size)),
        length_(static_cast<double>(to.extent(0))), to_(to),
        blocks_(cpu, LoopNest({}, 0, {}), {to.extent(0), {1}}, {to.extent(1)}, 1, to.extent(1)) {
    footprint_.writes(to, true);
  }

  void run(const Memory& memory) const override {
    auto* table = reinterpret_cast<Tap*>(memory[to_]);
    blocks_.run([&](const Blocks::Block& block, const Tasks&) {
      for (Index result = block.at[0]; result < block.at[0] + block.rows; ++result) {
        fill(centre(static_cast<double>(result)),
             {table + result * block.cols, table + (result + 1) * block.cols});
      }
    });
  }

private:
  // Each has one division, so that those on a whole or half pixel are exact.
  double centre(double result) const {
    const auto unscaled = [&](double x) { return x * how_.denominator / how_.numerator; };
    const double half_pixel = unscaled(result + 0.5) - 0.5;
    switch (how_.coordinates) {
    case Coordinates::asymmetric:
      return unscaled(result);
    case Coordinates::tf_half_pixel_for_nn:
      return unscaled(result + 0.5);
    case Coordinates::align_corners:
      return result * (size_ - 1) / std::max(length_ - 1, 1.0);
    case Coordinates::half_pixel_symmetric:
      return half_pixel + (size_ - unscaled(length_)) / 2;
    case Coordinates::pytorch_half_pixel:
      return length_ > 1 ? half_pixel : 0;
    case Coordinates::tf_crop_and_resize: {
      const auto [start, end] = how_.crop;
      return (start + (length_ > 1 ? result / (length_ - 1) : 0.5) * (end - start)) * (size_ - 1);
    }
    default:
      return half_pixel;
    }
  }

  double weight(double position, double centre) const {
    if (how_.exclude_outside && (position < 0 || position >= size_)) {
      return 0;
    }
    const double shrink = how_.antialias ? std::min(how_.numerator / how_.denominator, 1.0) : 1;
    const double distance = std::abs(position - centre) * shrink;
    return how_.mode == ResizeMode::linear ? std::max(1 - distance, 0.0)
                                           : cubic(distance, how_.cubic_a);
  }

  Tap tap(double position, double weight) const {
    return weighted(static_cast<Index>(std::clamp(position, 0.0, size_ - 1)),
                    static_cast<float>(weight));
  }

  void fill(double centre, std::span<Tap> taps) const {
    if (how_.coordinates == Coordinates::tf_crop_and_resize &&
        !(centre >= 0 && centre <= size_ - 1)) {
      std::ranges::fill(taps, Tap{});
      taps[0].weight = how_.fill;
    } else if (how_.mode == ResizeMode::nearest) {
      taps[0] = tap(rounded(centre, how_.rounding), 1);
    } else {
      const double first = std::floor(centre) + 1 - static_cast<double>(taps.size()) / 2;
      double total = 0;
      for (std::size_t i = 0; i < taps.size(); ++i) {
        total += weight(first + static_cast<double>(i), centre);
      }
      for (std::size_t i = 0; i < taps.size(); ++i) {
        const double position = first + static_cast<double>(i);
        taps[i] = tap(position, weight(position, centre) / (total == 0 ? 1 : total));
      }
    }
  }

  Resizing how_;
  double size_;
  double length_;
  View to_;
  Blocks blocks_;
};

} // namespace

OperatorPtr make_resize_taps(const Cpu& cpu, const Resizing& how, const View& to) {
  require(holds_taps(to) && (how.mode != ResizeMode::nearest || to.extent(1) == 1),
          "the result is a table of taps");
  require(how.size > 0 && how.size <= INT32_MAX && how.numerator > 0 && how.denominator > 0,
          "the axis and the scale are positive");
  return std::make_shared<ResizeTaps>(cpu, how, to);
}

} // namespace tilework
