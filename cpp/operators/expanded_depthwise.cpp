// A 1x1 convolution and the depthwise one after it, as in an inverted residual block. The tensor
// between them is the block's largest, and here it never leaves the cache: a task makes one panel
// of its channels for a band of rows in scratch, and slides the filters over that.
#include <algorithm>

#include "core/check.h"
#include "operators/operators.h"
#include "operators/panel_sweep.h"

namespace tilework {
namespace {

class ExpandedDepthwise final : public ProductOperator {
public:
  ExpandedDepthwise(const Cpu& cpu, const Expansion& expansion, const Window& window,
                    WeightsPtr filters, const Output& output)
      : ProductOperator(cpu, expansion.kernel->hooks), expansion_(expansion),
        filters_(std::move(filters)), output_(output),
        windows_(windows_between(window, expansion.x, output.view)),
        strides_(output.matrix_strides()),
        threads_(threads_for(cpu, static_cast<double>(output.view.elements) *
                                      static_cast<double>(windows_.channels + 32) / 32)),
        bands_(choose_bands()),
        band_pixels_(checked_product(
            lesser(windows_.y.span(ceil_div(windows_.y.output, bands_)), windows_.y.input),
            windows_.x.input)),
        sweep_(cpu, *expansion.kernel, 1, windows_.channels, band_pixels_) {
    const auto& [kernel, x, weights, terms] = expansion_;
    const WeightFormat& format = weights->format();
    const Index channels = output.view.extent(3);
    require(window.has_axes(2) && DepthwiseRows::serves(windows_.x) &&
                format.nr % filters_->format().nr == 0 && kernel->sum_type == DType::float32,
            "the depthwise kernel serves the window and the expansion's panels");
    require(x.type == kernel->a_type && windows_.channels % format.kr == 0,
            "both kernels read their input where it lies");
    require(&kernel->b == &format && weights->batches() == 1 &&
                weights->depth() == windows_.channels && weights->cols() == channels,
            "the weights suit the kernel and the channels");
    require(&filters_->format() == &cpu.kernels->direct_float32 && filters_->batches() == 1 &&
                filters_->depth() == windows_.taps() && filters_->cols() == channels,
            "the filters suit the depthwise kernel and the channels");
    require(terms.view.shape == Dims{channels} && is_vector_float(terms.view.type) &&
                !terms.residual,
            "the expansion's output stands for one pixel of floats");
    footprint_.reads(x);
    terms.declare(footprint_);
    output.declare(footprint_);
    weights_at_ = weights->declare(footprint_);
    filters_at_ = filters_->declare(footprint_);
    table_at_ = footprint_.scratch.add(checked_product(band_pixels_, sizeof(void*)));
    packed_at_ = footprint_.scratch.add(sweep_.packed_rows_bytes());
    sums_at_ = footprint_.scratch.add(sweep_.sums_bytes());
    band_at_ = footprint_.scratch.add(checked_product(band_pixels_, panel_bytes()));
    footprint_.starts_on(threads_, images() * bands_ * weights->panels(), [&](Index task) {
      return sweep_.start_of(*expansion_.weights, 0, task % expansion_.weights->panels());
    });
  }

  void run(const Memory& memory) const override {
    const Weights& weights = *expansion_.weights;
    const std::byte* packed = weights.prepare(memory, weights_at_);
    const std::byte* filters = filters_->prepare(memory, filters_at_);
    const Epilogue terms = expansion_.terms.epilogue(memory, {});
    const Epilogue epilogue = output_.epilogue(memory, strides_);
    const Index nr = expansion_.kernel->b.nr;
    const Index panels = weights.panels();
    run_in_parallel(threads_, images() * bands_ * panels, [&](Tasks& tasks) {
      std::byte* scratch = memory.scratch(tasks);
      Index ready = -1;
      Band band{};
      while (const auto task = tasks.claim()) {
        if (*task / panels != ready) {
          ready = *task / panels;
          band = prepare_band(memory[expansion_.x], ready, scratch);
        }
        const Index panel = *task % panels;
        Epilogue into_scratch = from_column(terms, panel * nr);
        into_scratch.out = {scratch + band_at_, terms.out.type, nr};
        if (const Index pixels = band.windows.y.input * band.windows.x.input; pixels > 0) {
          sweep_.multiply(
              band.a, {0, pixels},
              {packed + weights.panel_offset(0, panel), 0, 0, weights.panel_cols(panel)},
              memory.after(tasks, *task, {packed + weights.panel_offset(0, (panel + 1) % panels)}),
              into_scratch, scratch + sums_at_);
        }
        slide(band, {panel * nr, panel * nr + weights.panel_cols(panel)}, filters, epilogue);
      }
    });
  }

private:
  struct Band {
    RowTable a;
    Windows windows; // Over the scratch, as an image of its own.
    Index first_output;
  };

  Index images() const { return expansion_.x.extent(0); }
  Index panel_bytes() const {
    return expansion_.kernel->b.nr * size_of(expansion_.terms.view.type);
  }

  // Neighbouring bands both make the rows that they share, so there are as few as will do.
  Index choose_bands() const {
    constexpr Index kTasksPerThread = 4;
    const WindowAxis& y = windows_.y;
    const Index pixel_bytes = windows_.channels * size_of(expansion_.x.type) + panel_bytes();
    const Index fitting = cpu_.l2_bytes / 2 / pixel_bytes / greater(windows_.x.input, 1);
    const Index rows = greater(fitting / y.stride, 2 * y.span(1));
    const Index others = greater(images() * expansion_.weights->panels(), 1);
    // Each thread gets a task at any price, and several while bands stay tall.
    const Index several = ceil_div(threads_ > 1 ? threads_ * kTasksPerThread : 1, others);
    const Index for_threads =
        greater(ceil_div(threads_, others), lesser(several, y.output / (2 * y.span(1))));
    return greater(lesser(greater(ceil_div(y.output, rows), for_threads), y.output), 1);
  }

  Band prepare_band(const std::byte* x, Index number, std::byte* scratch) const {
    const WindowAxis& y = windows_.y;
    const Index image = number / bands_;
    const Range rows = share(y.output, bands_, number % bands_);
    const Index top = y.origin(rows.begin);
    const Range inputs{std::clamp<Index>(top, 0, y.input),
                       std::clamp<Index>(top + y.span(rows.size()), 0, y.input)};

    auto* table = reinterpret_cast<const void**>(scratch + table_at_);
    const Index pixels = inputs.size() * windows_.x.input;
    const Index first = windows_.pixel(image, inputs.begin, 0);
    const Index step = windows_.pixels.row_stride * size_of(windows_.pixels.type);
    for (Index p = 0; p < pixels; ++p) {
      table[p] = x + (first + p) * step;
    }

    Windows windows = windows_;
    windows.pixels = {scratch + band_at_, expansion_.terms.view.type, expansion_.kernel->b.nr};
    windows.y.input = inputs.size();
    windows.y.output = rows.size();
    windows.y.pad_before = greater(-top, 0);
    return {sweep_.prepare(table, band_pixels_, pixels, scratch + packed_at_), windows,
            (image * y.output + rows.begin) * windows_.x.output};
  }

  void slide(const Band& band, Range channels, const std::byte* filters, Epilogue epilogue) const {
    const Index nr = filters_->format().nr;
    epilogue = from_row(from_column(epilogue, channels.begin), band.first_output);
    for (Index col = 0; col < channels.size(); col += nr) {
      const Index panel = (channels.begin + col) / nr;
      cpu_.kernels->depthwise({.windows = &band.windows,
                               .image = 0,
                               .rows = {0, band.windows.y.output},
                               .columns = {0, windows_.x.output},
                               .weights = filters + filters_->panel_offset(0, panel),
                               .col = col,
                               .cols = filters_->panel_cols(panel),
                               .epilogue = &epilogue});
    }
  }

  Expansion expansion_;
  WeightsPtr filters_;
  Output output_;
  Windows windows_; // With the channels of the expansion's input.
  Output::Strides strides_;
  int threads_;
  Index bands_; // In each image.
  Index band_pixels_;
  PanelSweep sweep_;
  Index weights_at_ = 0; // Offsets in the workspace.
  Index filters_at_ = 0;
  Index table_at_ = 0; // Offsets in a thread's scratch.
  Index packed_at_ = 0;
  Index sums_at_ = 0;
  Index band_at_ = 0;
};

} // namespace

OperatorPtr make_expanded_depthwise(const Cpu& cpu, const Expansion& expansion,
                                    const Window& window, const WeightsPtr& filters,
                                    const Output& output) {
  return std::make_shared<ExpandedDepthwise>(cpu, expansion, window, filters, output);
}

} // namespace tilework
