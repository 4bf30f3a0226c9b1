// Argmax and argmin, with a lane for each row.
#include "kernels/turned.h"

namespace tilework::TW_ISA {
namespace {

// Integers that rank as the values do, with both zeros alike.
TW_INLINE Bits keys_of(Vec x, const Ranking& ranking) {
  const Vec value = (ranking.largest ? x : -x) + 0.0F;
  const Bits keys = value < Vec{} ? ~to_bits(value) : to_bits(value) | 0x80000000U;
  return x == x ? keys : Bits{} + (ranking.largest || ranking.nan_wins ? ~0U : 0U);
}

} // namespace

void extreme_positions(const Ranking& ranking, const Source& x, std::int64_t* to, Index to_stride,
                       Index rows, Index cols) {
  Turned::for_blocks(rows, [&](Turned& block, Index row, Index height) {
    Bits best[Turned::kMostRows / kLanes] = {};
    Bits positions[Turned::kMostRows / kLanes] = {};
    for (Index col = 0; col < cols; col += Turned::kMostCols) {
      const Index width = lesser(Turned::kMostCols, cols - col);
      block.read(offset(x, row, col), height, width);
      for (Index v = 0; v * kLanes < height; ++v) {
        for (Index c = 0; c < width; ++c) {
          const Bits keys = keys_of(load(block.at(v * kLanes, c), height - v * kLanes), ranking);
          const auto wins = ranking.last_wins ? keys >= best[v] : keys > best[v];
          best[v] = wins ? keys : best[v];
          positions[v] = wins ? Bits{} + static_cast<std::uint32_t>(col + c) : positions[v];
        }
      }
    }
    std::uint32_t found[Turned::kMostRows];
    __builtin_memcpy(found, positions, sizeof found);
    for (Index r = 0; r < height; ++r) {
      to[(row + r) * to_stride] = found[r];
    }
  });
}

} // namespace tilework::TW_ISA
