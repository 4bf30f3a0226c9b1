// What every microkernel does around its inner loop. An inner loop is a struct with:
//
//   kName, kRows (MR), kVectors (NR in vectors), kPackB, kPackA, and the type A
//   accumulate<R, V>(sums, tile)   adds the tile's products to R x V registers
//   multiply_add(sum, a, b)        its arithmetic instruction, worth kOperations
#pragma once

#include <utility>

#include "kernels/epilogue.h"
#include "kernels/gemm/contract.h"
#include "kernels/pack.h"

namespace tilework::TW_ISA {

template <class Loop, int R, int V> void multiply_tile(const GemmTile& tile) {
  Vec sums[R][V] = {};
  if (tile.resume != nullptr) {
    const auto* from = static_cast<const float*>(tile.resume);
    TW_FOR_TILE(r, R, v, V) { sums[r][v] = load(from + (r * V + v) * kLanes); }
  }
  Loop::accumulate(sums, tile);
  if (tile.suspend != nullptr) {
    auto* to = static_cast<float*>(tile.suspend);
    TW_FOR_TILE(r, R, v, V) { store(to + (r * V + v) * kLanes, sums[r][v]); }
  } else {
    finish(sums, R, tile.cols, *tile.epilogue, tile.row, tile.col);
  }
}

// Edge tiles get their own instantiations, so that they do no more work than they must.
template <class Loop, int... Shape>
TW_INLINE void multiply_any(const GemmTile& tile, std::integer_sequence<int, Shape...> /*shapes*/) {
  constexpr int V = Loop::kVectors;
  static constexpr void (*kByShape[])(const GemmTile&) = {
      multiply_tile<Loop, Shape / V + 1, Shape % V + 1>...};
  kByShape[(tile.rows - 1) * V + (tile.cols - 1) / kLanes](tile);
}

template <class Loop> void multiply(const GemmTile& tile) {
  multiply_any<Loop>(tile, std::make_integer_sequence<int, Loop::kRows * Loop::kVectors>{});
}

template <class Loop> double saturate(Index rounds) {
  constexpr int kChains = kRegisters * 3 / 4;
  volatile float opaque = 0; // Keeps the compiler from folding or dropping the loop.
  const Vec x = splat(opaque);
  Vec sums[kChains];
  TW_UNROLL
  for (int i = 0; i < kChains; ++i) {
    sums[i] = splat(opaque);
  }
  for (Index round = 0; round < rounds; ++round) {
    TW_UNROLL
    for (int i = 0; i < kChains; ++i) {
      sums[i] = Loop::multiply_add(sums[i], x, x);
    }
  }
  TW_UNROLL
  for (int i = 0; i < kChains; ++i) {
    opaque = first_lane(sums[i]);
  }
  return static_cast<double>(rounds) * kChains * Loop::kOperations;
}

template <class Loop>
inline constexpr GemmKernel kGemmKernel = {
    .name = Loop::kName,
    .mr = Loop::kRows,
    .a_type = kDTypeOf<typename Loop::A>,
    .sum_type = DType::float32,
    .b = Loop::kPackB,
    .pack_a = Loop::kPackA,
    .multiply = multiply<Loop>,
    .saturate = saturate<Loop>,
};

template <class... Loops> inline constexpr GemmKernel kRowsOf[] = {kGemmKernel<Loops>...};

// An ISA's rows of the kernel table.
template <class... Loops>
inline constexpr GemmKernels kKernelsOf = {kRowsOf<Loops...>, sizeof...(Loops)};

} // namespace tilework::TW_ISA
