#include "operators/panel_sweep.h"

#include "core/check.h"

namespace tilework {
namespace {

// Whether a tile's rows read anything but zeros in those segments.
bool reads_any(const RowTable& a, Range segments, Range rows, const void* zeros) {
  for (Index segment = segments.begin; segment < segments.end; ++segment) {
    for (Index row = rows.begin; row < rows.end; ++row) {
      if (a.rows[segment * a.stride + row] != zeros) {
        return true;
      }
    }
  }
  return false;
}

} // namespace

PanelSweep::PanelSweep(const Cpu& cpu, const GemmKernel& kernel, Index segments, Index depth,
                       Index rows)
    : kernel_(&kernel), segments_(segments), depth_(depth), rows_(rows) {
  if (widens()) {
    constexpr Index kWidenedBytes = 20 << 10;
    const Index fitting = kWidenedBytes / kernel.widening.step_bytes * kernel.widening.kr;
    block_depth_ = greater(fitting / kernel.b.kr, 1) * kernel.b.kr;
    return;
  }
  // A few rows cannot hide the weights' trip from memory, nor even from L2. A long panel is then
  // cut to fit L1, so that each weight comes in once and the stream never pauses for long.
  constexpr Index kFewTiles = 3;
  constexpr Index kL1Block = 8 << 10;
  const Index row_bytes = kernel.b.bytes(kernel.b.kr, kernel.b.nr) / kernel.b.kr;
  const bool few_rows = rows > kernel.mr && rows <= kFewTiles * kernel.usual_rows();
  const bool long_panel = checked_product(segments, depth, row_bytes) > 4 * kL1Block;
  const Index block_bytes = few_rows && long_panel ? kL1Block : cpu.l2_bytes / 4;
  block_depth_ = round_up(block_bytes / row_bytes, greater(kernel.b.kr, kernel.depth_step));
}

Index PanelSweep::strip_panels() const {
  if (widens() && rows_ == 1) {
    // The kernel reads four stretches of a strip side by side, and they should be long.
    constexpr Index kStripBytes = 512 << 10;
    const WeightFormat& b = kernel_->b;
    return round_up(ceil_div(kStripBytes, greater(b.bytes(depth_, b.nr), 1)), 4);
  }
  return widens() ? 1 : tilework::strip_panels(kernel_->mr, rows_);
}

Ahead PanelSweep::start_of(const Weights& weights, Index batch, Index panel) const {
  if (!weights.buffer()) {
    return {};
  }
  return {weights.data() + weights.panel_offset(batch, panel),
          kernel_->b.bytes(lesser(weights.depth(), block_depth_), weights.panel_cols(panel))};
}

Index PanelSweep::widened_at() const {
  return round_up(ceil_div(rows_, kernel_->mr) * kernel_->tile_sums_bytes(), kCacheLine);
}

Index PanelSweep::sums_bytes() const {
  const Widening& widening = kernel_->widening;
  return widened_at() + (widens() ? block_depth_ / widening.kr * widening.step_bytes : 0);
}

Index PanelSweep::packed_tile_bytes() const {
  const Widening& widening = kernel_->widening;
  const Index depth = round_up(checked_product(segments_, depth_), kernel_->depth_step);
  return widens() ? checked_product(kernel_->mr, depth / widening.kr, widening.a_bytes)
                  : checked_product(kernel_->mr, depth, size_of(kernel_->a_type));
}

Index PanelSweep::packed_rows_bytes() const {
  return kernel_->pack_a == nullptr
             ? 0
             : checked_product(ceil_div(rows_, kernel_->mr), packed_tile_bytes());
}

RowTable PanelSweep::prepare(const void** table, Index stride, Index rows,
                             std::byte* packed) const {
  if (kernel_->pack_a == nullptr) {
    return {table, stride, segments_, depth_};
  }
  const Index tile_bytes = packed_tile_bytes();
  std::byte* tile = packed;
  for (Index row = 0; row < rows; row += kernel_->mr, tile += tile_bytes) {
    kernel_->pack_a({table + row, stride, segments_, depth_}, lesser(kernel_->mr, rows - row),
                    tile);
  }
  return point_at_packed(table, stride, rows, packed);
}

RowTable PanelSweep::point_at_packed(const void** table, Index stride, Index rows,
                                     const std::byte* packed) const {
  const Index tile_bytes = packed_tile_bytes();
  for (Index row = 0; row < rows; row += kernel_->mr, packed += tile_bytes) {
    table[row] = packed;
  }
  return {table, stride, 1, segments_ * depth_};
}

void PanelSweep::multiply(const RowTable& a, Range rows, const Panels& panels, Ahead next,
                          const Epilogue& epilogue, std::byte* sums, const void* zeros) const {
  const Index nr = kernel_->b.nr;
  if (widens() ? rows.size() == 1
               : panels.cols > nr &&
                     panels.cols == nr * tilework::strip_panels(kernel_->mr, rows.size())) {
    GemmTile strip{};
    strip.a = a;
    strip.b = panels.data;
    strip.panel_stride = panels.stride_bytes;
    strip.rows = rows.size();
    strip.cols = panels.cols;
    strip.epilogue = &epilogue;
    strip.row = rows.begin;
    strip.col = panels.col;
    if (widens()) {
      kernel_->widening.multiply_row(kernel_->b, strip);
    } else {
      kernel_->multiply(strip);
    }
    return;
  }
  const std::byte* data = panels.data;
  for (Index col = 0; col < panels.cols; col += nr, data += panels.stride_bytes) {
    multiply_panel(a, rows, {data, 0, panels.col + col, lesser(nr, panels.cols - col)},
                   col + nr < panels.cols ? Ahead{data + panels.stride_bytes} : next, epilogue,
                   sums, zeros);
  }
}

void PanelSweep::multiply_panel(const RowTable& a, Range rows, const Panels& panel, Ahead next,
                                const Epilogue& epilogue, std::byte* sums,
                                const void* zeros) const {
  const GemmKernel& kernel = *kernel_;
  const Index kr = kernel.b.kr;
  const Index step_bytes = kernel.b.bytes(kr, panel.cols);
  const Index prefetches = widens() ? kr / kernel.widening.kr : 1; // Of a tile, in each step.
  const Index tile_sums = kernel.tile_sums_bytes();

  // Tiles differ by at most a row, since a very short one could not keep the multipliers busy.
  // Packed tiles keep the height that they were packed with.
  const Index tiles = ceil_div(rows.size(), kernel.mr);
  const Index short_tile = kernel.pack_a != nullptr ? kernel.mr : rows.size() / tiles;
  const Index tall_tiles = rows.size() - short_tile * tiles;

  // A block is several whole segments, or one of the equal parts of a segment. Under a shallow
  // product, even these divisions count.
  const bool is_whole = a.segments * a.depth <= block_depth_;
  const Index parts = is_whole ? 1 : ceil_div(a.depth, block_depth_);
  const Index part_depth =
      is_whole ? a.depth : round_up(ceil_div(a.depth, parts), greater(kr, kernel.depth_step));
  const Index block_segments = zeros != nullptr ? 1
                               : is_whole       ? a.segments
                                                : greater(block_depth_ / a.depth, 1);

  const std::byte* block = panel.data;
  GemmTile tile; // NOLINT(*-member-init): zeroing it shows in a profile, and all is set below.
  tile.panel_stride = 0;
  tile.cols = panel.cols;
  tile.col = panel.col;
  tile.epilogue = &epilogue;
  tile.a.stride = a.stride;
  for (Index segment = 0; segment < a.segments; segment += block_segments) {
    tile.a.segments = lesser(block_segments, a.segments - segment);
    for (Index part = 0; part < parts; ++part) {
      tile.a_skip = lesser(part * part_depth, a.depth);
      tile.a.depth = lesser(part_depth, a.depth - tile.a_skip);
      const bool last = segment + block_segments >= a.segments && part == parts - 1;
      const Index steps = tile.a.segments * tile.a.depth / kr;
      const std::byte* following = block + steps * step_bytes;
      tile.b = block;
      if (widens()) {
        tile.b = sums + widened_at();
        kernel.widening.widen(kernel.b, block, tile.a.depth, round_up(panel.cols, kernel.b.lanes),
                              sums + widened_at());
      }

      const Ahead ahead = last ? next : Ahead{following};
      const Index wanted = ahead.bytes != 0 ? ceil_div(ahead.bytes, greater(steps, 1)) : step_bytes;
      tile.prefetch = ahead.data;
      tile.prefetch_step = lesser(ceil_div(wanted, tiles * prefetches), kCacheLine);
      tile.row = rows.begin;
      for (Index t = 0; t < tiles; t += tile.count) {
        tile.rows = lesser(short_tile + (t < tall_tiles ? 1 : 0), rows.end - tile.row);
        const bool ends_short = tall_tiles < 0 && t < tiles - 1;
        tile.count = t < tall_tiles ? tall_tiles : tiles - t - (ends_short ? 1 : 0);
        const Range own{tile.row - rows.begin, tile.row - rows.begin + tile.rows};
        bool resumes = segment > 0;
        bool goes_on = segment + block_segments < a.segments;
        bool is_needed = true;
        if (zeros != nullptr) {
          tile.count = 1;
          resumes = reads_any(a, {0, segment}, own, zeros);
          // A tile that reads nothing at all still needs its epilogue.
          is_needed = reads_any(a, {segment, segment + 1}, own, zeros) || !(resumes || goes_on);
          goes_on = reads_any(a, {segment + 1, a.segments}, own, zeros);
        }
        if (is_needed) {
          tile.a.rows = a.rows + segment * a.stride + own.begin;
          tile.resume = resumes || part > 0 ? sums + t * tile_sums : nullptr;
          tile.suspend = goes_on || part < parts - 1 ? sums + t * tile_sums : nullptr;
          kernel.multiply(tile);
          tile.prefetch += tile.count * steps * prefetches * tile.prefetch_step;
        }
        tile.row += tile.count * tile.rows;
      }
      block = following;
    }
  }
}

} // namespace tilework
