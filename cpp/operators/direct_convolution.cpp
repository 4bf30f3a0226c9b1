// Direct convolution. A task copies a patch of the input into scratch, as FP32 and with its padding
// written out, and slides the filters over it. The kernel so meets no border and no other type.
// For BF16 weights the copy is in BF16 too, and each of its words holds two channels. For a dot
// product of bytes it holds four.
// The common depthwise windows have a kernel that needs no copy.
// The input and the output may also be dense planes, as a caller's are. The copy then transposes,
// as does one of each row of results, and neither tensor makes another trip through memory.
// Otherwise bytes become whole numbers round their zero point, whose sums are exact up to 2^24.
#include <algorithm>
#include <cstring>

#include "core/check.h"
#include "operators/operators.h"

namespace tilework {
namespace {

constexpr Index kFloat = sizeof(float);

// The same elements' worth of channels-last pixels, if the view is planes.
View as_pixels(const View& view) {
  if (view.dense_rows()) {
    return view;
  }
  View planes = view;
  std::ranges::rotate(planes.shape.begin() + 1, planes.shape.end() - 1, planes.shape.end());
  std::ranges::rotate(planes.strides.begin() + 1, planes.strides.end() - 1, planes.strides.end());
  require(planes.is_standard(), "images are channels-last, or dense planes");
  View pixels = view;
  for (Index axis = view.rank() - 1, stride = 1; axis >= 0; stride *= view.shape[axis--]) {
    pixels.strides[axis] = view.shape[axis] == 1 ? 0 : stride;
  }
  return pixels;
}

// The planes of that image of the batch, or that slice of a volume, lie so much further on than its
// pixels would if they had one channel.
Index planes_before(const View& view, Index image, Index slices) {
  return image / slices * (view.extent(-1) - 1) * view.stride(-1);
}

class DirectConvolution final : public ProductOperator {
public:
  DirectConvolution(const Cpu& cpu, const Window& window, Index groups, const View& x,
                    WeightsPtr weights, const Output& output)
      : ProductOperator(cpu), x_(x), output_(output), weights_(std::move(weights)),
        windows_(windows_between(window, as_pixels(x), as_pixels(output.view))),
        reads_planes_(!x.dense_rows()), writes_planes_(!output.view.dense_rows()),
        strides_(writes_planes_ ? Output::Strides{0, 0, 1} : output.matrix_strides()) {
    require(!writes_planes_ || !output.residual, "planes are written without a residual");
    const WeightFormat& format = weights_->format();
    choose_kernels();
    const Index outputs = output.view.extent(-1);
    require(groups > 0 && outputs % groups == 0 && windows_.channels % groups == 0 &&
                windows_.channels <= UINT32_MAX,
            "groups divide the channels");
    group_depth_ = windows_.channels / groups;
    group_outputs_ = outputs / groups;
    require(group_depth_ % format.kr == 0, "the channels of a word lie within a group");
    require(weights_->batches() == 1 && weights_->cols() == outputs &&
                weights_->depth() == checked_product(windows_.taps(), group_depth_),
            "the weights match the channels");
    footprint_.reads_floats_or_bytes(x);
    output.declare(footprint_, is_byte(copied_) && format.kr == 1);
    weights_->declare(footprint_);

    lane_input_ = classify_lanes();
    in_place_ = lane_input_ == LaneInput::own && DepthwiseRows::serves(windows_.x) &&
                !reads_planes_ && !writes_planes_;
    const bool is_depthwise = in_place_ && windows_.y.kernel <= windows_.x.kernel;
    const bool takes_bytes = x.type == copied_ && x.rank() == 4 && !writes_planes_;
    require(!is_byte(copied_) || (takes_bytes && (format.kr > 1 || is_depthwise)),
            "the kernel for bytes serves the window and the input");
    choose_patch();
    // Any vector read at a channel of the last pixel stays within the slack.
    patch_at_ = footprint_.scratch.add(in_place_ ? 0 : patch_bytes() + kCacheLine);
    lanes_at_ = footprint_.scratch.add(format.nr * Index{sizeof(std::uint32_t)});
    results_at_ = footprint_.scratch.add(writes_planes_ ? patch_columns_ * format.nr * kFloat : 0);
    filters_at_ = footprint_.scratch.add(
        format.type != DType::float16 ? 0 : weights_->depth() * format.nr * kFloat);
  }

  void run(const Memory& memory) const override {
    const std::byte* packed = weights_->prepare(memory);
    Epilogue epilogue = output_.epilogue(memory, strides_);
    epilogue.column_sums = weights_->column_sums(packed, 0);
    epilogue.zero_point = output_.input_zero_point(memory);
    Windows windows = at_address(windows_, memory[x_]);
    windows.pixels.quantization.zero_point = epilogue.zero_point;
    const auto cut = [](Index& number, Index total, Index size) {
      const Index parts = ceil_div(total, size);
      const Index begin = number % parts * size;
      number /= parts;
      return Range{begin, lesser(begin + size, total)};
    };
    run_in_parallel(threads_, patches(), [&](Tasks& tasks) {
      while (auto task = tasks.claim()) {
        Patch patch{};
        patch.panels = cut(*task, weights_->panels(), patch_panels_);
        patch.columns = cut(*task, windows_.x.output, patch_columns_);
        patch.rows = cut(*task, windows_.y.output, patch_rows_);
        patch.image = *task;
        if (in_place_) {
          convolve_in_place(windows, patch, packed, epilogue, memory.scratch(tasks));
        } else {
          const Slices slices = windows_.under(patch.image);
          auto* copy = reinterpret_cast<float*>(memory.scratch(tasks) + patch_at_);
          for (Index i = 0; i < slices.taps.size(); ++i, copy += slice_stride()) {
            copy_patch(windows.pixels, slices.first + i * windows_.z.dilation, patch, copy);
          }
          convolve(patch, slices.taps, packed, epilogue, memory.scratch(tasks));
        }
      }
    });
  }

private:
  // In the output's coordinates.
  struct Patch {
    Index image;
    Range rows;
    Range columns;
    Range panels;
  };

  // The weights' format tells.
  void choose_kernels() {
    const WeightFormat* format = &weights_->format();
    const VectorKernels& floats = *cpu_.kernels;
    const ByteConvolutions* bytes = cpu_.on_bytes;
    if (bytes != nullptr &&
        (format == &bytes->direct_format || format == &bytes->depthwise_format)) {
      copied_ = bytes->a_type;
      kernel_ = bytes->direct;
      depthwise_ = bytes->depthwise;
    } else if (floats.direct_in_pairs != nullptr && format == &floats.direct_bfloat16) {
      copied_ = DType::bfloat16;
      kernel_ = floats.direct_in_pairs;
    } else {
      require(format == &floats.direct_float32 || format == &floats.direct_float16,
              "the weights are packed for the direct kernel");
      kernel_ = floats.direct;
      depthwise_ = floats.depthwise;
    }
  }

  Index words(Index channels) const { return channels / weights_->format().kr; }

  Index first_channel(Index output) const {
    return lesser(output, weights_->cols() - 1) / group_outputs_ * group_depth_;
  }

  Range channels_under(Range panels) const {
    const Index nr = weights_->format().nr;
    return {first_channel(panels.begin * nr), first_channel(panels.end * nr - 1) + group_depth_};
  }

  LaneInput classify_lanes() const {
    const WeightFormat& format = weights_->format();
    if (group_depth_ == 1 && group_outputs_ == 1) {
      return LaneInput::own;
    }
    if (group_outputs_ == weights_->cols() || group_outputs_ % format.nr == 0) {
      return LaneInput::shared;
    }
    if (group_outputs_ % format.lanes == 0) {
      return LaneInput::per_vector;
    }
    for (Index col = 0; col < weights_->cols(); col += format.lanes) {
      if (words(first_channel(col + format.lanes - 1) - first_channel(col)) >= format.lanes) {
        return LaneInput::gathered;
      }
    }
    return LaneInput::permuted;
  }

  Index patches() const {
    return x_.extent(0) * windows_.z.output * ceil_div(windows_.y.output, patch_rows_) *
           ceil_div(windows_.x.output, patch_columns_) *
           ceil_div(weights_->panels(), patch_panels_);
  }

  Index slice_stride() const { return checked_product(windows_.y.span(patch_rows_), line_stride_); }

  Index patch_bytes() const {
    return checked_product(lesser(windows_.z.kernel, windows_.z.input), slice_stride(), kFloat);
  }

  void measure_patch() {
    pixel_stride_ = 0;
    for (Index panel = 0; panel < weights_->panels(); panel += patch_panels_) {
      pixel_stride_ =
          greater(pixel_stride_, words(channels_under({panel, panel + patch_panels_}).size()));
    }
    const Index tile = cpu_.kernels->direct_pixels;
    line_stride_ = checked_product(windows_.x.span(round_up(patch_columns_, tile)), pixel_stride_);
  }

  // Starts from the whole image and halves it until a patch suits the cache and the threads.
  void choose_patch() {
    constexpr Index kChannelsInPlace = 256;
    constexpr Index kCopiedWords = 64; // More would put a window's pixels in few sets of L1.
    constexpr Index kWidestPatch = 128;
    constexpr Index kPatchesPerThread = 4;
    const WindowAxis& y = windows_.y;
    const WeightFormat& format = weights_->format();
    threads_ = threads_for(cpu_, static_cast<double>(output_.view.elements) *
                                     static_cast<double>(weights_->depth() + 8) / 32);
    const Index wanted = threads_ > 1 ? threads_ * kPatchesPerThread : 1;

    // Panels of one group read the same channels, so they share a patch. Each plane is a stream.
    const Index channels = reads_planes_ || writes_planes_ ? format.nr
                           : in_place_                     ? kChannelsInPlace
                                                           : kCopiedWords * format.kr;
    patch_panels_ = ceil_div(greater(channels, group_outputs_), format.nr);
    // A photo's planes come from memory: long runs keep them coming, and short copies stay in L1.
    const bool is_photo = reads_planes_ && windows_.channels <= 4;
    const Index widest = is_photo ? 4 * kWidestPatch : kWidestPatch;
    const Index most_bytes = is_photo ? Index{32} << 10 : cpu_.l2_bytes / 4;
    patch_columns_ = lesser(windows_.x.output, greater(widest, 2 * windows_.x.span(1)));
    patch_rows_ = y.output;
    measure_patch();
    // Each patch copies the rows that it shares with its neighbour, so it has more of its own.
    const Index fewest_rows = 2 * greater((y.span(1) - y.stride) / y.stride, 1);
    while (patch_rows_ >= 2 * fewest_rows && patch_bytes() > most_bytes) {
      patch_rows_ = ceil_div(patch_rows_, 2);
    }
    while (patches() < wanted && (patch_rows_ > 1 || patch_panels_ > 1)) {
      Index& extent = patch_rows_ >= patch_panels_ ? patch_rows_ : patch_panels_;
      extent = ceil_div(extent, 2);
    }
    measure_patch();
  }

  void copy_patch(Source pixels, Index image, const Patch& patch, float* line) const {
    if (reads_planes_) {
      pixels.data = advance(pixels.data, pixels.type, planes_before(x_, image, windows_.z.input));
      pixels.row_stride = 1;
      pixels.step = x_.stride(-1);
    }
    const Quantization kept = is_byte(copied_) ? pixels.quantization : Quantization{};
    const Range channels = channels_under(patch.panels);
    const Index left = windows_.x.origin(patch.columns.begin);
    const Index width = windows_.x.span(patch.columns.size());
    const Range inside{std::clamp<Index>(-left, 0, width),
                       std::clamp<Index>(windows_.x.input - left, 0, width)};
    const auto zero = [&](Index begin, Index end) {
      std::memset(line + begin * pixel_stride_, kept.zero_point,
                  (end - begin) * pixel_stride_ * kFloat);
    };
    for (Index i = 0; i < windows_.y.span(patch.rows.size()); ++i, line += line_stride_) {
      const Index row = windows_.y.origin(patch.rows.begin) + i;
      if (row < 0 || row >= windows_.y.input || inside.size() <= 0) {
        zero(0, width);
        continue;
      }
      zero(0, inside.begin);
      cpu_.kernels->copy(
          offset(pixels, windows_.pixel(image, row, left + inside.begin), channels.begin),
          {line + inside.begin * pixel_stride_, copied_, pixel_stride_ * kFloat / size_of(copied_),
           kept},
          inside.size(), channels.size());
      zero(inside.end, width);
    }
  }

  // One panel's, as the kernel reads them.
  const void* filters(const std::byte* packed, Index panel, std::byte* scratch) const {
    const std::byte* stored = packed + weights_->panel_offset(0, panel);
    const DType type = weights_->format().type;
    if (type == DType::float16) {
      cpu_.kernels->copy({stored, type}, {scratch + filters_at_, DType::float32}, 1,
                         weights_->depth() * weights_->panel_width(panel));
    }
    return type == DType::float16 ? scratch + filters_at_ : stored;
  }

  void convolve_in_place(const Windows& windows, const Patch& patch, const std::byte* packed,
                         const Epilogue& epilogue, std::byte* scratch) const {
    for (Index panel = patch.panels.begin; panel < patch.panels.end; ++panel) {
      depthwise_({.windows = &windows,
                  .image = patch.image,
                  .rows = patch.rows,
                  .columns = patch.columns,
                  .weights = filters(packed, panel, scratch),
                  .col = panel * weights_->format().nr,
                  .cols = weights_->panel_cols(panel),
                  .epilogue = &epilogue});
    }
  }

  void convolve(const Patch& patch, Range slices, const std::byte* packed, const Epilogue& epilogue,
                std::byte* scratch) const {
    const WeightFormat& format = weights_->format();
    auto* lanes = reinterpret_cast<std::uint32_t*>(scratch + lanes_at_);
    DirectRow row{};
    row.pixel_stride = pixel_stride_;
    row.line_stride = line_stride_;
    row.slice_stride = slice_stride();
    row.slices = slices.size();
    row.windows = &windows_;
    row.group_depth = words(group_depth_);
    row.lane_input = lane_input_;
    row.channels = lanes;
    row.count = patch.columns.size();
    row.epilogue = &epilogue;
    for (Index panel = patch.panels.begin; panel < patch.panels.end; ++panel) {
      row.col = panel * format.nr;
      row.cols = weights_->panel_cols(panel);
      map_lanes(row.col, row.cols, channels_under(patch.panels).begin, lanes);
      row.weights =
          static_cast<const float*>(filters(packed, panel, scratch)) +
          slices.begin * windows_.slice_taps() * row.group_depth * weights_->panel_width(panel);
      row.input = reinterpret_cast<const float*>(scratch + patch_at_);
      for (Index y = patch.rows.begin; y < patch.rows.end; ++y) {
        row.row = (patch.image * windows_.y.output + y) * windows_.x.output + patch.columns.begin;
        if (writes_planes_) {
          convolve_into_planes(row, patch.image, scratch);
        } else {
          kernel_(row);
        }
        row.input += windows_.y.stride * line_stride_;
      }
    }
  }

  void convolve_into_planes(DirectRow row, Index image, std::byte* scratch) const {
    const Index nr = weights_->format().nr;
    Destination planes = row.epilogue->out;
    planes.row_stride = output_.view.stride(-1);
    planes =
        offset(planes, row.col, row.row + planes_before(output_.view, image, windows_.z.output));
    Epilogue into_scratch = from_column(*row.epilogue, row.col);
    into_scratch.out = {scratch + results_at_, DType::float32, nr};
    row.epilogue = &into_scratch;
    row.row = row.col = 0;
    kernel_(row);
    cpu_.kernels->copy({scratch + results_at_, DType::float32, 1, nr}, planes, row.cols, row.count);
  }

  // Lanes past the last column repeat it.
  void map_lanes(Index col, Index cols, Index patch_channel, std::uint32_t* lanes) const {
    Index channel = first_channel(col) - patch_channel;
    Index left_in_group = group_outputs_ - col % group_outputs_;
    for (Index lane = 0; lane < weights_->format().nr; ++lane) {
      lanes[lane] = static_cast<std::uint32_t>(words(channel));
      if (--left_in_group == 0 && lane + 1 < cols) {
        channel += group_depth_;
        left_in_group = group_outputs_;
      }
    }
  }

  View x_;
  Output output_;
  WeightsPtr weights_;
  Windows windows_;
  bool reads_planes_;
  bool writes_planes_;
  Output::Strides strides_;
  Index group_depth_ = 0;
  Index group_outputs_ = 0;
  LaneInput lane_input_ = LaneInput::own;
  DType copied_ = DType::float32; // The type of a patch.
  bool in_place_ = false;
  void (*kernel_)(const DirectRow&) = nullptr;
  void (*depthwise_)(const DepthwiseRows&) = nullptr;
  int threads_ = 1;
  Index patch_rows_ = 0;
  Index patch_columns_ = 0;
  Index patch_panels_ = 0;
  Index pixel_stride_ = 0; // Within the copied patch, in words.
  Index line_stride_ = 0;
  Index patch_at_ = 0; // Offsets in a thread's scratch.
  Index lanes_at_ = 0;
  Index results_at_ = 0;
  Index filters_at_ = 0;
};

} // namespace

OperatorPtr make_direct_convolution(const Cpu& cpu, const Window& window, Index groups,
                                    const View& x, const WeightsPtr& weights,
                                    const Output& output) {
  return std::make_shared<DirectConvolution>(cpu, window, groups, x, weights, output);
}

} // namespace tilework
