// What every microkernel does around its inner loop. An inner loop is a struct with:
//
//   kName, kRows (MR), kVectors (NR in vectors), kFormat, kPackA, and the type A
//   accumulate<P, R, V>(sums, tile)   adds the tile's products to R x V registers for each panel
//   multiply_add(sum, a, b)           its arithmetic instruction, worth kOperations
//
// If A is an integer type, the bits of the sums are int32.
#pragma once

#include <utility>

#include "kernels/finisher.h"
#include "kernels/gemm/contract.h"
#include "kernels/pack.h"

namespace tilework::TW_ISA {

// The number of a lane or of a tile has to be a constant, so these loops are unrolled by types.
template <int N, class Body> TW_INLINE void for_each_constant(Body body) {
  [&]<int... I>(std::integer_sequence<int, I...>) TW_INLINE_LAMBDA {
    (body(std::integral_constant<int, I>{}), ...);
  }(std::make_integer_sequence<int, N>{});
}

// Walks down P panels of B together. A single one also requests the weights that come next;
// with several streams, the hardware does better alone.
template <class B, int P> class PanelCursor {
public:
  TW_INLINE explicit PanelCursor(const GemmTile& tile)
      : b_(static_cast<const B*>(tile.b)), stride_(tile.panel_stride / Index{sizeof(B)}),
        ahead_(tile.prefetch), ahead_step_(tile.prefetch_step) {}

  TW_INLINE const B* operator[](int panel) const { return b_ + panel * stride_; }

  TW_INLINE void step(Index elements) {
    b_ += elements;
    if constexpr (P == 1) {
      prefetch_to_l2(ahead_);
      ahead_ += ahead_step_;
    }
  }

private:
  const B* b_;
  Index stride_;
  const std::byte* ahead_;
  Index ahead_step_;
};

template <class Loop> inline constexpr bool kOnIntegers = std::integral<typename Loop::A>;

// 8-bit rows still have their zero point, whose share of each sum is known from B alone.
template <class Loop, int P, int R, int V>
TW_INLINE void start_sums(Vec (&sums)[P][R][V], const GemmTile& tile) {
  if constexpr (sizeof(typename Loop::A) == 1) {
    TW_FOR_TILE(v, P * V, r, R) {
      sums[v / V][r][v % V] = less_zero_points(*tile.epilogue, tile.col + v * kLanes);
    }
  }
}

template <class Loop, int P, int R, int V>
TW_INLINE void spill_and_finish(const Vec (&sums)[P][R][V], const GemmTile& tile) {
  Vec spilled[R * P * V];
  TW_FOR_TILE(r, R, v, P * V) {
    spilled[r * P * V + v] = sums[v / V][r][v % V];
  }
  (kOnIntegers<Loop> ? finish_integers : finish_spilled)(spilled, P * V, R, tile.cols,
                                                         *tile.epilogue, tile.row, tile.col);
}

template <class Loop, int R, int V> void multiply_tiles(const GemmTile& first) {
  constexpr Index kTileSums = Loop::kRows * Loop::kVectors * kLanes;
  GemmTile tile = first;
  Backlog backlog(*tile.epilogue);
  Finisher<V, kOnIntegers<Loop> ? Bytes::adds_and_writes : Bytes::never> finish(
      backlog, tile.row, tile.col, tile.cols);
  const Index prefetched = tile.a.segments * (tile.a.depth / Loop::kFormat.kr) * tile.prefetch_step;
  Vec start[1][1][V] = {};
  start_sums<Loop>(start, tile);
  for (Index t = 0; t < tile.count; ++t, tile.a.rows += R, tile.prefetch += prefetched) {
    Vec sums[1][R][V] = {};
    if (tile.resume != nullptr) {
      const auto* from = static_cast<const float*>(tile.resume) + t * kTileSums;
      TW_FOR_TILE(r, R, v, V) {
        sums[0][r][v] = load(from + (r * V + v) * kLanes);
      }
    } else {
      TW_FOR_TILE(r, R, v, V) {
        sums[0][r][v] = start[0][0][v];
      }
    }
    if (tile.suspend == nullptr) {
      finish.template prefetch<R>();
    }
    Loop::accumulate(sums, tile);
    if (tile.suspend != nullptr) {
      auto* to = static_cast<float*>(tile.suspend) + t * kTileSums;
      TW_FOR_TILE(r, R, v, V) {
        store(to + (r * V + v) * kLanes, sums[0][r][v]);
      }
    } else if constexpr (!kOnIntegers<Loop>) {
      finish(sums[0]);
    } else if (tile.epilogue->out.type == DType::int32) {
      if (tile.cols == V * kLanes) {
        const Destination corner = offset(tile.epilogue->out, tile.row, tile.col);
        store_rows(sums[0], R, static_cast<float*>(corner.data), corner.row_stride);
      } else {
        spill_and_finish<Loop>(sums, tile);
      }
      tile.row += R;
    } else {
      TW_FOR_TILE(r, R, v, V) {
        sums[0][r][v] = from_integers(to_bits(sums[0][r][v]));
      }
      finish(sums[0]);
    }
  }
}

template <class Loop, int R> void multiply_strip(const GemmTile& tile) {
  constexpr int P = strip_panels(Loop::kRows, R);
  constexpr int V = Loop::kVectors;
  Vec sums[P][R][V] = {};
  start_sums<Loop>(sums, tile);
  Loop::accumulate(sums, tile);
  spill_and_finish<Loop>(sums, tile);
}

// Edge tiles get their own instantiations, so that they do no more work than they must.
template <class Loop, int... Shape, int... Height>
TW_INLINE void multiply_any(const GemmTile& tile, std::integer_sequence<int, Shape...> /*tiles*/,
                            std::integer_sequence<int, Height...> /*strips*/) {
  constexpr int V = Loop::kVectors;
  using Multiply = void (*)(const GemmTile&);
  static constexpr Multiply kTiles[] = {multiply_tiles<Loop, Shape / V + 1, Shape % V + 1>...};
  static constexpr Multiply kStrips[] = {multiply_strip<Loop, Height + 1>...};
  if (tile.cols > V * kLanes) {
    kStrips[tile.rows - 1](tile);
  } else {
    kTiles[(tile.rows - 1) * V + (tile.cols - 1) / kLanes](tile);
  }
}

template <class Loop> void multiply(const GemmTile& tile) {
  multiply_any<Loop>(tile, std::make_integer_sequence<int, Loop::kRows * Loop::kVectors>{},
                     std::make_integer_sequence<int, Loop::kRows / 2>{});
}

template <class Loop> double saturate(Index rounds) {
  constexpr int kChains = kRegisters * 3 / 4;
  // A product that is an instruction of its own must vary, or it would leave the loop.
  constexpr bool kSeparateProduct = std::same_as<typename Loop::A, std::int16_t>;
  volatile float opaque = 0; // Keeps the compiler from folding or dropping the loop.
  const Vec x = splat(opaque);
  Vec sums[kChains];
  TW_UNROLL
  for (int i = 0; i < kChains; ++i) {
    sums[i] = kOnIntegers<Loop> ? from_bits(to_bits(splat(opaque)) + 1U) : splat(opaque);
  }
  for (Index round = 0; round < rounds; ++round) {
    TW_UNROLL
    for (int i = 0; i < kChains; ++i) {
      sums[i] = in_register(Loop::multiply_add(sums[i], kSeparateProduct ? sums[i] : x, x));
    }
  }
  TW_UNROLL
  for (int i = 0; i < kChains; ++i) {
    opaque = first_lane(kOnIntegers<Loop> ? from_integers(to_bits(sums[i])) : sums[i]);
  }
  return static_cast<double>(rounds) * kChains * Loop::kOperations;
}

// A pipe takes a word of A in every lane, in one instruction unless the loop says more. Those
// others are additions, for which cores have a third pipe at 256 bits.
template <class Loop> consteval int operations_per_cycle() {
  const int terms = std::same_as<typename Loop::A, Half> ? 1 : 4 / sizeof(typename Loop::A);
  if constexpr (requires { Loop::kInstructions; }) {
    return (kLanes == 8 ? 3 : 2) * 2 * kLanes * terms / Loop::kInstructions;
  }
  return 2 * 2 * kLanes * terms;
}

template <class Loop>
inline constexpr GemmKernel kGemmKernel = {
    .name = Loop::kName,
    .mr = Loop::kRows,
    .a_type = kDTypeOf<typename Loop::A>,
    .sum_type = kOnIntegers<Loop> ? DType::int32 : DType::float32,
    .b = Loop::kFormat,
    .pack_a = Loop::kPackA,
    .multiply = multiply<Loop>,
    .saturate = saturate<Loop>,
    .operations_per_cycle = operations_per_cycle<Loop>(),
};

template <class... Loops> inline constexpr GemmKernel kRowsOf[] = {kGemmKernel<Loops>...};

// An ISA's rows of the kernel table.
template <class... Loops>
inline constexpr GemmKernels kKernelsOf = {kRowsOf<Loops...>, sizeof...(Loops)};

} // namespace tilework::TW_ISA
