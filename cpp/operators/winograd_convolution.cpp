// Winograd convolution. A thread transforms a block of input tiles into its scratch. Then, for one
// panel of output channels at a time, it runs a small GEMM for each position of the tile and
// transforms the products back through the epilogue. No transformed image ever leaves the cache.
#include <algorithm>
#include <cstring>

#include "core/check.h"
#include "operators/operators.h"
#include "operators/panel_sweep.h"

namespace tilework {
namespace {

Windows tiles_of(Windows windows, const WinogradKernel& tile) {
  for (WindowAxis* axis : {&windows.y, &windows.x}) {
    require(axis->kernel == tile.taps && axis->stride == 1 && axis->dilation == 1,
            "the window suits the Winograd tile");
    axis->output = ceil_div(axis->output, tile.outputs);
    axis->kernel = tile.size();
    axis->stride = tile.outputs;
  }
  return windows;
}

class WinogradConvolution final : public CpuOperator {
public:
  WinogradConvolution(const Cpu& cpu, const GemmKernel& kernel, const WinogradKernel& tile,
                      const Window& window, const View& x, WeightsPtr weights, const Output& output)
      : CpuOperator(cpu), kernel_(&kernel), tile_(&tile), x_(x), output_(output),
        weights_(std::move(weights)), strides_(output.matrix_strides()),
        tiles_(tiles_of(windows_between(window, x, output.view), tile)),
        tile_count_(x.extent(0) * tiles_.y.output * tiles_.x.output),
        depth_(round_up(tiles_.channels, kernel.b.kr)),
        row_stride_(round_up(depth_, kCacheLine / size_of(kernel.a_type))),
        threads_(threads_for(cpu, static_cast<double>(weights_->bytes()) *
                                      static_cast<double>(tile_count_ + 4) / 128)),
        blocks_(choose_blocks()), block_tiles_(ceil_div(tile_count_, blocks_)),
        sweep_(cpu, kernel, 1, depth_, block_tiles_),
        input_stride_(staggered(checked_product(block_tiles_, row_stride_), kernel.a_type)),
        product_stride_(staggered(block_tiles_* kernel.b.nr, DType::float32)) {
    const Index positions = tiles_.taps();
    require(&weights_->packing() == & kernel.b&& kernel.a_type != DType::float16 &&
                is_vector_float(kernel.a_type),
            "the weights are packed for this kernel, and it reads FP32 or BF16");
    require(weights_->batches() == positions && weights_->depth() == tiles_.channels &&
                weights_->cols() == output.view.extent(3),
            "the weights match the tile and the channels");
    footprint_.reads(x);
    output.declare(footprint_);
    weights_->declare(footprint_);
    Regions& scratch = footprint_.scratch;
    zeros_at_ = scratch.add(tiles_.channels * size_of(x.type));
    inputs_at_ = scratch.add(checked_product(positions, input_stride_, size_of(kernel.a_type)));
    packed_at_ = scratch.add(checked_product(positions, sweep_.packed_rows_bytes()));
    table_at_ = scratch.add(positions * block_tiles_ * Index{sizeof(void*)});
    products_at_ = scratch.add(positions * product_stride_ * Index{sizeof(float)});
    sums_at_ = scratch.add(sweep_.sums_bytes());
  }

  void run(const Memory& memory) const override {
    const std::byte* packed = weights_->prepare(memory);
    const Epilogue epilogue = output_.epilogue(memory, strides_);
    const Index panels = weights_->panels();
    run_in_parallel(threads_, blocks_ * panels, [&](Tasks& tasks) {
      std::byte* scratch = memory.scratch(tasks);
      Index ready = -1;
      RowTable rows{};
      while (const auto task = tasks.claim()) {
        const Index panel = *task % panels;
        const Range tiles = share(tile_count_, blocks_, *task / panels);
        if (ready != *task / panels) {
          ready = *task / panels;
          rows = transform_tiles(memory[x_], tiles, scratch);
        }
        multiply(rows, tiles.size(), packed, panel, scratch);
        tile_->transform_output(tiles_, tiles,
                                {scratch + products_at_, DType::float32, kernel_->b.nr},
                                product_stride_, output_.view.extent(1), output_.view.extent(2),
                                epilogue, panel * kernel_->b.nr, weights_->panel_cols(panel));
      }
    });
  }

private:
  // Each block reads all the weights again, so it has enough rows to hide that, and beyond those
  // as many as leave its transformed inputs in L2.
  Index choose_blocks() const {
    require(tile_count_ > 0 && weights_->cols() > 0, "an operator's output is not empty");
    constexpr Index kFewestTiles = 30;
    constexpr Index kMostTiles = 48;
    const Index mr = kernel_->mr;
    const Index tile_bytes = greater(tiles_.taps() * row_stride_ * size_of(kernel_->a_type), 1);
    const Index fitting = cpu_.l2_bytes / 2 / tile_bytes / mr * mr;
    const Index height = std::clamp(fitting, round_up(kFewestTiles, mr), round_up(kMostTiles, mr));
    const Index blocks = ceil_div(tile_count_, height);
    // Threads that share a block each transform it, so they get whole blocks where that is cheap.
    const bool share_blocks = blocks < threads_ && weights_->panels() >= 4 * Index{threads_};
    return share_blocks ? blocks : lesser(round_up(blocks, threads_), ceil_div(tile_count_, mr));
  }

  // Gives the rows of position 0. Each further position's follow in the same table.
  RowTable transform_tiles(const void* x, Range tiles, std::byte* scratch) const {
    const Destination inputs{scratch + inputs_at_, kernel_->a_type, row_stride_};
    std::memset(scratch + zeros_at_, 0, tiles_.channels * size_of(x_.type));
    tile_->transform_input(at_address(tiles_, x), tiles, scratch + zeros_at_, inputs, input_stride_,
                           depth_);
    RowTable rows{};
    for (Index position = tiles_.taps() - 1; position >= 0; --position) {
      auto* table = reinterpret_cast<const void**>(scratch + table_at_) + position * block_tiles_;
      for (Index row = 0; row < tiles.size(); ++row) {
        table[row] = offset(inputs, row, position * input_stride_).data;
      }
      rows = sweep_.prepare(table, block_tiles_, tiles.size(),
                            scratch + packed_at_ + position * sweep_.packed_rows_bytes());
    }
    return rows;
  }

  void multiply(RowTable rows, Index count, const std::byte* packed, Index panel,
                std::byte* scratch) const {
    const Weights& weights = *weights_;
    const Index n = tile_->size();
    const Index width = weights.panel_width(panel);
    const Index next_panel = panel + 1 < weights.panels() ? panel + 1 : 0;
    Epilogue scaled;
    scaled.out = {scratch + products_at_, DType::float32, kernel_->b.nr};
    for (Index i = 0, position = 0; i < n; ++i) {
      for (Index j = 0; j < n; ++j, ++position, rows.rows += block_tiles_) {
        const Index next = position + 1 < n * n ? weights.panel_offset(position + 1, panel)
                                                : weights.panel_offset(0, next_panel);
        scaled.alpha = tile_->scales[i] * tile_->scales[j];
        sweep_.multiply(rows, {0, count},
                        {packed + weights.panel_offset(position, panel), 0, 0, width},
                        packed + next, scaled, scratch + sums_at_);
        scaled.out = offset(scaled.out, 0, product_stride_);
      }
    }
  }

  const GemmKernel* kernel_;
  const WinogradKernel* tile_;
  View x_;
  Output output_;
  WeightsPtr weights_;
  Output::Strides strides_;
  Windows tiles_;
  Index tile_count_;
  Index depth_;
  Index row_stride_;
  int threads_;
  Index blocks_;
  Index block_tiles_;
  PanelSweep sweep_;
  Index input_stride_; // Between the matrices of two positions.
  Index product_stride_;
  Index zeros_at_ = 0; // Offsets in a thread's scratch.
  Index inputs_at_ = 0;
  Index packed_at_ = 0;
  Index table_at_ = 0;
  Index products_at_ = 0;
  Index sums_at_ = 0;
};

} // namespace

OperatorPtr make_winograd_convolution(const Cpu& cpu, const GemmKernel& kernel,
                                      const WinogradKernel& tile, const Window& window,
                                      const View& x, const WeightsPtr& weights,
                                      const Output& output) {
  return std::make_shared<WinogradConvolution>(cpu, kernel, tile, window, x, weights, output);
}

} // namespace tilework
