// The weight formats of plain elements, which every microkernel declares for its own type and tile.
// A block holds its KR rows:
//
//   interleaved   k0n0 k1n0 k0n1 k1n1 ...        otherwise   k0n0 k0n1 ... k1n0 k1n1 ...
#pragma once

#include <concepts>

#include "kernels/contract.h"
#include "simd/vec.h"

namespace tilework::TW_ISA {

template <class T> inline constexpr float kLargestFinite = 0x1.FFFFFEp127F;
template <> inline constexpr float kLargestFinite<BFloat16> = 0x1.FEp127F;
template <> inline constexpr float kLargestFinite<Half> = 0x1.FFCp15F;

template <class T> TW_INLINE Vec keep_finite(Vec x) {
  const Vec limited = clamp(x, splat(-kLargestFinite<T>), splat(kLargestFinite<T>));
  return abs(x) == splat(kInfinity) ? x : limited;
}

template <class T, int KR, bool Interleaved>
void pack_rows(const float* rows, Index depth, Index width, void* packed) {
  T* to = static_cast<T*>(packed);
  for (Index k = 0; k < depth; k += KR) {
    for (Index col = 0; col < width; col += kLanes) {
      Vec block[KR];
      TW_UNROLL
      for (int i = 0; i < KR; ++i) {
        block[i] = load(rows + (k + i) * width + col);
      }
      if constexpr (Interleaved) {
        interleave(block);
      }
      TW_UNROLL
      for (int i = 0; i < KR; ++i, to += kLanes) {
        if constexpr (std::integral<T>) {
          store(to, block[i] + kRounder);
        } else {
          store(to, sizeof(T) < sizeof(float) ? keep_finite<T>(block[i]) : block[i]);
        }
      }
    }
  }
}

template <class T, int KR, bool Interleaved>
void unpack_rows(const WeightFormat& /*format*/, const void* packed, Index depth, Index width,
                 float* rows) {
  const T* from = static_cast<const T*>(packed);
  for (Index k = 0; k < depth; k += KR) {
    for (Index col = 0; col < width; col += kLanes) {
      float block[KR * kLanes];
      for (int i = 0; i < KR; ++i, from += kLanes) {
        store(block + i * kLanes, load(from));
      }
      for (int i = 0; i < KR; ++i) {
        for (int lane = 0; lane < kLanes; ++lane) {
          rows[(k + i) * width + col + lane] =
              block[Interleaved ? lane * KR + i : i * kLanes + lane];
        }
      }
    }
  }
}

template <class T, int Vectors, int KR = 1, bool Interleaved = false>
inline constexpr WeightFormat kPlainFormat = {
    .type = kDTypeOf<T>,
    .nr = Vectors * kLanes,
    .kr = KR,
    .lanes = kLanes,
    .block_bytes = KR * kLanes * sizeof(T),
    .has_column_sums = sizeof(T) == 1,
    .pack = pack_rows<T, KR, Interleaved>,
    .unpack = unpack_rows<T, KR, Interleaved>,
};

} // namespace tilework::TW_ISA
