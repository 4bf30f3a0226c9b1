#include "operators/winograd_guard.h"

#include <algorithm>

#include "core/check.h"
#include "operators/windows.h"

namespace tilework {
namespace {

constexpr Index kBlockRows = 48;

Windows with_kernel(Windows windows, Index side) {
  windows.y.kernel = windows.x.kernel = side;
  return windows;
}

struct Extremes {
  std::uint32_t least = UINT32_MAX;
  std::uint32_t most = 0;
};

// Of the magnitudes under one window, or one tile, of an image of the output.
Extremes extremes(const std::uint32_t* magnitudes, const Windows& windows, Index image, Index row,
                  Index column) {
  const auto& [pixels, channels, y, x, z] = windows;
  const Range ys = y.taps_within(row, 0, y.input);
  const Range xs = x.taps_within(column, 0, x.input);
  Extremes found;
  for (Index ky = ys.begin; ky < ys.end; ++ky) {
    const Index line = windows.pixel(image, y.origin(row) + ky * y.dilation, x.origin(column));
    for (Index kx = xs.begin; kx < xs.end; ++kx) {
      const std::uint32_t magnitude = magnitudes[line + kx * x.dilation];
      found = {std::min(found.least, magnitude), std::max(found.most, magnitude)};
    }
  }
  return found;
}

// Dilated taps could still straddle a narrow image, but then so do all those of their tile.
bool every_window_meets_the_image(const Windows& windows) {
  return std::ranges::all_of(std::array{windows.y, windows.x}, [](const WindowAxis& axis) {
    return greater(axis.pad_before, axis.pad_after) < axis.span(1);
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

WinogradGuard::WinogradGuard(const Cpu& cpu, const GemmKernel& kernel, const Tiles& tiles,
                             Index inputs, Index volumes, WeightsPtr filters, Footprint& footprint)
    : cpu_(cpu), kernel_(&kernel), tiles_(tiles), mixed_(with_kernel(tiles.windows, inputs)),
      groups_(filters->batches()), volumes_(volumes),
      group_tiles_(checked_product(volumes, mixed_.z.output, tiles.per_image())),
      filters_(std::move(filters)), sweep_(cpu, kernel, 1, filters_->depth(), kBlockRows),
      row_stride_(staggered(filters_->depth(), DType::float32)),
      filters_at_(filters_->declare(footprint)),
      magnitudes_at_(footprint.workspace.add(magnitude_bytes(mixed_.z.output))),
      by_slice_at_(spans_slices(mixed_) ? footprint.workspace.add(magnitude_bytes(mixed_.z.input))
                                        : magnitudes_at_),
      flags_at_(footprint.workspace.add(checked_product(groups_, group_tiles_))),
      list_at_(footprint.workspace.add(checked_product(group_tiles_, sizeof(Index)))),
      rows_at_(footprint.scratch.add(checked_product(kBlockRows, row_stride_, sizeof(float)))),
      table_at_(footprint.scratch.add(kBlockRows * sizeof(void*))),
      packed_at_(footprint.scratch.add(sweep_.packed_rows_bytes())),
      sums_at_(footprint.scratch.add(sweep_.sums_bytes())),
      results_at_(footprint.scratch.add(kBlockRows * kernel.b.nr * Index{sizeof(float)})) {
  require(&filters_->format() == &kernel.b && kernel.a_type == DType::float32 && kernel.b.kr == 1,
          "the plain filters are packed for an FP32 kernel");
  require(filters_->depth() == tiles.windows.taps() * tiles.windows.channels,
          "the plain filters are as deep as a window");
}

// Each group has a magnitude for every pixel, as if it were a batch of its own.
Index WinogradGuard::magnitude_bytes(Index slices) const {
  return checked_product(groups_, volumes_, slices, mixed_.pixel(1, 0, 0), sizeof(std::uint32_t));
}

void WinogradGuard::find_unstable(const Memory& memory, const void* x) const {
  auto* magnitudes = reinterpret_cast<std::uint32_t*>(memory.workspace + magnitudes_at_);
  auto* by_slice = reinterpret_cast<std::uint32_t*>(memory.workspace + by_slice_at_);
  const Source pixels = at_address(mixed_, x).pixels;
  const Index depth = mixed_.channels;
  const Index count = mixed_.pixel(volumes_ * mixed_.z.input, 0, 0);
  in_ranges(cpu_, count, groups_ * (4 + depth / 4), [&](Range which) {
    for (Index group = 0; group < groups_; ++group) {
      cpu_.kernels->largest_magnitudes(offset(pixels, which.begin, group * depth),
                                       by_slice + group * count + which.begin, which.size(), depth);
    }
  });
  if (spans_slices(mixed_)) {
    merge_slices(by_slice, magnitudes);
  }
  bool* unstable = flags(memory, 0);
  in_ranges(cpu_, groups_ * group_tiles_, 3 * mixed_.slice_taps(), [&](Range which) {
    TileCursor at(tiles_, which.begin);
    for (Index tile = which.begin; tile < which.end; ++tile, at.step(tiles_)) {
      unstable[tile] = is_unstable(magnitudes, at);
    }
  });
}

// The slices under an image of the output are summed just as channels are.
void WinogradGuard::merge_slices(const std::uint32_t* by_slice, std::uint32_t* magnitudes) const {
  const Index area = mixed_.pixel(1, 0, 0);
  in_ranges(cpu_, groups_ * volumes_ * mixed_.z.output, 1 + area * mixed_.z.kernel,
            [&](Range images) {
              for (Index image = images.begin; image < images.end; ++image) {
                std::uint32_t* merged = magnitudes + image * area;
                std::fill_n(merged, area, 0);
                const Slices slices = mixed_.under(image);
                for (Index i = 0; i < slices.taps.size(); ++i) {
                  std::transform(merged, merged + area, by_slice + (slices.first + i) * area,
                                 merged, std::ranges::max);
                }
              }
            });
}

bool WinogradGuard::is_unstable(const std::uint32_t* magnitudes, const TileCursor& tile) const {
  const Windows& windows = tiles_.windows;
  const Extremes whole = extremes(magnitudes, mixed_, tile.image, tile.row, tile.column);
  if (!spoils(whole.most, whole.least) && every_window_meets_the_image(windows)) [[likely]] {
    return false;
  }
  for (Index y = 0; y < outputs_from(tile.row, tiles_.side, windows.y); ++y) {
    for (Index x = 0; x < outputs_from(tile.column, tiles_.side, windows.x); ++x) {
      const Extremes own =
          extremes(magnitudes, windows, tile.image, tile.row + y * windows.y.dilation,
                   tile.column + x * windows.x.dilation);
      if (spoils(whole.most, own.most)) {
        return true;
      }
    }
  }
  return false;
}

void WinogradGuard::convolve_unstable(const Memory& memory, const void* x,
                                      const Epilogue& epilogue) const {
  auto* list = reinterpret_cast<Index*>(memory.workspace + list_at_);
  const std::byte* packed = nullptr;
  for (Index group = 0; group < groups_; ++group) {
    const bool* unstable = flags(memory, group);
    Index* end = list;
    for (Index tile = 0; tile < group_tiles_; ++tile) {
      if (unstable[tile]) {
        *end++ = tile;
      }
    }
    if (end != list) [[unlikely]] {
      packed = packed != nullptr ? packed : filters_->prepare(memory, filters_at_);
      convolve_listed(memory, {list, end}, advance(x, mixed_.pixels.type, group * mixed_.channels),
                      packed + filters_->panel_offset(group, 0),
                      from_column(epilogue, group * filters_->cols()));
    }
  }
}

// A task is a block of the tiles times a panel, as in the GEMM driver.
void WinogradGuard::convolve_listed(const Memory& memory, std::span<const Index> listed,
                                    const void* x, const std::byte* packed,
                                    const Epilogue& epilogue) const {
  const Weights& filters = *filters_;
  const Index blocks = ceil_div(std::ssize(listed), kBlockRows / (tiles_.side * tiles_.side));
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
      const Range own = share(std::ssize(listed), blocks, block);
      const auto tiles = listed.subspan(own.begin, own.size());
      if (std::exchange(ready, block) != block) {
        a = gather(x, tiles, scratch, rows);
      }
      const Index cols = filters.panel_cols(panel);
      sweep_.multiply(a, {0, rows}, {packed + filters.panel_offset(0, panel), 0, 0, cols},
                      {packed + filters.panel_offset(0, (panel + 1) % filters.panels())}, bare,
                      scratch + sums_at_);
      for_each_run(tiles, [&](Index row, Range pixels) {
        cpu_.kernels->unary(offset(results, row, 0),
                            from_column(from_row(epilogue, pixels.begin), panel * nr),
                            pixels.size(), cols);
      });
    }
  });
}

void WinogradGuard::for_each_run(std::span<const Index> tiles,
                                 FunctionRef<void(Index, Range)> visit) const {
  const Windows& windows = tiles_.windows;
  Index row = 0;
  for (const Index tile : tiles) {
    const TileCursor at(tiles_, tile);
    const Index width = outputs_from(at.column, tiles_.side, windows.x);
    const Index run = windows.x.dilation == 1 ? width : 1;
    for (Index y = 0; y < outputs_from(at.row, tiles_.side, windows.y); ++y) {
      for (Index x = 0; x < width; x += run, row += run) {
        const Index first = at.pixel(tiles_, y) + x * windows.x.dilation;
        visit(row, {first, first + run});
      }
    }
  }
}

RowTable WinogradGuard::gather(const void* x, std::span<const Index> tiles, std::byte* scratch,
                               Index& rows) const {
  const Destination block{scratch + rows_at_, DType::float32, row_stride_};
  for_each_run(tiles, [&](Index row, Range pixels) {
    cpu_.kernels->gather_windows(at_address(tiles_.windows, x), pixels, offset(block, row, 0));
    rows = row + pixels.size();
  });
  auto* table = reinterpret_cast<const void**>(scratch + table_at_);
  for (Index row = 0; row < rows; ++row) {
    table[row] = offset(block, row, 0).data;
  }
  return sweep_.prepare(table, kBlockRows, rows, scratch + packed_at_);
}

} // namespace tilework
