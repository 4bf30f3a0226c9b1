// Dot products of blocks with SDOT by element. Narrow codes are the same as signed bytes.
//
//   8 x 2 sums + 4 x 2 of B + 1 of A = 25 registers
#pragma once

#include "kernels/blocks/integers.h"
#include "kernels/gemm/lanes.h"

namespace tilework::TW_ISA {

struct LaneDot : PlainDot {
  using Row = LaneDot;
  static constexpr int kRows = 8;
  static constexpr bool kSigned = true;

  template <int Group, int R, int V, class Read>
  TW_INLINE static void multiply(Bits (&dots)[R][V], RoundedGroup<Group> a, Read read) {
    TW_FOR_TILE(r, R, v, V) {
      dots[r][v] = to_bits(splat_word(a.start(r)));
    }
    TW_UNROLL
    for (int first = 0; first < Group / kQuadDepth; first += kLanes) {
      Bits weights[kLanes][V];
      TW_FOR_TILE(quad, kLanes, v, V) {
        weights[quad][v] = read(v, first + quad);
      }
      for_each_constant<R * kLanes * V>([&](auto i) TW_INLINE_LAMBDA {
        constexpr int r = i / (kLanes * V);
        constexpr int quad = i / V % kLanes;
        const auto codes = int8x16_t(load_raw(a.data + r * Group + first * kQuadDepth));
        Bits& dot = dots[r][i % V];
        dot = Bits(vdotq_laneq_s32(int32x4_t(dot), int8x16_t(weights[quad][i % V]), codes, quad));
      });
    }
  }
};

} // namespace tilework::TW_ISA
