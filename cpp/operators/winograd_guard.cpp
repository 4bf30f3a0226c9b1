#include "operators/winograd_guard.h"

#include <algorithm>

#include "core/check.h"
#include "operators/windows.h"

namespace tilework {
namespace {

constexpr Index kBlockRows = 48;

Range inputs_under(const WindowAxis& axis, Index position) {
  const Range taps = axis.taps_within(position, 0, axis.input);
  return {axis.origin(position) + taps.begin, axis.origin(position) + taps.end};
}

Range outputs_of(const WindowAxis& tiles, const WindowAxis& windows, Index tile) {
  return {tile * tiles.stride, lesser((tile + 1) * tiles.stride, windows.output)};
}

struct Extremes {
  std::uint32_t least = UINT32_MAX;
  std::uint32_t most = 0;
};

// Of the magnitudes under one window, or one tile, of an image of the output.
Extremes extremes(const std::uint32_t* magnitudes, const Windows& windows, Index image, Index row,
                  Index column) {
  const Range rows = inputs_under(windows.y, row);
  const Range columns = inputs_under(windows.x, column);
  Extremes found;
  for (Index y = rows.begin; y < rows.end; ++y) {
    for (Index x = columns.begin; x < columns.end; ++x) {
      const std::uint32_t magnitude = magnitudes[windows.pixel(image, y, x)];
      found = {std::min(found.least, magnitude), std::max(found.most, magnitude)};
    }
  }
  return found;
}

bool every_window_meets_the_image(const Windows& windows) {
  return std::ranges::all_of(std::array{windows.y, windows.x}, [](const WindowAxis& axis) {
    return greater(axis.pad_before, axis.pad_after) < axis.kernel;
  });
}

bool spans_slices(const Windows& windows) {
  return windows.z.kernel > 1 || windows.z.output != windows.z.input;
}

// Runs work(range) over [0, count) in parallel, where one element takes about `cycles`.
void in_ranges(const Cpu& cpu, Index count, Index cycles, FunctionRef<void(Range)> work) {
  constexpr Index kTaskCycles = 4000;
  const Index parts = ceil_div(count, ceil_div(kTaskCycles, cycles));
  run_in_parallel(cpu.threads, parts, [&](Tasks& tasks) {
    while (const auto task = tasks.claim()) {
      work(share(count, parts, *task));
    }
  });
}

} // namespace

WinogradGuard::WinogradGuard(const Cpu& cpu, const GemmKernel& kernel, const Windows& windows,
                             const Windows& tiles, Index volumes, WeightsPtr filters,
                             Footprint& footprint)
    : cpu_(cpu), kernel_(&kernel), windows_(windows), tiles_(tiles), volumes_(volumes),
      images_(volumes * windows.z.output), filters_(std::move(filters)),
      sweep_(cpu, kernel, 1, filters_->depth(), kBlockRows),
      row_stride_(staggered(filters_->depth(), DType::float32)),
      filters_at_(filters_->declare(footprint)),
      magnitudes_at_(footprint.workspace.add(
          checked_product(images_, windows.y.input, windows.x.input, sizeof(std::uint32_t)))),
      by_slice_at_(spans_slices(windows) ? footprint.workspace.add(checked_product(
                                               volumes * windows.z.input, windows.y.input,
                                               windows.x.input, sizeof(std::uint32_t)))
                                         : magnitudes_at_),
      flags_at_(footprint.workspace.add(images_ * tiles.y.output * tiles.x.output)),
      list_at_(footprint.workspace.add(
          checked_product(images_, tiles.y.output, tiles.x.output, sizeof(Index)))),
      rows_at_(footprint.scratch.add(checked_product(kBlockRows, row_stride_, sizeof(float)))),
      table_at_(footprint.scratch.add(kBlockRows * sizeof(void*))),
      packed_at_(footprint.scratch.add(sweep_.packed_rows_bytes())),
      sums_at_(footprint.scratch.add(sweep_.sums_bytes())),
      results_at_(footprint.scratch.add(kBlockRows * kernel.b.nr * Index{sizeof(float)})) {
  require(&filters_->format() == &kernel.b && kernel.a_type == DType::float32 && kernel.b.kr == 1,
          "the plain filters are packed for an FP32 kernel");
  require(filters_->batches() == 1 && filters_->depth() == windows.taps() * windows.channels,
          "the plain filters are as deep as a window");
}

const bool* WinogradGuard::find_unstable(const Memory& memory, const void* x) const {
  auto* magnitudes = reinterpret_cast<std::uint32_t*>(memory.workspace + magnitudes_at_);
  auto* flags = reinterpret_cast<bool*>(memory.workspace + flags_at_);
  const Source pixels = at_address(windows_, x).pixels;
  const Index depth = windows_.channels;
  auto* by_slice = reinterpret_cast<std::uint32_t*>(memory.workspace + by_slice_at_);
  in_ranges(cpu_, windows_.pixel(volumes_ * windows_.z.input, 0, 0), 4 + depth / 4,
            [&](Range which) {
              cpu_.kernels->largest_magnitudes(offset(pixels, which.begin, 0),
                                               by_slice + which.begin, which.size(), depth);
            });
  if (spans_slices(windows_)) {
    merge_slices(by_slice, magnitudes);
  }
  in_ranges(cpu_, images_ * tiles_.y.output * tiles_.x.output, 3 * tiles_.slice_taps(),
            [&](Range which) {
              PixelCursor at(tiles_, which.begin);
              for (Index tile = which.begin; tile < which.end; ++tile, at.step(tiles_)) {
                flags[tile] = is_unstable(magnitudes, at);
              }
            });
  return flags;
}

// The slices under an image of the output are summed just as channels are.
void WinogradGuard::merge_slices(const std::uint32_t* by_slice, std::uint32_t* magnitudes) const {
  const Index area = windows_.pixel(1, 0, 0);
  in_ranges(cpu_, images_, 1 + area * windows_.z.kernel, [&](Range images) {
    for (Index image = images.begin; image < images.end; ++image) {
      std::uint32_t* merged = magnitudes + image * area;
      std::fill_n(merged, area, 0);
      const Slices slices = windows_.under(image);
      for (Index i = 0; i < slices.taps.size(); ++i) {
        std::transform(merged, merged + area, by_slice + (slices.first + i) * area, merged,
                       std::ranges::max);
      }
    }
  });
}

bool WinogradGuard::is_unstable(const std::uint32_t* magnitudes, const PixelCursor& tile) const {
  const Extremes whole = extremes(magnitudes, tiles_, tile.image, tile.row, tile.column);
  if (!spoils(whole.most, whole.least) && every_window_meets_the_image(windows_)) [[likely]] {
    return false;
  }
  const Range rows = outputs_of(tiles_.y, windows_.y, tile.row);
  const Range columns = outputs_of(tiles_.x, windows_.x, tile.column);
  for (Index y = rows.begin; y < rows.end; ++y) {
    for (Index x = columns.begin; x < columns.end; ++x) {
      if (spoils(whole.most, extremes(magnitudes, windows_, tile.image, y, x).most)) {
        return true;
      }
    }
  }
  return false;
}

// A task is a block of flagged tiles times a panel, as in the GEMM driver.
void WinogradGuard::convolve_unstable(const Memory& memory, const void* x,
                                      const Epilogue& epilogue) const {
  const auto* flags = reinterpret_cast<const bool*>(memory.workspace + flags_at_);
  auto* list = reinterpret_cast<Index*>(memory.workspace + list_at_);
  Index count = 0;
  for (Index tile = 0; tile < images_ * tiles_.y.output * tiles_.x.output; ++tile) {
    if (flags[tile]) {
      list[count++] = tile;
    }
  }
  if (count == 0) [[likely]] {
    return;
  }
  const Weights& filters = *filters_;
  const std::byte* packed = filters.prepare(memory, filters_at_);
  const Index blocks = ceil_div(count, kBlockRows / (tiles_.y.stride * tiles_.x.stride));
  const Index nr = kernel_->b.nr;
  run_in_parallel(cpu_.threads, blocks * filters.panels(), [&](Tasks& tasks) {
    std::byte* scratch = memory.scratch(tasks);
    const Source results{scratch + results_at_, DType::float32, nr};
    Epilogue bare;
    bare.out = {scratch + results_at_, DType::float32, nr};
    Index ready = -1;
    Index rows = 0;
    RowTable a{};
    while (const auto task = tasks.claim()) {
      const Index block = *task / filters.panels();
      const Index panel = *task % filters.panels();
      const Range own = share(count, blocks, block);
      const std::span<const Index> tiles(list + own.begin, list + own.end);
      if (std::exchange(ready, block) != block) {
        a = gather(x, tiles, scratch, rows);
      }
      const Index cols = filters.panel_cols(panel);
      sweep_.multiply(a, {0, rows}, {packed + filters.panel_offset(0, panel), 0, 0, cols},
                      {packed + filters.panel_offset(0, (panel + 1) % filters.panels())}, bare,
                      scratch + sums_at_);
      for_each_line(tiles, [&](Index row, Range pixels) {
        cpu_.kernels->unary(offset(results, row, 0),
                            from_column(from_row(epilogue, pixels.begin), panel * nr),
                            pixels.size(), cols);
      });
    }
  });
}

void WinogradGuard::for_each_line(std::span<const Index> tiles,
                                  FunctionRef<void(Index, Range)> visit) const {
  Index row = 0;
  for (const Index tile : tiles) {
    const PixelCursor at(tiles_, tile);
    const Range lines = outputs_of(tiles_.y, windows_.y, at.row);
    const Range columns = outputs_of(tiles_.x, windows_.x, at.column);
    for (Index y = lines.begin; y < lines.end; ++y, row += columns.size()) {
      const Index first = (at.image * windows_.y.output + y) * windows_.x.output;
      visit(row, {first + columns.begin, first + columns.end});
    }
  }
}

RowTable WinogradGuard::gather(const void* x, std::span<const Index> tiles, std::byte* scratch,
                               Index& rows) const {
  const Destination block{scratch + rows_at_, DType::float32, row_stride_};
  for_each_line(tiles, [&](Index row, Range pixels) {
    cpu_.kernels->gather_windows(at_address(windows_, x), pixels, offset(block, row, 0));
    rows = row + pixels.size();
  });
  auto* table = reinterpret_cast<const void**>(scratch + table_at_);
  for (Index row = 0; row < rows; ++row) {
    table[row] = offset(block, row, 0).data;
  }
  return sweep_.prepare(table, kBlockRows, rows, scratch + packed_at_);
}

} // namespace tilework
