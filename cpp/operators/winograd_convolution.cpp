// Winograd convolution. A thread transforms a block of input tiles into its scratch. Then, for one
// panel of output channels at a time, it runs a small GEMM for each position of the tile and
// transforms the products back through the epilogue. No transformed image ever leaves the cache.
//
// A small image has too few such tasks for many threads. Then each of the three stages is a job of
// its own over the shared workspace, where every position of every panel is a task.
//
// Each slice of a volume is transformed as an image, and the taps across slices are segments of K.
// A block runs through many slices, so that one transformed tile serves all the taps that read it.
//
// A block belongs to one group of channels, and the groups at one place follow each other.
//
// Tiles whose values would spoil each other's outputs are left to winograd_guard.h. Integers have
// no such tiles.
#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <utility>

#include "core/check.h"
#include "operators/operators.h"
#include "operators/panel_sweep.h"
#include "operators/winograd_guard.h"

namespace tilework {
namespace {

constexpr int kMostPositions = 64;

constexpr Index kMostSlices = 16; // Of a block.

Tiles tiles_of(const Windows& windows, const WinogradKernel& tile) {
  require(windows.z.stride == 1 && windows.z.dilation == 1, "the window moves a slice at a time");
  for (const WindowAxis& axis : {windows.y, windows.x}) {
    require(axis.kernel == tile.taps && axis.stride == 1, "the window suits the Winograd tile");
  }
  return {windows, tile.outputs};
}

// A stack is the tiles at one place in all the slices of a volume. A block has a row for each of
// its tiles, slice by slice.
struct Block {
  Range stacks;
  Range slices;
  Index group;

  Index rows() const { return stacks.size() * slices.size(); }
  bool has_shape_of(const Block& other) const {
    return stacks.size() == other.stacks.size() && slices.begin == other.slices.begin;
  }
};

class WinogradConvolution final : public ProductOperator {
public:
  WinogradConvolution(const Cpu& cpu, const GemmKernel& kernel, const WinogradKernel& tile,
                      const Window& window, const View& x, WeightsPtr weights,
                      const GemmKernel* plain_kernel, const WeightsPtr& filters,
                      const Output& output)
      : ProductOperator(cpu, kernel.hooks), kernel_(&kernel), tile_(&tile), x_(x), output_(output),
        weights_(std::move(weights)), strides_(output.matrix_strides()),
        tiles_(tiles_of(group_windows(window, x, output.view, weights_->cols()), tile)),
        groups_(output.view.extent(-1) / weights_->cols()),
        positions_(Index{tile.size()} * tile.size()), lead_(choose_lead()),
        stacks_(x.extent(0) * tiles_.per_image()), depth_(round_up(channels(), kernel.b.kr)),
        row_stride_(round_up(depth_, kCacheLine / size_of(kernel.a_type))),
        threads_(threads_for(cpu, static_cast<double>(weights_->bytes()) *
                                      static_cast<double>(stacks_ * z().output + 4) / 128)),
        slice_blocks_(ceil_div(z().output, kMostSlices)),
        block_slices_(ceil_div(z().output, slice_blocks_)), stack_blocks_(choose_stack_blocks()),
        blocks_(stack_blocks_ * slice_blocks_ * groups_),
        staged_(blocks_ * weights_->panels() < threads_),
        block_tiles_(ceil_div(stacks_, stack_blocks_) * block_slices_),
        block_inputs_(ceil_div(stacks_, stack_blocks_) *
                      lesser(z().span(block_slices_), z().input)),
        sweep_(cpu, kernel, z().kernel, depth_, block_tiles_),
        input_stride_(staggered(checked_product(block_inputs_, row_stride_), kernel.a_type)),
        product_stride_(staggered(block_tiles_ * kernel.b.nr, DType::float32)) {
    require(z().kernel == 1 || depth_ == channels(), "each slice fills whole steps of K");
    require(&weights_->format() == &kernel.b, "the weights are packed for this kernel");
    if (tile.on_integers()) {
      require(kernel.a_type == DType::int16 && kernel.b.type == DType::int16 && is_byte(x.type) &&
                  channels() >= tile.fewest_channels,
              "the tile takes enough channels of bytes, and the kernel int16");
    } else {
      require(kernel.a_type != DType::float16 && is_vector_float(kernel.a_type) &&
                  plain_kernel != nullptr && filters && filters->cols() == weights_->cols() &&
                  filters->batches() == groups_,
              "the kernel reads FP32 or BF16, and the plain filters are there too");
      guard_.emplace(cpu, *plain_kernel, tiles_, tile.size(), x.extent(0), filters, footprint_);
    }
    require(weights_->batches() == groups_ * positions_ &&
                weights_->depth() == z().kernel * channels(),
            "the weights match the tile and the channels");
    footprint_.reads(x, tile.on_integers());
    output.declare(footprint_);
    weights_at_ = weights_->declare(footprint_);
    Regions& scratch = footprint_.scratch;
    Regions& stages = staged_ ? footprint_.workspace : scratch;
    input_bytes_ = checked_product(positions_, input_stride_, size_of(kernel.a_type));
    product_bytes_ = positions_ * product_stride_ * Index{sizeof(float)};
    zeros_at_ = scratch.add(depth_ * Index{sizeof(float)});
    padding_at_ = tile.on_integers() ? scratch.add(depth_) : zeros_at_;
    inputs_at_ = stages.add(checked_product(staged_ ? blocks_ : 1, input_bytes_));
    packed_at_ = scratch.add(checked_product(positions_, sweep_.packed_rows_bytes()));
    table_at_ = scratch.add(checked_product(positions_, z().kernel, block_tiles_, sizeof(void*)));
    products_at_ =
        stages.add(checked_product(staged_ ? blocks_ * weights_->panels() : 1, product_bytes_));
    sums_at_ = scratch.add(sweep_.sums_bytes());
    footprint_.starts_on(threads_, blocks_ * weights_->panels(), [&](Index task) {
      return sweep_.start_of(*weights_, block(task / weights_->panels()).group * positions_,
                             task % weights_->panels());
    });
  }

  void run(const Memory& memory) const override {
    const std::byte* packed = weights_->prepare(memory, weights_at_);
    const Epilogue epilogue = output_.epilogue(memory, strides_);
    if (guard_) {
      guard_->find_unstable(memory, memory[x_]);
    }
    staged_ ? run_in_stages(memory, packed, epilogue) : run_in_cache(memory, packed, epilogue);
    if (guard_) {
      guard_->convolve_unstable(memory, memory[x_], epilogue);
    }
  }

private:
  const WindowAxis& z() const { return tiles_.windows.z; }
  Index channels() const { return tiles_.windows.channels; }

  void run_in_cache(const Memory& memory, const std::byte* packed, const Epilogue& epilogue) const {
    const Index panels = weights_->panels();
    run_in_parallel(threads_, blocks_ * panels, [&](Tasks& tasks) {
      std::byte* scratch = memory.scratch(tasks);
      std::byte* inputs = scratch + inputs_at_;
      std::byte* products = scratch + products_at_;
      std::array<RowTable, kMostPositions> rows{};
      Index ready = -1;
      Block listed{}; // What `rows` point at. Unless they are packed, only its shape matters.
      while (const auto task = tasks.claim()) {
        const Block tiles = block(*task / panels);
        if (guard_ && all_unstable(tiles, guard_->flags(memory, tiles.group))) {
          continue;
        }
        if (std::exchange(ready, *task / panels) != *task / panels) {
          const Block read = inputs_under(tiles);
          transform_inputs(memory, read, {0, read.rows()}, inputs, scratch);
          if (kernel_->pack_a != nullptr || !std::exchange(listed, tiles).has_shape_of(tiles)) {
            for (Index position = 0; position < positions_; ++position) {
              rows[position] = rows_at(position, tiles, inputs, scratch);
            }
          }
        }
        const Ahead next = memory.after(
            tasks, *task, following(packed, tiles.group, positions_ - 1, *task % panels));
        multiply(rows.data(), {0, positions_}, tiles, packed, *task % panels, products, next,
                 scratch);
        transform_products(memory, tiles, {0, tiles.rows()}, products, *task % panels, epilogue);
      }
    });
  }

  void run_in_stages(const Memory& memory, const std::byte* packed,
                     const Epilogue& epilogue) const {
    const Index panels = weights_->panels();
    const auto inputs = [&](Index number) {
      return memory.workspace + inputs_at_ + number * input_bytes_;
    };
    const auto products = [&](Index number, Index panel) {
      return memory.workspace + products_at_ + (number * panels + panel) * product_bytes_;
    };
    // Each block has `parts` tasks.
    const auto stage = [&](Index parts, auto work) {
      run_in_parallel(threads_, blocks_ * parts, [&](Tasks& tasks) {
        while (const auto task = tasks.claim()) {
          work(*task / parts, block(*task / parts), *task % parts, memory.scratch(tasks));
        }
      });
    };
    const auto one_of = [](const Block& tiles, Index row) {
      return Range{row, lesser(row + 1, tiles.rows())};
    };

    stage(block_inputs_, [&](Index number, const Block& tiles, Index row, std::byte* scratch) {
      const Block read = inputs_under(tiles);
      transform_inputs(memory, read, one_of(read, row), inputs(number), scratch);
    });
    stage(panels * positions_,
          [&](Index number, const Block& tiles, Index part, std::byte* scratch) {
            const Index position = part % positions_;
            const Index panel = part / positions_;
            clear_zeros(scratch);
            const RowTable rows = rows_at(position, tiles, inputs(number), scratch);
            multiply(&rows, {position, position + 1}, tiles, packed, panel, products(number, panel),
                     following(packed, tiles.group, position, panel), scratch);
          });
    stage(panels * block_tiles_, [&](Index number, const Block& tiles, Index part, std::byte*) {
      const Index panel = part / block_tiles_;
      transform_products(memory, tiles, one_of(tiles, part % block_tiles_), products(number, panel),
                         panel, epilogue);
    });
  }

  Block block(Index number) const {
    const Index place = number / groups_;
    return {share(stacks_, stack_blocks_, place / slice_blocks_),
            share(z().output, slice_blocks_, place % slice_blocks_), number % groups_};
  }

  Block inputs_under(const Block& tiles) const {
    const Index first = z().origin(tiles.slices.begin);
    return {tiles.stacks,
            {std::clamp<Index>(first, 0, z().input),
             std::clamp<Index>(first + z().span(tiles.slices.size()), 0, z().input)},
            tiles.group};
  }

  // Calls visit(first row, tiles) for each run of `rows` whose tiles are neighbours in one image.
  // Each volume has this many `slices`.
  void for_each_run(const Block& tiles, Range rows, Index slices, auto visit) const {
    const Index per_image = tiles_.per_image();
    for (Index row = rows.begin; row < rows.end;) {
      const Index stack = tiles.stacks.begin + row % tiles.stacks.size();
      const Index image =
          stack / per_image * slices + tiles.slices.begin + row / tiles.stacks.size();
      const Index first = image * per_image + stack % per_image;
      const Index count =
          std::min({rows.end - row, tiles.stacks.end - stack, per_image - stack % per_image});
      visit(row, Range{first, first + count});
      row += count;
    }
  }

  bool all_unstable(const Block& tiles, const bool* unstable) const {
    bool all = true;
    for_each_run(tiles, {0, tiles.rows()}, z().output, [&](Index, Range run) {
      all = all && std::all_of(unstable + run.begin, unstable + run.end, std::identity{});
    });
    return all;
  }

  // Each block reads all the weights again, so it has enough rows to hide that, and beyond those
  // as many as leave its transformed inputs in L2.
  Index choose_stack_blocks() const {
    constexpr Index kFewestTiles = 30;
    constexpr Index kMostTiles = 48;
    const Index mr = kernel_->mr;
    const Index tile_bytes = greater(positions_ * row_stride_ * size_of(kernel_->a_type), 1);
    const Index fitting = cpu_.l2_bytes / 2 / tile_bytes / mr * mr;
    const Index height = std::clamp(fitting, round_up(kFewestTiles, mr), round_up(kMostTiles, mr));
    const Index blocks = ceil_div(stacks_, ceil_div(height, block_slices_));
    // Threads that share a block each transform it, so they get whole blocks where that is cheap.
    const bool share_blocks =
        blocks < threads_ && groups_ * weights_->panels() >= 4 * Index{threads_};
    const Index most = ceil_div(stacks_, ceil_div(mr, block_slices_));
    return share_blocks ? blocks : lesser(round_up(blocks, threads_), most);
  }

  // They stand for a transformed tile of the padding, and for a pixel of it unless that is bytes.
  void clear_zeros(std::byte* scratch) const {
    std::memset(scratch + zeros_at_, 0, depth_ * sizeof(float));
  }

  void transform_inputs(const Memory& memory, const Block& read, Range rows, std::byte* inputs,
                        std::byte* scratch) const {
    clear_zeros(scratch);
    Tiles tiles = tiles_;
    Source& pixels = tiles.windows.pixels;
    pixels.data = advance(memory[x_], x_.type, read.group * channels());
    pixels.quantization.zero_point = output_.input_zero_point(memory);
    std::memset(scratch + padding_at_, pixels.quantization.zero_point,
                is_byte(x_.type) ? depth_ : 0);
    const Destination matrix{inputs, kernel_->a_type, row_stride_};
    for_each_run(read, rows, z().input, [&](Index row, Range run) {
      tile_->transform_input(tiles, run, scratch + padding_at_, offset(matrix, row, 0),
                             input_stride_, depth_);
    });
  }

  RowTable rows_at(Index position, const Block& tiles, const std::byte* inputs,
                   std::byte* scratch) const {
    const Block read = inputs_under(tiles);
    const Index rows = tiles.rows();
    const Index row_bytes = row_stride_ * size_of(kernel_->a_type);
    const auto* matrix =
        static_cast<const std::byte*>(advance(inputs, kernel_->a_type, position * input_stride_));
    auto* table =
        reinterpret_cast<const void**>(scratch + table_at_) + position * z().kernel * block_tiles_;
    for (Index tap = 0; tap < z().kernel; ++tap) {
      const Index shift =
          (z().origin(tiles.slices.begin) + tap - read.slices.begin) * tiles.stacks.size();
      const Range transformed{std::clamp<Index>(-shift, 0, rows),
                              std::clamp<Index>(read.rows() - shift, 0, rows)};
      const void** own = table + tap * block_tiles_;
      std::fill(own, own + transformed.begin, scratch + zeros_at_);
      for (Index row = transformed.begin; row < transformed.end; ++row) {
        own[row] = matrix + (row + shift) * row_bytes;
      }
      std::fill(own + transformed.end, own + rows, scratch + zeros_at_);
    }
    return sweep_.prepare(table, block_tiles_, rows,
                          scratch + packed_at_ + position * sweep_.packed_rows_bytes());
  }

  // How many products ahead weights are prefetched: a shallow one ends before they could arrive.
  Index choose_lead() const {
    constexpr Index kLeadBytes = 8 << 10;
    const Index bytes = greater(kernel_->b.bytes(weights_->depth(), kernel_->b.nr), 1);
    return std::clamp<Index>(kLeadBytes / bytes, 1, positions_);
  }

  Ahead following(const std::byte* packed, Index group, Index position, Index panel) const {
    position += lead_;
    if (position >= positions_) {
      position -= positions_;
      panel = (panel + 1) % weights_->panels();
      group = panel == 0 ? (group + 1) % groups_ : group;
    }
    return {packed + weights_->panel_offset(group * positions_ + position, panel)};
  }

  // `rows` has a table for each of these positions.
  void multiply(const RowTable* rows, Range positions, const Block& tiles, const std::byte* packed,
                Index panel, std::byte* products, Ahead next, std::byte* scratch) const {
    const int n = tile_->size();
    const Index width = weights_->panel_width(panel);
    Epilogue scaled;
    scaled.out = {nullptr, kernel_->sum_type, kernel_->b.nr};
    for (Index position = positions.begin; position < positions.end; ++position) {
      const Ahead ahead =
          position + 1 < positions.end ? following(packed, tiles.group, position, panel) : next;
      scaled.alpha =
          tile_->on_integers() ? 1 : tile_->scales[position / n] * tile_->scales[position % n];
      scaled.out.data = products + position * product_stride_ * sizeof(float);
      const std::byte* b =
          packed + weights_->panel_offset(tiles.group * positions_ + position, panel);
      sweep_.multiply(*rows++, {0, tiles.rows()}, {b, 0, 0, width}, ahead, scaled,
                      scratch + sums_at_);
    }
  }

  // Unstable tiles are not written, since the output may be the residual that they still need.
  void transform_products(const Memory& memory, const Block& tiles, Range rows,
                          const std::byte* products, Index panel, const Epilogue& epilogue) const {
    const bool* unstable = guard_ ? guard_->flags(memory, tiles.group) : nullptr;
    const Source matrix{products, kernel_->sum_type, kernel_->b.nr};
    for_each_run(tiles, rows, z().output, [&](Index row, Range run) {
      for (Index first = run.begin; first < run.end;) {
        const Index end =
            guard_ ? std::find(unstable + first, unstable + run.end, true) - unstable : run.end;
        tile_->transform_output(tiles_, {first, end}, offset(matrix, row + first - run.begin, 0),
                                product_stride_, epilogue,
                                tiles.group * weights_->cols() + panel * kernel_->b.nr,
                                weights_->panel_cols(panel));
        first = end + 1;
      }
    });
  }

  const GemmKernel* kernel_;
  const WinogradKernel* tile_;
  View x_;
  Output output_;
  WeightsPtr weights_;
  Output::Strides strides_;
  Tiles tiles_; // Over one group.
  Index groups_;
  Index positions_;
  Index lead_;
  Index stacks_;
  Index depth_;
  Index row_stride_;
  int threads_;
  Index slice_blocks_;
  Index block_slices_;
  Index stack_blocks_;
  Index blocks_;
  bool staged_;
  Index block_tiles_;
  Index block_inputs_; // The tiles that a block transforms.
  PanelSweep sweep_;
  Index input_stride_; // Between the matrices of two positions.
  Index product_stride_;
  std::optional<WinogradGuard> guard_;
  Index weights_at_ = 0;
  Index input_bytes_ = 0;   // Of one block.
  Index product_bytes_ = 0; // Of one block and panel.
  Index inputs_at_ = 0;     // These two are in the workspace if the stages are apart.
  Index products_at_ = 0;
  Index zeros_at_ = 0; // Offsets in a thread's scratch.
  Index padding_at_ = 0;
  Index packed_at_ = 0;
  Index table_at_ = 0;
  Index sums_at_ = 0;
};

} // namespace

OperatorPtr make_winograd_convolution(const Cpu& cpu, const GemmKernel& kernel,
                                      const WinogradKernel& tile, const Window& window,
                                      const View& x, const WeightsPtr& weights,
                                      const GemmKernel* plain_kernel, const WeightsPtr& filters,
                                      const Output& output) {
  return std::make_shared<WinogradConvolution>(cpu, kernel, tile, window, x, weights, plain_kernel,
                                               filters, output);
}

} // namespace tilework
