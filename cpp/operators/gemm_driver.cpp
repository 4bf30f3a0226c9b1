#include "operators/gemm_driver.h"

#include <algorithm>
#include <cstring>

#include "core/check.h"
#include "operators/windows.h"

namespace tilework {
namespace {

// The share of an axis's taps that meet the image.
double share_inside(const WindowAxis& axis) {
  double inside = 0;
  for (Index tap = 0; tap < axis.kernel; ++tap) {
    const Index first = axis.origin(0) + tap * axis.dilation;
    const Index before = first < 0 ? ceil_div(-first, axis.stride) : 0;
    const Index end = first < axis.input ? ceil_div(axis.input - first, axis.stride) : 0;
    inside += static_cast<double>(greater(lesser(end, axis.output) - before, 0));
  }
  return inside / static_cast<double>(axis.kernel * greater(axis.output, 1));
}

double estimate_cycles(const Weights& weights, Index rows, Index batches) {
  constexpr double kBytesPerCycle = 128; // Of weights multiplied by one row.
  constexpr double kRowsOfMemoryTime = 4;
  return static_cast<double>(weights.panel_offset(1, 0)) * static_cast<double>(batches) *
         (static_cast<double>(rows) + kRowsOfMemoryTime) / kBytesPerCycle;
}

} // namespace

bool needs_gathering(const GemmKernel& kernel, const Windows& windows) {
  constexpr Index kShortestTap = 16;
  return windows.pixels.type != kernel.a_type || windows.channels % kernel.b.kr != 0 ||
         (windows.taps() > 1 && windows.channels < kShortestTap);
}

// Dilated windows may lie mostly in the padding. Skipping it costs a tile a pause at each tap.
double share_multiplied(const GemmKernel& kernel, const Windows& windows) {
  constexpr Index kShortestTap = 64;
  constexpr double kMostInside = 0.75;
  if (needs_gathering(kernel, windows) || kernel.sum_type == DType::int32 ||
      kernel.pack_a != nullptr || windows.channels < kShortestTap) {
    return 1;
  }
  const double share = share_inside(windows.z) * share_inside(windows.y) * share_inside(windows.x);
  return share < kMostInside ? share : 1;
}

GemmDriver::GemmDriver(const Cpu& cpu, const GemmKernel& kernel, const Windows& windows, Index rows,
                       Index batches, WeightsPtr weights, Footprint& footprint)
    : cpu_(cpu), kernel_(&kernel), windows_(windows), weights_(std::move(weights)), rows_(rows),
      batches_(batches), gathers_(needs_gathering(kernel, windows)),
      skips_padding_(share_multiplied(kernel, windows) < 1),
      padded_depth_(round_up(weights_->depth(), kernel.b.kr)),
      threads_(threads_for(cpu, estimate_cycles(*weights_, rows, batches))),
      row_blocks_(choose_row_blocks()), block_rows_(ceil_div(rows, row_blocks_)),
      sweep_(cpu, kernel, gathers_ ? 1 : windows.taps(),
             gathers_ ? padded_depth_ : windows.channels, block_rows_) {
  require(&weights_->format() == &kernel.b, "the weights are packed for this kernel");
  require(weights_->depth() == checked_product(windows.taps(), windows.channels),
          "the weights are as deep as a row");
  require(kernel.widening.widen == nullptr || windows.taps() == 1,
          "block-quantised weights multiply plain rows");
  require(kernel.sum_type == DType::int32 ? is_byte(windows.pixels.type)
                                          : is_vector_float(windows.pixels.type),
          "the kernel takes the type of the input");
  weights_->declare(footprint);
  const Index element = size_of(kernel.a_type);
  table_at_ = footprint.scratch.add(
      checked_product(block_rows_, gathers_ ? 1 : windows.taps(), sizeof(void*)));
  rows_at_ = footprint.scratch.add(
      gathers_ ? checked_product(block_rows_, staggered(padded_depth_, kernel.a_type), element)
               : windows.channels * element);
  // With many blocks, few are shared by threads. One tile is not worth a barrier.
  constexpr Index kBlocksPerThread = 4;
  const Index blocks = batches * row_blocks_;
  if (kernel.widening.rounds_a && threads_ > 1 && block_rows_ > kernel.mr &&
      blocks < kBlocksPerThread * threads_) {
    shared_at_ = footprint.workspace.add(checked_product(blocks, sweep_.packed_rows_bytes()));
  } else {
    packed_at_ = footprint.scratch.add(sweep_.packed_rows_bytes());
  }
  sums_at_ = footprint.scratch.add(sweep_.sums_bytes());
  // Strips of several panels wait on memory from start to end, so a head start is of no use.
  if (sweep_.strip_panels() == 1) {
    const Index panels = weights_->panels();
    footprint.starts_on(threads_, blocks * panels, [&](Index task) {
      const Index batch = task / panels / row_blocks_ % weights_->batches();
      return sweep_.start_of(*weights_, batch, task % panels);
    });
  }
}

bool GemmDriver::weights_stay() const { return weights_->panel_offset(1, 0) <= cpu_.l2_bytes / 4; }

// The first byte of A that the windows from `row` on have not been over yet.
const std::byte* GemmDriver::fresh_input(const void* a, Index row) const {
  const auto& [source, channels, y, x, z] = windows_;
  const PixelCursor at(windows_, lesser(row, rows_ - 1));
  const Index taps = at.slices.taps.size();
  const Index last_slice = taps > 0 ? at.slices.first + (taps - 1) * z.dilation : 0;
  const Index pixel =
      windows_.pixel(last_slice, std::clamp<Index>(y.origin(at.row) + y.span(1) - 1, 0, y.input),
                     std::clamp<Index>(x.origin(at.column), 0, x.input));
  return static_cast<const std::byte*>(advance(a, source.type, pixel * source.row_stride));
}

Index GemmDriver::choose_row_blocks() const {
  // Each block reads all the weights again, so blocks are tall where weights are too large to stay
  // in L2. Otherwise they are short, and A, the output and the residual stream through in order.
  // Weights that each block must widen count as large.
  constexpr Index kShortTiles = 12;
  constexpr Index kTallestTiles = 48;
  const Widening& widening = kernel_->widening;
  const Index depth = gathers_ || kernel_->pack_a != nullptr ? padded_depth_ : windows_.channels;
  const Index row_bytes =
      widening.rounds_a ? depth / widening.kr * widening.a_bytes : depth * size_of(kernel_->a_type);
  const Index fitting = cpu_.l2_bytes / 2 / greater(row_bytes, 1) / kernel_->usual_rows();
  // A tile takes a few cycles for each line of its panel. A task costs as much as several tiles of
  // a shallow product, so those get more.
  constexpr Index kTaskLines = 3000;
  constexpr Index kEpilogueLines = 24;
  const Index panel_bytes = weights_->panel_offset(1, 0) / weights_->panels();
  const Index worth_a_task = kTaskLines / (panel_bytes / kCacheLine + kEpilogueLines);
  const Index tiles = weights_stay() && widening.widen == nullptr
                          ? std::clamp(worth_a_task, kShortTiles, kTallestTiles)
                          : std::clamp(fitting, kShortTiles, kTallestTiles);
  Index blocks = ceil_div(rows_, round_up(tiles * kernel_->usual_rows(), kernel_->mr));

  // Threads finish together only if each has several tasks.
  constexpr Index kTasksPerThread = 4;
  const Index other_tasks = batches_ * weights_->panels();
  if (threads_ > 1) {
    blocks = greater(blocks, ceil_div(threads_ * kTasksPerThread, other_tasks));
  }
  return lesser(blocks, ceil_div(rows_, kernel_->mr));
}

void GemmDriver::point_at_windows(const Windows& windows, Range rows, const void* zeros,
                                  const void** table) const {
  const auto [source, channels, y, x, z] = windows;
  const auto* image = static_cast<const std::byte*>(source.data);
  const Index pixel_bytes = source.row_stride * size_of(source.type);
  const Index step = x.stride * pixel_bytes;
  // Along a row of the image, each tap's pointers are evenly spaced.
  PixelCursor at(windows, rows.begin);
  for (Index done = 0; done < rows.size();) {
    const Index count = lesser(rows.size() - done, x.output - at.column);
    const void** entry = table + done;
    for (Index kz = 0; kz < z.kernel; ++kz) {
      const Index slice = at.slices.first + (kz - at.slices.taps.begin) * z.dilation;
      const Index height = at.slices.taps.contains(kz) ? y.input : 0;
      for (Index ky = 0; ky < y.kernel; ++ky) {
        const Index row = y.origin(at.row) + ky * y.dilation;
        const Index width = row >= 0 && row < height ? x.input : 0;
        for (Index kx = 0; kx < x.kernel; ++kx, entry += block_rows_) {
          Index column = x.origin(at.column) + kx * x.dilation;
          Index place = windows.pixel(slice, row, column) * pixel_bytes;
          for (Index i = 0; i < count; ++i, column += x.stride, place += step) {
            entry[i] = column >= 0 && column < width ? image + place : zeros;
          }
        }
      }
    }
    done += count;
    at.column += count - 1;
    at.step(windows);
  }
}

// Bytes move by 128 if they change their signedness. Wider rows are centred.
int GemmDriver::zero_point_in_rows(int zero_point) const {
  const auto lowest = [](DType type) { return type == DType::int8 ? -128 : 0; };
  return is_byte(kernel_->a_type)
             ? zero_point - lowest(windows_.pixels.type) + lowest(kernel_->a_type)
             : 0;
}

RowTable GemmDriver::prepare_rows(const void* a, int zero_point, Range rows, std::byte* scratch,
                                  std::byte* packed) const {
  Windows windows = at_address(windows_, a);
  windows.pixels.quantization.zero_point = zero_point;
  const DType type = kernel_->a_type;
  auto* table = reinterpret_cast<const void**>(scratch + table_at_);
  if (gathers_) {
    const Destination gathered{scratch + rows_at_,
                               type,
                               staggered(padded_depth_, type),
                               {.zero_point = zero_point_in_rows(zero_point)}};
    cpu_.kernels->gather_windows(windows, rows, gathered);
    for (Index r = 0; r < rows.size(); ++r) {
      table[r] = offset(gathered, r, 0).data;
    }
  } else {
    std::memset(scratch + rows_at_, zero_point_in_rows(zero_point),
                windows.channels * size_of(type));
    point_at_windows(windows, rows, scratch + rows_at_, table);
  }
  return sweep_.prepare(table, block_rows_, rows.size(), packed);
}

std::byte* GemmDriver::shared_rows(const Memory& memory, Index block) const {
  return shared_at_ ? memory.workspace + *shared_at_ + block * sweep_.packed_rows_bytes() : nullptr;
}

void GemmDriver::round_shared_rows(const Memory& memory, FunctionRef<Batch(Index)> batch_at) const {
  const Index tiles = ceil_div(block_rows_, kernel_->mr);
  run_in_parallel(threads_, batches_ * row_blocks_ * tiles, [&](Tasks& tasks) {
    while (const auto task = tasks.claim()) {
      const Index block = *task / tiles;
      const Index tile = *task % tiles;
      const Range rows = share(rows_, row_blocks_, block % row_blocks_);
      if (const Index first = rows.begin + tile * kernel_->mr; first < rows.end) {
        prepare_rows(batch_at(block / row_blocks_).a, 0,
                     {first, lesser(first + kernel_->mr, rows.end)}, memory.scratch(tasks),
                     shared_rows(memory, block) + tile * sweep_.packed_tile_bytes());
      }
    }
  });
}

void GemmDriver::run(const Memory& memory, int zero_point,
                     FunctionRef<Batch(Index)> batch_at) const {
  for_each_strip(memory, zero_point, weights_->cols(), batch_at,
                 [this](const Strip& strip) { multiply(strip); });
}

void GemmDriver::multiply(const Strip& strip) const {
  sweep_.multiply(strip.a, strip.rows, strip.panels, strip.next, *strip.epilogue,
                  strip.scratch + sums_at_, skips_padding_ ? strip.scratch + rows_at_ : nullptr);
}

void GemmDriver::for_each_strip(const Memory& memory, int zero_point, Index cols,
                                FunctionRef<Batch(Index)> batch_at,
                                FunctionRef<void(const Strip&)> visit) const {
  const Weights& weights = *weights_;
  const std::byte* packed = weights.prepare(memory);
  if (shared_at_) {
    round_shared_rows(memory, batch_at);
  }
  const Index panel_count = ceil_div(cols, kernel_->b.nr);
  Index at_once = lesser(sweep_.strip_panels(), ceil_div(panel_count, threads_));
  if (kernel_->widening.widen != nullptr) { // Its strips may be few, so they are shared evenly.
    at_once = ceil_div(panel_count, round_up(ceil_div(panel_count, at_once), threads_));
  }
  const Index strips = ceil_div(panel_count, at_once);
  const Index strip_cols = at_once * kernel_->b.nr;
  run_in_parallel(threads_, batches_ * row_blocks_ * strips, [&](Tasks& tasks) {
    std::byte* scratch = memory.scratch(tasks);
    Index ready = -1;
    Batch batch{};
    Range rows{};
    RowTable a{};
    const std::byte* after_block = nullptr;
    while (const auto task = tasks.claim()) {
      const Index block = *task / strips;
      if (block != ready) {
        ready = block;
        batch = batch_at(block / row_blocks_);
        rows = share(rows_, row_blocks_, block % row_blocks_);
        batch.epilogue.column_sums = weights.column_sums(packed, batch.weights);
        batch.epilogue.zero_point = zero_point_in_rows(zero_point);
        a = shared_at_
                ? sweep_.point_at_packed(reinterpret_cast<const void**>(scratch + table_at_),
                                         block_rows_, rows.size(), shared_rows(memory, block))
                : prepare_rows(batch.a, zero_point, rows, scratch, scratch + packed_at_);
        // Weights that are in the cache already leave the kernel's prefetches to A.
        const bool is_last = rows.end == rows_;
        const std::byte* next_rows =
            weights_stay() && !is_last ? fresh_input(batch.a, rows.end) : nullptr;
        const Index next_weights =
            is_last ? (batch.weights + 1) % weights.batches() : batch.weights;
        after_block =
            next_rows != nullptr ? next_rows : packed + weights.panel_offset(next_weights, 0);
      }
      const Index strip = *task % strips;
      const auto address = [&](Index s) {
        return packed + weights.panel_offset(batch.weights, s * at_once);
      };
      const Index col = strip * strip_cols;
      const Panels panels{address(strip), weights.panel_offset(0, 1), col,
                          lesser(strip_cols, cols - col)};
      const std::byte* next = strip + 1 < strips ? address(strip + 1) : after_block;
      visit({a, rows, panels, memory.after(tasks, *task, {next}), &batch.epilogue, scratch});
    }
  });
}

} // namespace tilework
