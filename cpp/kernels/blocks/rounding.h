// Rows of A as bytes in [-127, 127], with a scale for each group of 16 or 32 along K.
#pragma once

#include "kernels/gemm/contract.h"
#include "simd/vec.h"

namespace tilework::TW_ISA {

// One group of a tile of rows. The tile's groups follow each other.
//
//   | the codes of each row | their starts | their scales | their totals |
//
// A start is what a dot product begins at, so that unsigned weights count from their middle code.
// A total is the sum of the rounded values, which a block's offset multiplies.
template <int Group, class Byte = const std::byte> struct RoundedGroup {
  static constexpr int kRowBytes = Group + 3 * 4;

  Byte* data;
  Index height;

  TW_INLINE Byte* start(Index r) const { return data + Group * height + 4 * r; }
  TW_INLINE Byte* scale(Index r) const { return start(height + r); }
  TW_INLINE Byte* total(Index r) const { return start(2 * height + r); }
  TW_INLINE RoundedGroup operator+(Index groups) const {
    return {data + groups * kRowBytes * height, height};
  }
};

TW_INLINE Vec splat_word(const std::byte* from) {
  float word = 0;
  __builtin_memcpy(&word, from, sizeof word);
  return splat(word);
}

// As bits, so that a NaN counts as the largest.
TW_INLINE Vec larger_magnitude(Vec a, Vec b) {
  return from_bits(to_bits(a) > to_bits(b) ? to_bits(a) : to_bits(b));
}

// Lane i has the largest magnitude of group i.
template <int Group> TW_INLINE Vec largest_of_groups(const float* x, Index groups) {
  Vec largest[kLanes];
  TW_UNROLL
  for (int i = 0; i < kLanes; ++i) {
    const float* group = x + lesser(i, groups - 1) * Group;
    largest[i] = abs(load(group));
    TW_UNROLL
    for (int k = kLanes; k < Group; k += kLanes) {
      largest[i] = larger_magnitude(largest[i], abs(load(group + k)));
    }
  }
  transpose(largest);
  TW_UNROLL
  for (int i = 1; i < kLanes; ++i) {
    largest[0] = larger_magnitude(largest[0], largest[i]);
  }
  return largest[0];
}

// Takes a vector of groups at a time, which turns sums across lanes into two transpositions.
template <class Dot, int Group>
[[gnu::noinline]] void round_rows(const RowTable& a, Index rows, std::uint32_t middle,
                                  void* packed) {
  const RoundedGroup<Group, std::byte> tile{static_cast<std::byte*>(packed), Dot::height(rows)};
  const Index groups = a.depth / Group;
  for (Index r = 0; r < tile.height; ++r) {
    for (Index first = 0; first < groups; first += kLanes) {
      const float* x = static_cast<const float*>(a.rows[lesser(r, rows - 1)]) + first * Group;
      const Index count = lesser(kLanes, groups - first);
      const Vec largest = largest_of_groups<Group>(x, count);
      float inverses[kLanes];
      store(inverses, 127.0F / largest);

      Vec sums[kLanes] = {};
      for (Index i = 0; i < count; ++i) {
        Bits sum = -to_bits(splat(kRounder)) * (Group / kLanes);
        TW_UNROLL
        for (int k = 0; k < Group; k += kLanes) {
          const Vec codes = fma(load(x + i * Group + k), splat(inverses[i]), splat(kRounder));
          store_bytes((tile + (first + i)).data + Dot::template place<Group>(rows, r, k),
                      to_bits(codes));
          sum += to_bits(codes);
        }
        sums[i] = from_bits(sum);
      }
      transpose(sums);
      Bits pairs[2] = {}; // Over the first two codes of each quad, and over the last two.
      TW_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        pairs[lane / 2 % 2] += to_bits(sums[lane]);
      }

      // An infinity leaves its group no precision, so it makes the scale NaN too.
      const Vec scales = fma(largest, Vec{}, largest / 127.0F);
      const Vec words[] = {from_bits(Dot::start(-middle * pairs[0], -middle * pairs[1])), scales,
                           scales * from_integers(pairs[0] + pairs[1])};
      for (Index i = 0; i < count; ++i) {
        TW_UNROLL
        for (int word = 0; word < 3; ++word) {
          __builtin_memcpy((tile + (first + i)).start(word * tile.height + r),
                           reinterpret_cast<const std::byte*>(&words[word]) + 4 * i, 4);
        }
      }
    }
  }
}

} // namespace tilework::TW_ISA
