// Interpolation at points that a tensor gives: alone, and under the taps of a convolution.
#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "core/check.h"
#include "operators/panel_sweep.h"
#include "operators/spatial.h"

namespace tilework {
namespace {

constexpr Index kFloat = sizeof(float);

Sampling sampling_of(const SampleRules& rules, std::span<const Index> sizes, Index channels) {
  require(!sizes.empty() && std::ssize(sizes) <= kMostSampledAxes,
          "an image has one to three axes");
  Sampling how{};
  how.rules = rules;
  how.channels = channels;
  Index pixels = 1;
  for (const Index size : sizes) {
    pixels *= size;
    require(size <= kLongestSampledAxis && pixels <= INT32_MAX, "a tap can name every pixel");
    how.sizes[how.axes++] = size;
  }
  return how;
}

const float* floats(const std::byte* data) { return reinterpret_cast<const float*>(data); }

const float* cleared(std::byte* scratch, Index count) {
  std::fill_n(reinterpret_cast<float*>(scratch), count, 0.0F);
  return floats(scratch);
}

class GridSample final : public CpuOperator {
public:
  GridSample(const Cpu& cpu, const SampleRules& rules, bool planar, const View& x, const View& grid,
             const View& to)
      : CpuOperator(cpu), planar_(planar), x_(x), grid_(grid), to_(to),
        how_(sampling_of(rules, std::span(x.shape).subspan(planar ? 2 : 1, x.rank() - 2),
                         x.extent(planar ? 1 : -1))) {
    const Index images = x.extent(0);
    const Index points = grid.extent(1);
    require(grid.shape == Dims{images, points, how_.axes} &&
                to.shape == (planar ? Dims{images, how_.channels, points}
                                    : Dims{images, points, how_.channels}),
            "each image has its points, and each point its channels");
    how_.stride = planar ? x.elements / images / how_.channels : how_.channels;
    footprint_.reads(x);
    footprint_.reads(grid);
    footprint_.writes(to);
    footprint_.scratch.add(planar ? 0 : how_.channels * kFloat);
  }

  void run(const Memory& memory) const override {
    const Index each = grid_.extent(1);
    const Index total = grid_.extent(0) * each;
    const int threads = threads_for(cpu_, static_cast<double>(to_.elements + 8 * total));
    run_in_parallel(threads, ceil_div(total, kTaskPoints), [&](Tasks& tasks) {
      Sampling how = how_;
      how.zeros = planar_ ? nullptr : cleared(memory.scratch(tasks), how.channels);
      while (const auto task = tasks.claim()) {
        const Index end = lesser((*task + 1) * kTaskPoints, total);
        for (Index point = *task * kTaskPoints; point < end;) {
          const Index image = point / each;
          const Index count = lesser(end, (image + 1) * each) - point;
          how.image = floats(memory[x_]) + image * x_.stride(0);
          sample(memory, how, image, {point - image * each, point - image * each + count});
          point += count;
        }
      }
    });
  }

private:
  static constexpr Index kTaskPoints = 256;

  void sample(const Memory& memory, const Sampling& how, Index image, Range which) const {
    alignas(kCacheLine) std::array<float, kMostSampledAxes * kTaskPoints> coordinates;
    const Index first = image * grid_.stride(0) + which.begin * how.axes;
    cpu_.kernels->copy(memory.source(grid_, first, 1, how.axes),
                       {coordinates.data(), DType::float32, kTaskPoints}, how.axes, which.size());
    Points points{{}, nullptr, which.size()};
    for (int axis = 0; axis < how.axes; ++axis) {
      points.coordinates[axis] = &coordinates[(how.axes - 1 - axis) * kTaskPoints];
    }
    float* to = reinterpret_cast<float*>(memory[to_]) + image * to_.stride(0);
    if (planar_) {
      cpu_.kernels->sample_planes(how, points, to + which.begin, to_.extent(2));
    } else {
      cpu_.kernels->sample_pixels(how, points, to + which.begin * how.channels, how.channels);
    }
  }

  bool planar_;
  View x_;
  View grid_;
  View to_;
  Sampling how_;
};

// A thread samples a block of windows into its scratch, with a matrix of pixels for each tap. Those
// are the segments of K as it walks across the panels of each group.
class DeformableConvolution final : public ProductOperator {
public:
  DeformableConvolution(const Cpu& cpu, const GemmKernel& kernel, const Window& window,
                        const View& x, const View& offsets, const std::optional<View>& mask,
                        WeightsPtr weights, const Output& output)
      : ProductOperator(cpu), x_(x), offsets_(offsets), mask_(mask), weights_(std::move(weights)),
        output_(output), strides_(output.matrix_strides()),
        windows_(windows_between(window, x, output.view)),
        how_(sampling_of({SampleMode::linear, SamplePadding::zeros, SampleUnits::pixels},
                         std::span(x.shape).subspan(1, x.rank() - 2), 0)),
        pixels_(windows_.z.output * windows_.y.output * windows_.x.output),
        offset_groups_(offsets.extent(-1) / how_.axes / windows_.taps()),
        row_stride_(staggered(windows_.channels, DType::float32)), block_rows_(choose_rows(kernel)),
        sweep_(cpu, kernel, windows_.taps(), weights_->depth() / windows_.taps(), block_rows_) {
    const Index taps = windows_.taps();
    const auto has_channels = [&](const View& view, Index channels) {
      Dims shape = output.view.shape;
      shape.back() = channels;
      return is_standard_float32(view) && view.shape == shape;
    };
    require(has_channels(offsets, offset_groups_ * taps * how_.axes) &&
                windows_.channels % offset_groups_ == 0 &&
                (!mask || has_channels(*mask, offset_groups_ * taps)),
            "each tap of each offset group has its offsets and its factor");
    require(&weights_->format() == &kernel.b && kernel.a_type == DType::float32 && kernel.b.kr == 1,
            "the weights are packed for an FP32 kernel");
    require(weights_->depth() % taps == 0 &&
                weights_->batches() * (weights_->depth() / taps) == windows_.channels &&
                weights_->batches() * weights_->cols() == output.view.extent(-1),
            "groups divide the channels");
    how_.channels = windows_.channels / offset_groups_;
    how_.stride = windows_.channels;
    footprint_.reads(x);
    footprint_.reads(offsets);
    footprint_.reads(mask.value_or(offsets));
    output.declare(footprint_);
    weights_->declare(footprint_);
    zeros_at_ = footprint_.scratch.add(windows_.channels * kFloat);
    samples_at_ = footprint_.scratch.add(checked_product(taps, block_rows_, row_stride_, kFloat));
    table_at_ = footprint_.scratch.add(checked_product(taps, block_rows_, sizeof(void*)));
    packed_at_ = footprint_.scratch.add(sweep_.packed_rows_bytes());
    sums_at_ = footprint_.scratch.add(sweep_.sums_bytes());
  }

  void run(const Memory& memory) const override {
    const Weights& weights = *weights_;
    const std::byte* packed = weights.prepare(memory);
    const Epilogue epilogue = output_.epilogue(memory, strides_);
    const Index blocks = ceil_div(pixels_, block_rows_); // Of a volume.
    const Index panels = weights.panels();
    const Index parts = weights.batches() * panels;
    const auto address = [&](Index part) {
      return packed + weights.panel_offset(part / panels, part % panels);
    };
    run_in_parallel(cpu_.threads, x_.extent(0) * blocks * parts, [&](Tasks& tasks) {
      std::byte* scratch = memory.scratch(tasks);
      Index sampled = -1;
      Index listed = -1;
      RowTable a{};
      while (const auto task = tasks.claim()) {
        const Index block = *task / parts;
        const Index part = *task % parts;
        const Range own = share(pixels_, blocks, block % blocks);
        const Range rows{block / blocks * pixels_ + own.begin, block / blocks * pixels_ + own.end};
        if (std::exchange(sampled, block) != block) {
          sample(memory, rows, scratch);
        }
        if (std::exchange(listed, *task / panels) != *task / panels) {
          a = rows_of(part / panels, rows.size(), scratch);
        }
        const Index panel = part % panels;
        sweep_.multiply(a, rows,
                        {address(part), 0, panel * weights.format().nr, weights.panel_cols(panel)},
                        {address((part + 1) % parts)},
                        from_column(epilogue, part / panels * weights.cols()), scratch + sums_at_);
      }
    });
  }

private:
  static constexpr Index kMostRows = 96;

  // As many as stay in L2, but enough to hide the weights, which each block reads again.
  Index choose_rows(const GemmKernel& kernel) const {
    constexpr Index kFewestRows = 24;
    const Index fitting = cpu_.l2_bytes / 2 / checked_product(windows_.taps(), row_stride_, kFloat);
    const Index rows = std::clamp(fitting / kernel.mr * kernel.mr, kFewestRows, kMostRows);
    return lesser(rows, greater(pixels_, 1));
  }

  // The rows lie in one volume.
  void sample(const Memory& memory, Range rows, std::byte* scratch) const {
    const Index taps = windows_.taps();
    const std::array all{windows_.z, windows_.y, windows_.x};
    const std::span axes = std::span(all).last(how_.axes);
    std::array<std::array<Index, kMostRows>, kMostSampledAxes> origins;
    for (Index row = 0; row < rows.size(); ++row) {
      Index rest = rows.begin + row;
      for (int axis = how_.axes - 1; axis >= 0; rest /= axes[axis--].output) {
        origins[axis][row] = axes[axis].origin(rest % axes[axis].output);
      }
    }

    std::array<std::array<float, kMostRows>, kMostSampledAxes> places;
    std::array<float, kMostRows> gains;
    const Points points{{places[0].data(), places[1].data(), places[2].data()},
                        mask_ ? gains.data() : nullptr,
                        rows.size()};
    const Index moved_taps = offset_groups_ * taps;
    Sampling how = how_;
    how.zeros = cleared(scratch + zeros_at_, windows_.channels);
    for (Index moved = 0; moved < moved_taps; ++moved) {
      const Index first = rows.begin * moved_taps + moved;
      Index rest = moved;
      for (int axis = how.axes - 1; axis >= 0; rest /= axes[axis--].kernel) {
        const Index reach = rest % axes[axis].kernel * axes[axis].dilation;
        const float* offsets = floats(memory[offsets_]) + first * how.axes + axis;
        for (Index row = 0; row < rows.size(); ++row) {
          places[axis][row] =
              static_cast<float>(origins[axis][row] + reach) + offsets[row * moved_taps * how.axes];
        }
      }
      if (mask_) {
        cpu_.kernels->copy(memory.source(*mask_, first, 0, moved_taps), {gains.data()}, 1,
                           rows.size());
      }
      // Whole vectors are faster. The next group overwrites what they add.
      const Index channel = moved / taps * how_.channels;
      how.channels =
          lesser(round_up(how_.channels, weights_->format().lanes), how.stride - channel);
      how.image = floats(memory[x_]) + rows.begin / pixels_ * x_.stride(0) + channel;
      cpu_.kernels->sample_pixels(
          how, points, samples(scratch, moved % taps * block_rows_) + channel, row_stride_);
    }
  }

  float* samples(std::byte* scratch, Index row) const {
    return reinterpret_cast<float*>(scratch + samples_at_) + row * row_stride_;
  }

  RowTable rows_of(Index group, Index count, std::byte* scratch) const {
    auto* table = reinterpret_cast<const void**>(scratch + table_at_);
    const Index channel = group * (windows_.channels / weights_->batches());
    for (Index row = 0; row < windows_.taps() * block_rows_; ++row) {
      table[row] = samples(scratch, row) + channel;
    }
    return sweep_.prepare(table, block_rows_, count, scratch + packed_at_);
  }

  View x_;
  View offsets_;
  std::optional<View> mask_;
  WeightsPtr weights_;
  Output output_;
  Output::Strides strides_;
  Windows windows_;
  Sampling how_; // Of one offset group.
  Index pixels_; // In a volume of the output.
  Index offset_groups_;
  Index row_stride_;
  Index block_rows_;
  PanelSweep sweep_;
  Index zeros_at_ = 0; // Offsets in a thread's scratch.
  Index samples_at_ = 0;
  Index table_at_ = 0;
  Index packed_at_ = 0;
  Index sums_at_ = 0;
};

} // namespace

OperatorPtr make_grid_sample(const Cpu& cpu, const SampleRules& rules, bool planar, const View& x,
                             const View& grid, const View& to) {
  require(x.rank() > 2 && grid.rank() == 3 && is_standard_float32(x) && is_standard_float32(grid) &&
              is_standard_float32(to),
          "images, their grids and the samples are dense float32");
  return std::make_shared<GridSample>(cpu, rules, planar, x, grid, to);
}

OperatorPtr make_deformable_convolution(const Cpu& cpu, const GemmKernel& kernel,
                                        const Window& window, const View& x, const View& offsets,
                                        const std::optional<View>& mask, const WeightsPtr& weights,
                                        const Output& output) {
  require(is_standard_float32(x), "the images are dense float32");
  return std::make_shared<DeformableConvolution>(cpu, kernel, window, x, offsets, mask, weights,
                                                 output);
}

} // namespace tilework
