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
  const Index kr = format_->kr;
  const Index nr = format_->nr;
  for (Index row = depth.begin / kr * kr; row < depth.end; row += kBlockDepth) {
    const Range rows{greater(row, depth.begin), lesser(row + kBlockDepth, depth.end)};
    const Index height = round_up(rows.end - row, kr);
    for (Index col = cols.begin / nr * nr; col < cols.end; col += nr) {
      const Index stride = width(col);
      const Range part{greater(col, cols.begin), lesser(col + stride, cols.end)};
      std::byte* packed = at(row, col);
      if (row < rows.begin || col < part.begin) {
        format_->unpack(*format_, packed, height, stride, block);
      } else if (part.size() < stride) {
        std::fill_n(block, height * stride, 0.0F);
      }
      std::fill(block + (rows.end - row) * stride, block + height * stride, 0.0F);
      if (rows.size() > 0) {
        kernels.copy(
            offset(from, rows.begin - depth.begin, part.begin - cols.begin),
            offset(Destination{block, DType::float32, stride}, rows.begin - row, part.begin - col),
            rows.size(), part.size());
      }
      if (std::uint32_t bits = 0; largest != nullptr) {
        kernels.largest_magnitudes({block}, &bits, 1, height * stride);
        *largest = std::max(*largest, bits);
      }
      format_->pack(block, height, stride, packed);
    }
  }
}

void PackedMatrix::multiply(const PanelSweep& sweep, const RowTable& a, Index rows, Index first_row,
                            Range cols, const std::byte* next, const Epilogue& epilogue,
                            std::byte* sums) const {
  const Index nr = format_->nr;
  const Index panel_bytes = format_->bytes(depth_, nr);
  const Index end = lesser(round_up(cols.end, nr), cols_);
  const Index strip = sweep.strip_panels() * nr;
  Index col = cols.begin / nr * nr;
  for (const std::byte* data = at(first_row, col); col < end;) {
    const Index count = col + strip <= end ? strip : lesser(nr, end - col);
    const std::byte* following = col + count < end ? at(first_row, col + count) : next;
    sweep.multiply(a, {0, rows}, {data, panel_bytes, col, count}, following, epilogue, sums);
    data = following;
    col += count;
  }
}

KvPages KvPages::tight(const WeightFormat& format, Index heads, Index capacity, Index key_features,
                       Index value_features) {
  require(format.nr <= kWidestPanel && kBlockDepth % format.kr == 0, "a panel fits the block");
  const Index keys = lesser(capacity, kPageKeys);
  const Index bytes = format.bytes(key_features, keys) + format.bytes(keys, value_features);
  return {&format, heads, capacity, key_features, value_features, round_up(bytes, kCacheLine)};
}

KvPages KvPages::of_cache(const WeightFormat& format, const Dims& shape, Index key_features,
                          Index value_features) {
  require(shape.size() >= 2 && shape.front() % kPageKeys == 0, "a cache holds whole pages");
  Index heads = 1;
  for (std::size_t axis = 1; axis + 1 < shape.size(); ++axis) {
    heads *= shape[axis];
  }
  KvPages pages = tight(format, heads, shape.front(), key_features, value_features);
  const Index needed = std::exchange(pages.page_bytes, checked_product(kPageKeys, shape.back()));
  require(needed <= pages.page_bytes, "a cache has room for the features");
  return pages;
}

Index KvPages::bytes() const { return checked_product(pages(), heads, page_bytes); }

KvPage KvPages::page(std::byte* memory, Index head, Index number) const {
  std::byte* data = memory + (number * heads + head) * page_bytes;
  const Index keys = lesser(capacity - number * kPageKeys, kPageKeys);
  return {{*format, data, key_features, keys},
          {*format, data + format->bytes(key_features, keys), keys, value_features}};
}

} // namespace tilework
