#include "operators/kv_pages.h"

#include <algorithm>

#include "core/check.h"

namespace tilework {
namespace {

// Only a format knows its bytes, so rows of a panel are edited as FP32, in L1.
constexpr Index kBlockDepth = 64;
constexpr Index kWidestPanel = 64;

} // namespace

void PackedMatrix::write(const VectorKernels& kernels, const Source& from, Range depth, Range cols,
                         std::uint32_t* largest) const {
  alignas(kCacheLine) float block[kBlockDepth * kWidestPanel];
  const Index kr = kernel_->b.kr;
  const Index nr = kernel_->b.nr;
  for (Index row = depth.begin / kr * kr; row < depth.end; row += kBlockDepth) {
    const Range rows{greater(row, depth.begin), lesser(row + kBlockDepth, depth.end)};
    const Index height = round_up(rows.end - row, kr);
    for (Index col = cols.begin / nr * nr; col < cols.end; col += nr) {
      const Index stride = width(col);
      const Range part{greater(col, cols.begin), lesser(col + stride, cols.end)};
      std::byte* packed = at(row, col);
      if (row < rows.begin || col < part.begin) {
        kernel_->b.unpack(kernel_->b, packed, height, stride, block);
      } else if (part.size() < stride) {
        std::fill_n(block, height * stride, 0.0F);
      }
      std::fill(block + (rows.end - row) * stride, block + height * stride, 0.0F);
      if (rows.size() > 0) {
        Source source = offset(from, rows.begin - depth.begin, part.begin - cols.begin);
        source.step = part.size() == 1 ? 1 : source.step; // One column is not worth transposing.
        float* corner = block + (rows.begin - row) * stride + (part.begin - col);
        kernels.copy(source, {corner, DType::float32, stride}, rows.size(), part.size());
      }
      if (std::uint32_t bits = 0; largest != nullptr) {
        kernels.largest_magnitudes({block}, &bits, 1, height * stride);
        *largest = std::max(*largest, bits);
      }
      kernel_->b.pack(block, height, stride, packed);
    }
  }
}

void PackedMatrix::prefetch(Range depth, Range cols) const {
  const WeightFormat& format = kernel_->b;
  const Index first_row = depth.begin / format.kr * format.kr;
  for (Index col = cols.begin / format.nr * format.nr; col < cols.end; col += format.nr) {
    prefetch_bytes(at(first_row, col), format.bytes(depth.end - first_row, width(col)));
  }
}

void PackedMatrix::multiply(const PanelSweep& sweep, const RowTable& a, Index rows, Index first_row,
                            Range cols, const std::byte* next, const Epilogue& epilogue,
                            std::byte* sums) const {
  const Index nr = kernel_->b.nr;
  // Whole vectors finish in registers. Both matrices are padded to those.
  cols = {cols.begin / nr * nr, lesser(round_up(cols.end, nr), round_up(cols_, kernel_->b.lanes))};
  if (rows <= kernel_->mr) {
    stream(a, rows, first_row, cols, next, epilogue);
    return;
  }
  const std::byte* data = at(first_row, cols.begin);
  for (Index col = cols.begin; col < cols.end; col += nr) {
    const std::byte* following = col + nr < cols.end ? at(first_row, col + nr) : next;
    sweep.multiply(a, {0, rows}, {data, 0, col, lesser(nr, cols.end - col)}, {following}, epilogue,
                   sums);
    data = following;
  }
}

// One tile passes a panel too quickly for a sweep's bookkeeping, or for the next to arrive from
// memory meanwhile. So it prefetches further ahead. A lone row only waits on memory, and reads
// strips.
void PackedMatrix::stream(const RowTable& a, Index rows, Index first_row, Range cols,
                          const std::byte* next, const Epilogue& epilogue) const {
  constexpr Index kLead = 4096;
  const WeightFormat& format = kernel_->b;
  const Index nr = format.nr;
  const Index strip = rows == 1 ? strip_panels(kernel_->mr, rows) : 1;
  GemmTile tile{};
  tile.a = a;
  tile.panel_stride = format.bytes(depth_, nr);
  tile.rows = rows;
  tile.count = 1;
  tile.epilogue = &epilogue;
  tile.prefetch_step = lesser(format.bytes(1, nr), kCacheLine);
  const bool has_gaps = a.depth < depth_;
  const std::byte* data = at(first_row, cols.begin);
  const std::byte* end = data_ + format.bytes(depth_, cols.end);
  for (tile.col = cols.begin; tile.col < cols.end; tile.col += tile.cols) {
    const Index panels = tile.col + strip * nr <= cols.end ? strip : 1;
    tile.cols = lesser(panels * nr, cols.end - tile.col);
    tile.b = tile.cols < nr ? at(first_row, tile.col) : data;
    const std::byte* ahead = data + (has_gaps ? tile.panel_stride : kLead);
    tile.prefetch = ahead < end ? ahead : next + (ahead - end);
    kernel_->multiply(tile);
    data += panels * tile.panel_stride;
  }
}

KvPages KvPages::tight(const GemmKernel& kernel, Index heads, Index capacity, Index key_features,
                       Index value_features) {
  const WeightFormat& format = kernel.b;
  require(format.nr <= kWidestPanel && kBlockDepth % format.kr == 0, "a panel fits the block");
  const Index keys = lesser(capacity, kPageKeys);
  const Index bytes = format.bytes(key_features, keys) + format.bytes(keys, value_features);
  return {&kernel, heads, capacity, key_features, value_features, round_up(bytes, kCacheLine)};
}

KvPages KvPages::of_cache(const GemmKernel& kernel, const Dims& shape, Index key_features,
                          Index value_features) {
  require(shape.size() >= 2 && shape.front() % kPageKeys == 0, "a cache holds whole pages");
  Index heads = 1;
  for (std::size_t axis = 1; axis + 1 < shape.size(); ++axis) {
    heads *= shape[axis];
  }
  KvPages pages = tight(kernel, heads, shape.front(), key_features, value_features);
  const Index needed = std::exchange(pages.page_bytes, checked_product(kPageKeys, shape.back()));
  require(needed <= pages.page_bytes, "a cache has room for the features");
  return pages;
}

Index KvPages::bytes() const { return checked_product(pages(), heads, page_bytes); }

KvPage KvPages::page(std::byte* memory, Index head, Index number) const {
  std::byte* data = memory + (number * heads + head) * page_bytes;
  const Index keys = lesser(capacity - number * kPageKeys, kPageKeys);
  return {{*kernel, data, key_features, keys},
          {*kernel, data + kernel->b.bytes(key_features, keys), keys, value_features}};
}

} // namespace tilework
