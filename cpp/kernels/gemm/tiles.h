// AMX's eight tile registers, each of up to 16 rows of 64 bytes. The instructions are spelled out
// because GCC 12's intrinsics do not tell it which memory they touch.
#pragma once

#include <concepts>

#include "kernels/gemm/contract.h"

namespace tilework::TW_ISA {

inline constexpr int kTileRows = 16;
inline constexpr int kTileRowBytes = 64;

struct alignas(64) TileShapes {
  std::uint8_t palette = 1;
  std::uint8_t reserved[15] = {};
  std::uint16_t row_bytes[16] = {};
  std::uint8_t rows[16] = {};
};

// Tiles 0 to 3 hold sums, 4 and 5 rows of A, and 6 and 7 words of B, for this many bytes of K.
consteval TileShapes shapes_for(int depth_bytes) {
  TileShapes shapes;
  for (int tile = 0; tile < 8; ++tile) {
    shapes.row_bytes[tile] = tile / 2 == 2 ? depth_bytes : kTileRowBytes;
    shapes.rows[tile] = tile / 2 == 3 ? depth_bytes / 4 : kTileRows;
  }
  return shapes;
}

template <int DepthBytes> inline constexpr TileShapes kTileShapes = shapes_for(DepthBytes);

// Released tiles are not saved when the thread is switched, and let the core sleep.
template <int DepthBytes>
inline constexpr TaskHooks kTileHooks = {
    .enter = [] { asm volatile("ldtilecfg %0"
                               :
                               : "m"(kTileShapes<DepthBytes>)); },
    .leave = [] { asm volatile("tilerelease"); },
};

template <int Tile> TW_INLINE void zero_tile() { asm volatile("tilezero %%tmm%c0" : : "n"(Tile)); }

template <int Tile> TW_INLINE void load_tile(const void* from, Index stride_bytes) {
  asm volatile("tileloadd (%0,%1,1), %%tmm%c2"
               :
               : "r"(from), "r"(stride_bytes), "n"(Tile)
               : "memory");
}

template <int Tile> TW_INLINE void store_tile(void* to, Index stride_bytes) {
  asm volatile("tilestored %%tmm%c2, (%0,%1,1)"
               :
               : "r"(to), "r"(stride_bytes), "n"(Tile)
               : "memory");
}

// Sums += A x B, where the operands' elements are BF16, or bytes of which one side is signed.
template <class Left, int Sums, int A, int B> TW_INLINE void multiply_tile() {
  if constexpr (std::same_as<Left, BFloat16>) {
    asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "n"(Sums), "n"(A), "n"(B));
  } else if constexpr (std::same_as<Left, std::uint8_t>) {
    asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "n"(Sums), "n"(A), "n"(B));
  } else {
    asm volatile("tdpbsud %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "n"(Sums), "n"(A), "n"(B));
  }
}

} // namespace tilework::TW_ISA
