// Interpolation: resizing along an axis, and sampling regions of images.
#include <algorithm>
#include <cmath>

#include "core/check.h"
#include "operators/loop_nest.h"
#include "operators/operators.h"

namespace tilework {
namespace {

enum Operand : std::uint8_t { kTo, kFrom, kTaps };

Blocks output_rows(const Cpu& cpu, const View& x, const View& to) {
  const Dims from_strides{x.stride(0)};
  const LoopNest outer(to.shape, 1, {&to.strides, &from_strides});
  return {cpu, outer, {to.extent(1), {to.stride(1), 0, 1}}, {to.extent(2), {1, 1}}, 1, 1};
}

class Resample final : public CpuOperator {
public:
  Resample(const Cpu& cpu, const View& x, const View& taps, const View& to)
      : CpuOperator(cpu), x_(x), taps_(taps), to_(to), blocks_(output_rows(cpu, x, to)) {
    footprint_.reads(taps, true);
    footprint_.reads(x);
    footprint_.writes(to);
  }

  void run(const Memory& memory) const override {
    const auto* taps = reinterpret_cast<const Tap*>(memory[taps_]);
    const Index count = taps_.extent(1);
    require(std::ranges::max(std::span(taps, taps_.elements / 2), {}, &Tap::row).row < x_.extent(1),
            "the taps lie within the input");
    blocks_.run([&](const Blocks::Block& block, const Tasks&) {
      cpu_.kernels->blend(ReduceKind::sum,
                          {advance(memory[x_], x_.type, block.at[kFrom]), x_.type, x_.stride(1)},
                          taps + block.at[kTaps] * count, count,
                          {advance(memory[to_], to_.type, block.at[kTo]), to_.type, to_.stride(1)},
                          block.rows, block.cols);
    });
  }

private:
  View x_;
  View taps_;
  View to_;
  Blocks blocks_;
};

// The two pixels that a coordinate lies between. More than a pixel outside, both weigh nothing.
std::array<Tap, 2> neighbours(float position, Index size) {
  const auto end = static_cast<float>(size);
  if (!(position >= -1 && position <= end)) {
    return {};
  }
  position = std::clamp(position, 0.0F, end - 1);
  const Index low = lesser(static_cast<Index>(position), size - 1);
  const float fraction = position - static_cast<float>(low);
  return {weighted(low, 1 - fraction), weighted(lesser(low + 1, size - 1), fraction)};
}

class RoiAlign final : public CpuOperator {
public:
  RoiAlign(const Cpu& cpu, const RoiSampling& how, const View& x, const View& regions,
           const View& images, const View& to)
      : CpuOperator(cpu), how_(how), x_(x), regions_(regions), images_(images), to_(to),
        pixel_stride_(x.row_stride()), out_stride_(to.row_stride()) {
    footprint_.reads(x);
    footprint_.writes(to);
    footprint_.takes_any_type = true;
    footprint_.reads(regions);
    footprint_.reads(images);
    footprint_.scratch.add(checked_product(most_samples(1), most_samples(2), 4 * sizeof(Tap)) +
                           Index{sizeof(Tap)});
  }

  void run(const Memory& memory) const override {
    const auto* images = reinterpret_cast<const std::int64_t*>(memory[images_]);
    for (Index region = 0; region < images_.elements; ++region) {
      if (const Index image = images[region]; image < 0 || image >= x_.extent(0)) {
        throw index_error(how_.label, x_.extent(0));
      }
    }
    run_in_parallel(cpu_.threads, to_.extent(0), [&](Tasks& tasks) {
      while (const auto region = tasks.claim()) {
        const Index image = std::clamp<Index>(images[*region], 0, x_.extent(0) - 1);
        sample(memory, *region, image, tasks);
      }
    });
  }

private:
  // How many samples along one side of a bin can lie near the image. Adaptive ones are almost a
  // pixel apart, once there are many.
  Index most_samples(int axis) const {
    return how_.samples > 0 ? how_.samples : x_.extent(axis) + 8;
  }

  struct Bins {
    float start;
    float size;
    Index samples;

    float position(Index bin, Index sample) const {
      const float within = (static_cast<float>(sample) + 0.5F) / static_cast<float>(samples);
      return start + (static_cast<float>(bin) + within) * size;
    }

    // At most `most` samples, among which are all that lie near the image.
    Range near_image(Index bin, Index most) const {
      const double before =
          -(start + static_cast<double>(bin) * size + 2) / size * static_cast<double>(samples);
      const Index skipped = samples > most && before > 0
                                ? static_cast<Index>(std::min(before, static_cast<double>(samples)))
                                : 0;
      return {skipped, lesser(skipped + most, samples)};
    }
  };

  Bins bins(float first, float last, Index count) const {
    const float length = (last - first) * how_.scale;
    const float size =
        (how_.half_pixel ? length : std::max(length, 1.0F)) / static_cast<float>(count);
    const float adaptive = size > 0 ? std::min(std::ceil(size), 0x1p30F) : 0;
    return {first * how_.scale - (how_.half_pixel ? 0.5F : 0), size,
            how_.samples > 0 ? how_.samples : static_cast<Index>(adaptive)};
  }

  void sample(const Memory& memory, Index region, Index image, const Tasks& tasks) const {
    auto* taps = reinterpret_cast<Tap*>(memory.scratch(tasks));
    const auto* box = reinterpret_cast<const float*>(memory[regions_]) + 4 * region;
    const Bins down = bins(box[1], box[3], to_.extent(1));
    const Bins across = bins(box[0], box[2], to_.extent(2));
    const Index samples = down.samples * across.samples;
    const float share = how_.kind == ReduceKind::mean ? 1 / static_cast<float>(samples) : 1;
    const Source pixels{advance(memory[x_], x_.type, image * x_.stride(0)), x_.type, pixel_stride_};
    const Index bin_count = to_.extent(1) * to_.extent(2);
    constexpr Index kManySamples = 1024;
    for (Index bin = 0; bin < bin_count && !(samples > kManySamples && tasks.cancelled()); ++bin) {
      const Range ys = down.near_image(bin / to_.extent(2), most_samples(1));
      const Range xs = across.near_image(bin % to_.extent(2), most_samples(2));
      Index count = 0;
      for (Index y = ys.begin; y < ys.end; ++y) {
        const auto rows = neighbours(down.position(bin / to_.extent(2), y), x_.extent(1));
        for (Index x = xs.begin; x < xs.end; ++x) {
          const auto columns = neighbours(across.position(bin % to_.extent(2), x), x_.extent(2));
          for (const Tap row : rows) {
            for (const Tap column : columns) {
              taps[count++] =
                  weighted(row.row * x_.extent(2) + column.row, row.weight * column.weight * share);
            }
          }
        }
      }
      // The other samples are zero, and so is a bin that has none.
      if (count / 4 < greater(samples, 1)) {
        taps[count++] = {};
      }
      const Destination to{memory[to_], to_.type, out_stride_};
      cpu_.kernels->blend(how_.kind, pixels, taps, count, offset(to, region * bin_count + bin, 0),
                          1, to_.extent(3));
    }
  }

  RoiSampling how_;
  View x_;
  View regions_;
  View images_;
  View to_;
  Index pixel_stride_;
  Index out_stride_;
};

} // namespace

OperatorPtr make_resample(const Cpu& cpu, const View& x, const View& taps, const View& to) {
  require(x.rank() == 3 && to.rank() == 3 && x.extent(0) == to.extent(0) &&
              x.extent(2) == to.extent(2) && to.elements != 0 && x.dense_rows() && to.dense_rows(),
          "resampling changes the middle of three axes, of which the last is dense");
  require(holds_taps(taps) && taps.extent(0) == to.extent(1), "each result has its taps");
  return std::make_shared<Resample>(cpu, x, taps, to);
}

OperatorPtr make_roi_align(const Cpu& cpu, const RoiSampling& how, const View& x,
                           const View& regions, const View& images, const View& to) {
  require(x.rank() == 4 && to.rank() == 4 && x.extent(3) == to.extent(3) && x.elements != 0 &&
              x.dense_rows() && to.dense_rows(),
          "regions keep the channels of their images");
  require(x.extent(1) * x.extent(2) <= INT32_MAX, "a tap can name every pixel");
  require(regions.type == DType::float32 && regions.shape == Dims{to.extent(0), 4} &&
              regions.is_standard() && images.type == DType::int64 &&
              images.shape == Dims{to.extent(0)} && images.is_standard(),
          "each region has four float32 coordinates and an int64 image");
  return std::make_shared<RoiAlign>(cpu, how, x, regions, images, to);
}

} // namespace tilework
