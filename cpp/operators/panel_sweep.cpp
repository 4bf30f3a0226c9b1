#include "operators/panel_sweep.h"

#include "core/check.h"

namespace tilework {

PanelSweep::PanelSweep(const Cpu& cpu, const GemmKernel& kernel, Index segments, Index depth,
                       Index rows)
    : kernel_(&kernel), segments_(segments), depth_(depth), rows_(rows) {
  // A few rows cannot hide the weights' trip from memory, nor even from L2. A long panel is then
  // cut to fit L1, so that each weight comes in once and the stream never pauses for long.
  constexpr Index kFewTiles = 3;
  constexpr Index kL1Block = 8 << 10;
  const Index row_bytes = kernel.b.bytes(kernel.b.kr, kernel.b.nr) / kernel.b.kr;
  const bool few_rows = rows > kernel.mr && rows <= kFewTiles * kernel.mr;
  const bool long_panel = checked_product(segments, depth, row_bytes) > 4 * kL1Block;
  const Index block_bytes = few_rows && long_panel ? kL1Block : cpu.l2_bytes / 4;
  block_depth_ = round_up(block_bytes / row_bytes, kernel.b.kr);
}

Index PanelSweep::sums_bytes() const {
  return round_up(rows_, kernel_->mr) * kernel_->b.nr * size_of(kernel_->sum_type);
}

Index PanelSweep::packed_rows_bytes() const {
  return kernel_->pack_a == nullptr ? 0
                                    : checked_product(round_up(rows_, kernel_->mr), segments_,
                                                      depth_, size_of(kernel_->a_type));
}

RowTable PanelSweep::prepare(const void** table, Index stride, Index rows,
                             std::byte* packed) const {
  if (kernel_->pack_a == nullptr) {
    return {table, stride, segments_, depth_};
  }
  for (Index row = 0; row < rows; row += kernel_->mr) {
    void* tile = advance(packed, kernel_->a_type, row * segments_ * depth_);
    kernel_->pack_a({table + row, stride, segments_, depth_}, lesser(kernel_->mr, rows - row),
                    tile);
    table[row] = tile;
  }
  return {table, stride, 1, segments_ * depth_};
}

void PanelSweep::multiply(const RowTable& a, Range rows, const Panels& panels,
                          const std::byte* next, const Epilogue& epilogue, std::byte* sums) const {
  const Index nr = kernel_->b.nr;
  if (panels.cols > nr && panels.cols == nr * tilework::strip_panels(kernel_->mr, rows.size())) {
    GemmTile strip{};
    strip.a = a;
    strip.b = panels.data;
    strip.panel_stride = panels.stride_bytes;
    strip.rows = rows.size();
    strip.cols = panels.cols;
    strip.epilogue = &epilogue;
    strip.row = rows.begin;
    strip.col = panels.col;
    kernel_->multiply(strip);
    return;
  }
  const std::byte* data = panels.data;
  for (Index col = 0; col < panels.cols; col += nr, data += panels.stride_bytes) {
    multiply_panel(a, rows, {data, 0, panels.col + col, lesser(nr, panels.cols - col)},
                   col + nr < panels.cols ? data + panels.stride_bytes : next, epilogue, sums);
  }
}

void PanelSweep::multiply_panel(const RowTable& a, Range rows, const Panels& panel,
                                const std::byte* next, const Epilogue& epilogue,
                                std::byte* sums) const {
  const GemmKernel& kernel = *kernel_;
  const Index kr = kernel.b.kr;
  const Index step_bytes = kernel.b.bytes(kr, panel.cols);
  const Index tile_sums = Index{kernel.mr} * kernel.b.nr * size_of(kernel.sum_type);

  // Tiles differ by at most a row, since a very short one could not keep the multipliers busy.
  // Packed tiles keep the height that they were packed with.
  const Index tiles = ceil_div(rows.size(), kernel.mr);
  const Index short_tile = kernel.pack_a != nullptr ? kernel.mr : rows.size() / tiles;
  const Index tall_tiles = rows.size() - short_tile * tiles;

  // A block is several whole segments, or one of the equal parts of a segment.
  const Index parts = greater(ceil_div(a.depth, block_depth_), 1);
  const Index part_depth = round_up(ceil_div(a.depth, parts), kr);
  const Index block_segments = greater(block_depth_ / greater(a.depth, 1), 1);

  GemmTile tile{};
  tile.b = panel.data;
  tile.cols = panel.cols;
  tile.col = panel.col;
  tile.epilogue = &epilogue;
  tile.prefetch_step = lesser(ceil_div(step_bytes, tiles), kCacheLine);
  tile.a.stride = a.stride;
  for (Index segment = 0; segment < a.segments; segment += block_segments) {
    tile.a.segments = lesser(block_segments, a.segments - segment);
    for (Index part = 0; part < parts; ++part) {
      tile.a_skip = lesser(part * part_depth, a.depth);
      tile.a.depth = lesser(part_depth, a.depth - tile.a_skip);
      const bool first = segment == 0 && part == 0;
      const bool last = segment + block_segments >= a.segments && part == parts - 1;
      const Index steps = tile.a.segments * tile.a.depth / kr;
      const std::byte* following = static_cast<const std::byte*>(tile.b) + steps * step_bytes;

      tile.prefetch = last ? next : following;
      tile.row = rows.begin;
      for (Index t = 0; t < tiles; t += tile.count) {
        tile.rows = lesser(short_tile + (t < tall_tiles ? 1 : 0), rows.end - tile.row);
        tile.count = t < tall_tiles ? tall_tiles : (rows.end - tile.row) / tile.rows;
        tile.a.rows = a.rows + segment * a.stride + (tile.row - rows.begin);
        tile.resume = first ? nullptr : sums + t * tile_sums;
        tile.suspend = last ? nullptr : sums + t * tile_sums;
        kernel.multiply(tile);
        tile.prefetch += tile.count * steps * tile.prefetch_step;
        tile.row += tile.count * tile.rows;
      }
      tile.b = following;
    }
  }
}

} // namespace tilework
