// The inner loop for NEON, which multiplies by one lane of a register. A is packed so that a load
// brings one 32-bit word (an FP32, two 16-bit elements or four bytes) from each of four rows:
//
//   A, packed   r0 r1 r2 r3 | r4 r5 r6 r7 | r8 r9 r10 r11 | the same for the next word ...
//
// Registers at 12 x 8: 24 sums + 3 of A + 2 of B = 29, and 2 more while a pair of B is widened.
#pragma once

#include "kernels/gemm/microkernel.h"

namespace tilework::TW_ISA {

// `count` words of any content, at any alignment.
TW_INLINE Vec load_raw(const void* from, Index count = kLanes) {
  Vec words{};
  if (count >= kLanes) {
    __builtin_memcpy(&words, from, sizeof words);
  } else {
    copy_short<8>(reinterpret_cast<std::byte*>(&words), static_cast<const std::byte*>(from),
                  4 * count);
  }
  return words;
}

// Rows past the last repeat it, up to a multiple of four.
template <class A> void pack_words(const RowTable& a, Index rows, void* packed) {
  const Index height = round_up(rows, kLanes);
  const Index words = a.depth * Index{sizeof(A)} / 4;
  auto* to = static_cast<float*>(packed);
  for (Index segment = 0; segment < a.segments; ++segment, to += words * height) {
    for (Index row = 0; row < height; row += kLanes) {
      const std::byte* from[kLanes];
      for (int i = 0; i < kLanes; ++i) {
        from[i] =
            static_cast<const std::byte*>(a.rows[segment * a.stride + lesser(row + i, rows - 1)]);
      }
      const auto move = [&](Index word, Index count) TW_INLINE_LAMBDA {
        Vec block[kLanes] = {
            load_raw(from[0] + 4 * word, count), load_raw(from[1] + 4 * word, count),
            load_raw(from[2] + 4 * word, count), load_raw(from[3] + 4 * word, count)};
        transpose(block);
        for (Index i = 0; i < count; ++i) {
          store(to + (word + i) * height + row, block[i]);
        }
      };
      for (Index word = 0; word + kLanes <= words; word += kLanes) {
        move(word, kLanes);
      }
      if (words % kLanes != 0) {
        move(words - words % kLanes, words % kLanes);
      }
    }
  }
}

// `Step` gives the operand types, KR, and add_products(sums, packed A, B).
template <class Step> struct LaneLoop : Step {
  using A = typename Step::A;
  using B = typename Step::B;
  static constexpr int kRows = 12;
  static constexpr int kVectors = 2;
  static constexpr WeightFormat kFormat = kPlainFormat<B, kVectors, Step::kDepth, sizeof(A) == 1>;
  static constexpr auto kPackA = pack_words<A>;

  template <int P, int R, int V>
  TW_INLINE static void accumulate(Vec (&sums)[P][R][V], const GemmTile& tile) {
    constexpr Index kHeight = round_up(R, kLanes);
    const A* a = static_cast<const A*>(tile.a.rows[0]) + tile.a_skip * kHeight;
    PanelCursor<B, P> b(tile);
    for (Index k = tile.a.depth; k > 0; k -= Step::kDepth) {
      TW_UNROLL
      for (int p = 0; p < P; ++p) {
        Step::add_products(sums[p], a, b[p]);
      }
      a += Step::kDepth * kHeight;
      b.step(Step::kDepth * V * kLanes);
    }
  }
};

} // namespace tilework::TW_ISA
