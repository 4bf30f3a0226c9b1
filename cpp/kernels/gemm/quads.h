// INT8 on x86 without VNNI. vpmaddubsw multiplies unsigned bytes by signed ones and adds each
// pair of products, but saturates at 16 bits. That takes two weights whose sum is beyond 128, and
// two inputs whose sum is beyond 255. After a ReLU, few tiles have such inputs. For those that do,
// packing has marked the blocks with such weights, and there the second weight of each pair is
// widened and goes through vpmaddwd. So the sums are exact.
//
//   32 registers: 6 x 4 sums + 4 of B + 1 of A + 1 product + the ones = 31
//   16 registers: 5 x 2 + 2 + 1 + 1 + 1 = 15
#pragma once

#include "kernels/gemm/words.h"
#include "simd/any_lane.h"

namespace tilework::TW_ISA {

inline constexpr int kQuad = 4;
using Shorts = std::int16_t __attribute__((vector_size(sizeof(Vec))));
using UnsignedShorts = std::uint16_t __attribute__((vector_size(sizeof(Vec))));

struct QuadBlock {
  std::int8_t weights[kLanes][kQuad];
  std::uint32_t may_saturate;
};

inline void pack_quads(const float* rows, Index depth, Index width, void* packed) {
  constexpr float kLargestSafeSum = 128; // 255 times this is within 16 bits.
  auto* to = static_cast<QuadBlock*>(packed);
  for (Index k = 0; k < depth; k += kQuad) {
    for (Index col = 0; col < width; col += kLanes, ++to) {
      Vec block[kQuad];
      for (int i = 0; i < kQuad; ++i) {
        block[i] = load(rows + (k + i) * width + col);
      }
      const Vec largest = at_least(abs(block[0] + block[1]), abs(block[2] + block[3]));
      to->may_saturate = any_lane(largest > splat(kLargestSafeSum));
      interleave(block);
      for (int i = 0; i < kQuad; ++i) {
        store(to->weights[i * kLanes / kQuad], block[i] + kRounder);
      }
    }
  }
}

inline void unpack_quads(const WeightFormat& /*format*/, const void* packed, Index depth,
                         Index width, float* rows) {
  const auto* from = static_cast<const QuadBlock*>(packed);
  for (Index k = 0; k < depth; k += kQuad) {
    for (Index col = 0; col < width; col += kLanes, ++from) {
      TW_FOR_TILE(i, kQuad, lane, kLanes) {
        rows[(k + i) * width + col + lane] = from->weights[lane][i];
      }
    }
  }
}

// Whether it is certain that no two neighbours in the tile's rows add up to more than 255.
template <int R> TW_INLINE bool has_light_pairs(const GemmTile& tile) {
  constexpr Index kBytes = sizeof(Vec);
  const Index last = tile.a.depth - kBytes;
  if (last < 0) {
    return false;
  }
  Bits sums{};
  for (Index segment = 0; segment < tile.a.segments; ++segment) {
    const void* const* rows = tile.a.rows + segment * tile.a.stride;
    for (Index k = 0; k < tile.a.depth; k += kBytes) {
      const Index at = tile.a_skip + lesser(k, last);
      TW_UNROLL
      for (int r = 0; r < R; ++r) {
        const Vec a = load_bits(static_cast<const std::uint8_t*>(rows[r]) + at);
        sums |= dot_byte_pairs(to_bits(a), Bits{} + 0x01010101U);
      }
    }
  }
  return !any_lane(sums & 0x01000100U);
}

template <bool kChecks> struct QuadStep {
  using A = std::uint8_t;
  using B = QuadBlock;
  static constexpr int kDepth = kQuad;

  TW_INLINE static Vec add_quads(Vec sum, Vec a, Vec b) {
    const Bits pairs = dot_byte_pairs(to_bits(a), to_bits(b));
    return from_bits(to_bits(sum) + dot_pairs(pairs, Bits{} + 0x00010001U));
  }

  template <int R, int V>
  TW_INLINE static void add_products(Vec (&sums)[R][V], const A* (&a)[R], Index k,
                                     const QuadBlock* b) {
    const auto quad = [&](int r) TW_INLINE_LAMBDA {
      float word = 0;
      __builtin_memcpy(&word, a[r] + k, sizeof word);
      return splat(word);
    };
    Vec weights[V];
    TW_UNROLL
    for (int v = 0; v < V; ++v) {
      weights[v] = load_bits(b[v].weights);
      if (kChecks && b[v].may_saturate != 0) [[unlikely]] {
        const auto seconds = Bits(Shorts(weights[v]) >> 8);
        TW_UNROLL
        for (int r = 0; r < R; ++r) {
          const auto widened = Bits(UnsignedShorts(quad(r)) >> 8);
          sums[r][v] = from_bits(to_bits(sums[r][v]) + dot_pairs(widened, seconds));
        }
        weights[v] = Vec(UnsignedShorts(weights[v]) & 0xFF);
        asm volatile("" ::: "memory"); // A is read again, as no registers are left to hold it.
      }
    }
    TW_FOR_TILE(r, R, v, V) {
      sums[r][v] = add_quads(sums[r][v], quad(r), weights[v]);
    }
  }
};

struct QuadLoop : QuadStep<false> {
  static constexpr const char* kName = "int8 quads";
  static constexpr int kRows = kRegisters == 32 ? 6 : 5;
  static constexpr int kVectors = kRegisters / 8;
  static constexpr int kOperations = 2 * kQuad * kLanes;
  static constexpr int kInstructions = 3;
  static constexpr std::nullptr_t kPackA = nullptr;
  static constexpr WeightFormat kFormat = {
      .type = DType::int8,
      .nr = kVectors * kLanes,
      .kr = kQuad,
      .lanes = kLanes,
      .block_bytes = sizeof(QuadBlock),
      .has_column_sums = true,
      .pack = pack_quads,
      .unpack = unpack_quads,
  };

  // For measuring the peak. The sum stands in for A, or the product would leave the loop.
  TW_INLINE static Vec multiply_add(Vec sum, Vec /*a*/, Vec b) { return add_quads(sum, sum, b); }

  template <int P, int R, int V>
  TW_INLINE static void accumulate(Vec (&sums)[P][R][V], const GemmTile& tile) {
    has_light_pairs<R>(tile) ? sweep_rows<QuadStep<false>, 1>(sums, tile)
                             : sweep_rows<QuadStep<true>, 1>(sums, tile);
  }
};

} // namespace tilework::TW_ISA
