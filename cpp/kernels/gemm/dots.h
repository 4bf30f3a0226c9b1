// The microkernel for a few columns, such as an image's three colours, which would leave most lanes
// empty. Here the lanes run along K, and are added up at the end.
//
//   32 registers: 6 x 4 sums + 4 of B + 1 of A = 29        16 registers: 4 x 3 + 3 + 1 = 16
#pragma once

#include "kernels/gemm/microkernel.h"

namespace tilework::TW_ISA {

struct DotLoop {
  static constexpr int kRows = kRegisters == 32 ? 6 : 4;
  static constexpr int kCols = kRegisters == 32 ? 4 : 3;
  static constexpr Index kTileSums = Index{kRows} * kCols * kLanes;

  // A block is a vector's length of one column.
  static Index place(Index k, Index col, Index width) {
    return (k / kLanes * width + col) * kLanes + k % kLanes;
  }

  static void pack(const float* rows, Index depth, Index width, void* packed) {
    for (Index i = 0; i < depth * width; ++i) {
      static_cast<float*>(packed)[place(i / width, i % width, width)] = rows[i];
    }
  }

  static void unpack(const WeightFormat& /*format*/, const void* packed, Index depth, Index width,
                     float* rows) {
    for (Index i = 0; i < depth * width; ++i) {
      rows[i] = static_cast<const float*>(packed)[place(i / width, i % width, width)];
    }
  }

  template <int C> TW_INLINE static void accumulate(Vec (&sums)[kRows][C], const GemmTile& tile) {
    const auto* b = static_cast<const float*>(tile.b);
    for (Index segment = 0; segment < tile.a.segments; ++segment) {
      const void* const* rows = tile.a.rows + segment * tile.a.stride;
      const float* a[kRows];
      TW_UNROLL
      for (int r = 0; r < kRows; ++r) { // A short tile repeats its last row.
        a[r] = static_cast<const float*>(rows[lesser(r, tile.rows - 1)]) + tile.a_skip;
      }
      for (Index k = 0; k < tile.a.depth; k += kLanes, b += C * kLanes) {
        TW_UNROLL
        for (int r = 0; r < kRows; ++r) {
          const Vec x = in_register(load(a[r] + k));
          TW_UNROLL
          for (int c = 0; c < C; ++c) {
            sums[r][c] = fma(x, load(b + c * kLanes), sums[r][c]);
          }
        }
      }
    }
  }

  template <int C> TW_INLINE static void finish(const Vec (&sums)[kRows][C], const GemmTile& tile) {
    float totals[round_up(kRows * C, kLanes)];
    TW_UNROLL
    for (int first = 0; first < kRows * C; first += kLanes) {
      Vec group[kLanes];
      TW_UNROLL
      for (int i = 0; i < kLanes; ++i) {
        const int number = lesser(first + i, kRows * C - 1);
        group[i] = sums[number / C][number % C];
      }
      store(totals + first,
            across_each(group, [](Vec x, Vec y) TW_INLINE_LAMBDA { return x + y; }));
    }
    Vec rows[kRows];
    TW_UNROLL
    for (int r = 0; r < kRows; ++r) {
      rows[r] = load(totals + r * C, C);
    }
    finish_spilled(rows, 1, tile.rows, C, *tile.epilogue, tile.row, tile.col);
  }

  template <int C> static void multiply_panel(GemmTile tile) {
    for (Index t = 0; t < greater(tile.count, 1);
         ++t, tile.a.rows += tile.rows, tile.row += tile.rows) {
      Vec sums[kRows][C] = {};
      if (const auto* from = static_cast<const float*>(tile.resume)) {
        TW_FOR_TILE(r, kRows, c, C) {
          sums[r][c] = load(from + t * kTileSums + (r * C + c) * kLanes);
        }
      }
      accumulate(sums, tile);
      if (auto* to = static_cast<float*>(tile.suspend)) {
        TW_FOR_TILE(r, kRows, c, C) {
          store(to + t * kTileSums + (r * C + c) * kLanes, sums[r][c]);
        }
      } else {
        finish(sums, tile);
      }
    }
  }

  static void multiply(const GemmTile& strip) {
    for (GemmTile tile = strip; tile.cols > 0; tile.cols -= kCols, tile.col += kCols) {
      for_each_constant<kCols>([&](auto c) {
        if (c + 1 == lesser(tile.cols, kCols)) {
          multiply_panel<c + 1>(tile);
        }
      });
      tile.b = static_cast<const std::byte*>(tile.b) + tile.panel_stride;
    }
  }
};

template <>
inline constexpr GemmKernel kGemmKernel<DotLoop> = {
    .name = "fp32 dots",
    .mr = DotLoop::kRows,
    .a_type = DType::float32,
    .sum_type = DType::float32,
    .b = {.type = DType::float32,
          .nr = DotLoop::kCols,
          .kr = kLanes,
          .lanes = 1,
          .block_bytes = sizeof(Vec),
          .has_column_sums = false,
          .pack = DotLoop::pack,
          .unpack = DotLoop::unpack},
    .pack_a = nullptr,
    .multiply = DotLoop::multiply,
    .saturate = nullptr,
    .operations_per_cycle = 4 * kLanes,
    .partial_sums = kLanes,
};

} // namespace tilework::TW_ISA
