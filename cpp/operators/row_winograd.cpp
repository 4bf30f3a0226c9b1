// Winograd convolution along rows. A thread transforms a block of tiles into its scratch. Then, for
// a few panels at a time, it runs a GEMM for each position and transforms the products back.
//
// A filter of more than r taps is cut into segments that start m taps apart. Segment s of a tile
// then reads the very inputs of the tile s * m pixels on, so each is transformed once, and the
// segments are those of K. Each line ends with the tiles that only its last segments read.
//
// A filter down the columns sees an image as one line, in which its taps lie a row apart.
#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "core/check.h"
#include "kernels/row_winograd_contract.h"
#include "operators/signal.h"
#include "operators/winograd_guard.h"

namespace tilework {
namespace {

constexpr Index kBlockTiles = 48;
constexpr Index kMostTileColumns = 64;
constexpr int kMostPositions = 10;

Windows along_rows(Windows windows) {
  auto& [pixels, channels, y, x, z] = windows;
  const auto stands_still = [](const WindowAxis& axis) {
    return axis.kernel == 1 && axis.input == axis.output && axis.pad_before == 0;
  };
  require(y.stride == 1 && x.stride == 1 && (stands_still(y) || stands_still(x)),
          "the window moves along one axis, a pixel at a time");
  if (!stands_still(y)) {
    const auto rows = [width = x.input](Index count) { return checked_product(count, width); };
    x = {rows(y.input),    rows(y.output),     y.kernel,         1,
         rows(y.dilation), rows(y.pad_before), rows(y.pad_after)};
    y = {};
  }
  return windows;
}

class RowWinograd final : public ProductOperator {
public:
  RowWinograd(const Cpu& cpu, const GemmKernel& kernel, const RowWinogradKernel& tile,
              const Window& window, const View& x, WeightsPtr weights, const WeightsPtr& filters,
              const Output& output)
      : ProductOperator(cpu), kernel_(&kernel), tile_(&tile), x_(x), output_(output),
        weights_(std::move(weights)), strides_(output.matrix_strides()),
        windows_(along_rows(windows_between(window, x, output.view))),
        dilation_(windows_.x.dilation),
        segments_(1 + ceil_div(greater(windows_.x.kernel - tile.taps, 0), tile.outputs)),
        overhang_(checked_product(segments_ - 1, dilation_)),
        line_tiles_(ceil_div(windows_.x.output, tile.outputs * dilation_) * dilation_ + overhang_),
        tiles_(checked_product(x.extent(0), windows_.y.output, line_tiles_) - overhang_),
        group_panels_(kMostTileColumns / kernel.b.nr),
        groups_(ceil_div(weights_->panels(), group_panels_)),
        threads_(threads_for(cpu, static_cast<double>(weights_->bytes()) *
                                      static_cast<double>(tiles_ + 4) / 128)),
        blocks_(choose_blocks()), block_tiles_(ceil_div(tiles_, blocks_)),
        sweep_(cpu, kernel, segments_, windows_.channels, block_tiles_),
        row_stride_(staggered(windows_.channels, DType::float32)),
        input_stride_(
            staggered(checked_product(block_tiles_ + overhang_, row_stride_), DType::float32)),
        product_cols_(lesser(weights_->panels(), group_panels_) * kernel.b.nr),
        product_stride_(staggered(block_tiles_ * product_cols_, DType::float32)),
        guard_(cpu, kernel, Tiles{windows_, 1}, 1, x.extent(0), filters, footprint_) {
    const Index positions = tile.size();
    require(segments_ == 1 || tile.taps >= tile.outputs, "the segments cover the filter");
    require(&weights_->format() == &kernel.b && weights_->batches() == positions &&
                weights_->depth() == segments_ * windows_.channels &&
                weights_->cols() == output.view.extent(3) && filters->cols() == weights_->cols() &&
                filters->batches() == 1,
            "the weights match the kernel, the tile and the channels");
    footprint_.reads(x);
    output.declare(footprint_);
    weights_at_ = weights_->declare(footprint_);
    Regions& scratch = footprint_.scratch;
    zeros_at_ = scratch.add(windows_.channels * size_of(x.type));
    magnitudes_at_ = scratch.add(checked_product(
        (ceil_div(block_tiles_, dilation_) + 1) * tile.outputs + span(), dilation_, sizeof(float)));
    inputs_at_ = scratch.add(checked_product(positions, input_stride_, sizeof(float)));
    packed_at_ = scratch.add(checked_product(positions, sweep_.packed_rows_bytes()));
    table_at_ = scratch.add(checked_product(positions, segments_, block_tiles_, sizeof(void*)));
    products_at_ = scratch.add(positions * product_stride_ * Index{sizeof(float)});
    sums_at_ = scratch.add(sweep_.sums_bytes());
  }

  void run(const Memory& memory) const override {
    const std::byte* packed = weights_->prepare(memory, weights_at_);
    const Epilogue epilogue = output_.epilogue(memory, strides_);
    const Source pixels = at_address(windows_, memory[x_]).pixels;
    run_in_parallel(threads_, blocks_ * groups_, [&](Tasks& tasks) {
      std::byte* scratch = memory.scratch(tasks);
      std::memset(scratch + zeros_at_, 0, windows_.channels * size_of(x_.type));
      std::array<RowTable, kMostPositions> rows{};
      Flags unstable{};
      Index ready = -1;
      while (const auto task = tasks.claim()) {
        const Range tiles = share(tiles_, blocks_, *task / groups_);
        const Index group = *task % groups_;
        if (std::exchange(ready, *task / groups_) != *task / groups_) {
          find_unstable(pixels, tiles, unstable, scratch);
          transform_inputs(pixels, tiles, scratch);
          for (int position = 0; position < tile_->size(); ++position) {
            rows[position] = rows_at(position, tiles.size(), scratch);
          }
        }
        if (group == 0) {
          flag_outputs(tiles, unstable, guard_.flags(memory, 0));
        }
        for (int position = 0; position < tile_->size(); ++position) {
          multiply(rows[position], tiles.size(), packed, position, group, scratch);
        }
        transform_products(tiles, unstable, group, epilogue, scratch);
      }
    });
    guard_.convolve_unstable(memory, memory[x_], epilogue);
  }

private:
  using Flags = std::array<bool, kBlockTiles>;

  // Threads that share a block each transform it, so they get whole blocks where that is cheap.
  Index choose_blocks() const {
    require(tiles_ > 0 && weights_->cols() > 0, "an operator's output is not empty");
    const Index blocks = ceil_div(tiles_, kBlockTiles);
    const bool share_blocks = groups_ >= 2 * Index{threads_};
    return share_blocks ? blocks
                        : lesser(round_up(blocks, threads_), ceil_div(tiles_, kernel_->mr));
  }

  // The inputs that all the segments of a tile read.
  Index span() const { return (segments_ - 1) * tile_->outputs + tile_->size(); }
  Index first_output_of(Index tile) const { return first_output(tile, tile_->outputs, dilation_); }

  // Calls visit(line, its own numbers of the tiles, the row of the first in the block).
  template <class Visit> void for_each_line(Range tiles, Visit visit) const {
    for (Index line = tiles.begin / line_tiles_; line * line_tiles_ < tiles.end; ++line) {
      const Index start = line * line_tiles_;
      const Range own{greater(tiles.begin - start, 0), lesser(tiles.end - start, line_tiles_)};
      visit(line, own, start + own.begin - tiles.begin);
    }
  }

  void find_unstable(const Source& pixels, Range tiles, Flags& unstable, std::byte* scratch) const {
    const WindowAxis& x = windows_.x;
    auto* magnitudes = reinterpret_cast<std::uint32_t*>(scratch + magnitudes_at_);
    for_each_line(tiles, [&](Index line, Range own, Index row) {
      const Index start = first_output_of(own.begin);
      const auto measure = [&](Index first, Index count) {
        const Index origin = x.origin(first);
        const Range inside{greater(origin, 0), lesser(origin + count, x.input)};
        std::uint32_t* to = magnitudes + first - start;
        std::fill_n(to, count, 0);
        if (inside.size() > 0) {
          cpu_.kernels->largest_magnitudes(offset(pixels, line * x.input + inside.begin, 0),
                                           to + inside.begin - origin, inside.size(),
                                           windows_.channels);
        }
      };
      if (own.size() >= dilation_) {
        measure(start, first_output_of(own.end - 1) + (span() - 1) * dilation_ + 1 - start);
      } else { // They read short stretches with gaps between.
        for (Index tile = own.begin, count = 0; tile < own.end; tile += count) {
          count = lesser(own.end - tile, dilation_ - tile % dilation_);
          for (Index i = 0; i < span(); ++i) {
            measure(first_output_of(tile) + i * dilation_, count);
          }
        }
      }
      for (Index tile = own.begin; tile < own.end; ++tile) {
        unstable[row++] = is_unstable(magnitudes + first_output_of(tile) - start);
      }
    });
  }

  bool is_unstable(const std::uint32_t* magnitudes) const {
    const auto largest = [&](Index first, Index count) {
      std::uint32_t most = 0;
      for (Index i = first; i < first + count; ++i) {
        most = std::max(most, magnitudes[i * dilation_]);
      }
      return most;
    };
    const std::uint32_t whole = largest(0, span());
    for (Index output = 0; output < tile_->outputs; ++output) {
      // Most windows are cleared by their middle.
      if (WinogradGuard::spoils(whole, largest(output + windows_.x.kernel / 2, 1)) &&
          WinogradGuard::spoils(whole, largest(output, windows_.x.kernel))) {
        return true;
      }
    }
    return false;
  }

  void flag_outputs(Range tiles, const Flags& unstable, bool* flags) const {
    const Index width = windows_.x.output;
    for_each_line(tiles, [&](Index line, Range own, Index row) {
      for (Index tile = own.begin; tile < own.end; ++tile, ++row) {
        const Index first = first_output_of(tile);
        const Index end = lesser(first + tile_->outputs * dilation_, width);
        for (Index output = first; output < end; output += dilation_) {
          flags[line * width + output] = unstable[row];
        }
      }
    });
  }

  void transform_inputs(const Source& pixels, Range tiles, std::byte* scratch) const {
    const Destination inputs{scratch + inputs_at_, DType::float32, row_stride_};
    for_each_line({tiles.begin, tiles.end + overhang_}, [&](Index line, Range own, Index row) {
      tile_->transform_input(offset(pixels, line * windows_.x.input, 0), windows_.channels,
                             windows_.x, own, scratch + zeros_at_, offset(inputs, row, 0),
                             input_stride_);
    });
  }

  RowTable rows_at(Index position, Index count, std::byte* scratch) const {
    const auto* inputs = reinterpret_cast<float*>(scratch + inputs_at_) + position * input_stride_;
    auto* table =
        reinterpret_cast<const void**>(scratch + table_at_) + position * segments_ * block_tiles_;
    for (Index segment = 0; segment < segments_; ++segment) {
      for (Index row = 0; row < count; ++row) {
        table[segment * block_tiles_ + row] = inputs + (segment * dilation_ + row) * row_stride_;
      }
    }
    return sweep_.prepare(table, block_tiles_, count,
                          scratch + packed_at_ + position * sweep_.packed_rows_bytes());
  }

  Range columns_of(Index group) const {
    const Index width = group_panels_ * kernel_->b.nr;
    return {group * width, lesser((group + 1) * width, weights_->cols())};
  }

  void multiply(const RowTable& rows, Index count, const std::byte* packed, Index position,
                Index group, std::byte* scratch) const {
    const Weights& weights = *weights_;
    const Index next = position + 1 < tile_->size()
                           ? weights.panel_offset(position + 1, group * group_panels_)
                           : weights.panel_offset(0, (group + 1) % groups_ * group_panels_);
    Epilogue scaled;
    scaled.alpha = tile_->scales[position];
    scaled.out = {scratch + products_at_ + position * product_stride_ * sizeof(float),
                  DType::float32, product_cols_};
    const Panels panels{packed + weights.panel_offset(position, group * group_panels_),
                        weights.panel_offset(0, 1), 0,
                        round_up(columns_of(group).size(), kernel_->b.lanes)};
    sweep_.multiply(rows, {0, count}, panels, {packed + next}, scaled, scratch + sums_at_);
  }

  // Unstable tiles are not written, since the output may be the residual that they still need.
  void transform_products(Range tiles, const Flags& unstable, Index group, const Epilogue& epilogue,
                          const std::byte* scratch) const {
    const Source products{scratch + products_at_, DType::float32, product_cols_};
    const Range columns = columns_of(group);
    for_each_line(tiles, [&](Index line, Range own, Index row) {
      const Epilogue finish =
          from_column(from_row(epilogue, line * windows_.x.output), columns.begin);
      const bool* flags = &unstable[row];
      for (Index first = 0; first < own.size();) {
        const Index end = std::find(flags + first, flags + own.size(), true) - flags;
        tile_->transform_output(offset(products, row + first, 0), product_stride_, windows_.x,
                                {own.begin + first, own.begin + end}, finish, columns.size());
        first = end + 1;
      }
    });
  }

  const GemmKernel* kernel_;
  const RowWinogradKernel* tile_;
  View x_;
  Output output_;
  WeightsPtr weights_;
  Output::Strides strides_;
  Windows windows_;
  Index dilation_;
  Index segments_;
  Index overhang_; // From the tile of a first segment to that of the last.
  Index line_tiles_;
  Index tiles_;
  Index group_panels_;
  Index groups_;
  int threads_;
  Index blocks_;
  Index block_tiles_;
  PanelSweep sweep_;
  Index row_stride_;
  Index input_stride_; // Between the matrices of two positions.
  Index product_cols_;
  Index product_stride_;
  WinogradGuard guard_; // It flags single outputs.
  Index weights_at_ = 0;
  Index zeros_at_ = 0; // Offsets in a thread's scratch.
  Index magnitudes_at_ = 0;
  Index inputs_at_ = 0;
  Index packed_at_ = 0;
  Index table_at_ = 0;
  Index products_at_ = 0;
  Index sums_at_ = 0;
};

} // namespace

OperatorPtr make_row_winograd(const Cpu& cpu, const GemmKernel& kernel,
                              const RowWinogradKernel& tile, const Window& window, const View& x,
                              const WeightsPtr& weights, const WeightsPtr& filters,
                              const Output& output) {
  require(x.rank() == 4 && weights && filters, "filters slide over images");
  return std::make_shared<RowWinograd>(cpu, kernel, tile, window, x, weights, filters, output);
}

} // namespace tilework
