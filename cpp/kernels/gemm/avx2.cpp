// INT8 on AVX2 without widening. vpmaddubsw multiplies unsigned bytes by signed ones and adds each
// pair of products, but saturates at 16 bits. That takes two weights whose sum is beyond 128, which
// few are. Packing marks the blocks that have such a pair, and there the second weight of each
// pair is widened and goes through vpmaddwd. So the sums are exact.
//
//   5 x 2 sums + 2 of B + 1 of A + 1 product + the ones = 15 registers
#include "kernels/blocks/avx2.h"
#include "kernels/gemm/broadcast_steps.h"

namespace tilework::TW_ISA {
namespace {

constexpr int kQuad = 4;

struct QuadBlock {
  std::int8_t weights[kLanes][kQuad];
  std::uint32_t may_saturate;
};

void pack_quads(const float* rows, Index depth, Index width, void* packed) {
  constexpr float kLargestSafeSum = 128; // 255 times this is within 16 bits.
  auto* to = static_cast<QuadBlock*>(packed);
  for (Index k = 0; k < depth; k += kQuad) {
    for (Index col = 0; col < width; col += kLanes, ++to) {
      Vec block[kQuad];
      for (int i = 0; i < kQuad; ++i) {
        block[i] = load(rows + (k + i) * width + col);
      }
      const Vec largest = at_least(abs(block[0] + block[1]), abs(block[2] + block[3]));
      to->may_saturate = _mm256_movemask_ps(Vec(largest > splat(kLargestSafeSum)));
      interleave(block);
      for (int i = 0; i < kQuad; ++i) {
        store(to->weights[i * kLanes / kQuad], block[i] + kRounder);
      }
    }
  }
}

void unpack_quads(const WeightFormat& /*format*/, const void* packed, Index depth, Index width,
                  float* rows) {
  const auto* from = static_cast<const QuadBlock*>(packed);
  for (Index k = 0; k < depth; k += kQuad) {
    for (Index col = 0; col < width; col += kLanes, ++from) {
      TW_FOR_TILE(i, kQuad, lane, kLanes) {
        rows[(k + i) * width + col + lane] = from->weights[lane][i];
      }
    }
  }
}

struct QuadLoop {
  using A = std::uint8_t;
  static constexpr const char* kName = "int8 quads";
  static constexpr int kRows = 5;
  static constexpr int kVectors = 2;
  static constexpr int kOperations = 2 * kQuad * kLanes;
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

  TW_INLINE static Vec add_quads(Vec sum, Vec a, Vec b) {
    const __m256i pairs = _mm256_maddubs_epi16(__m256i(a), __m256i(b));
    return from_bits(to_bits(sum) + dot_pairs(Bits(pairs), Bits(_mm256_set1_epi16(1))));
  }

  // For measuring the peak. The sum stands in for A, or the product would leave the loop.
  TW_INLINE static Vec multiply_add(Vec sum, Vec /*a*/, Vec b) { return add_quads(sum, sum, b); }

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
      if (b[v].may_saturate != 0) [[unlikely]] {
        const auto seconds = Bits(_mm256_srai_epi16(__m256i(weights[v]), 8));
        TW_UNROLL
        for (int r = 0; r < R; ++r) {
          const auto widened = Bits(_mm256_srli_epi16(__m256i(quad(r)), 8));
          sums[r][v] = from_bits(to_bits(sums[r][v]) + dot_pairs(widened, seconds));
        }
        weights[v] = Vec(_mm256_srli_epi16(_mm256_slli_epi16(__m256i(weights[v]), 8), 8));
        asm volatile("" ::: "memory"); // A is read again, as no registers are left to hold it.
      }
    }
    TW_FOR_TILE(r, R, v, V) {
      sums[r][v] = add_quads(sums[r][v], quad(r), weights[v]);
    }
  }

  template <int P, int R, int V>
  TW_INLINE static void accumulate(Vec (&sums)[P][R][V], const GemmTile& tile) {
    PanelCursor<QuadBlock, P> b(tile);
    const Index depth = tile.a.depth;
    for (Index segment = 0; segment < tile.a.segments; ++segment) {
      const A* a[R];
      TW_UNROLL
      for (int r = 0; r < R; ++r) {
        a[r] = static_cast<const A*>(tile.a.rows[segment * tile.a.stride + r]) + tile.a_skip;
      }
      for (Index k = 0; k < depth; k += kQuad) {
        TW_UNROLL
        for (int p = 0; p < P; ++p) {
          add_products(sums[p], a, k, b[p]);
        }
        b.step(V);
      }
    }
  }
};

} // namespace

extern const GemmKernels kGemmKernels;
constinit const GemmKernels kGemmKernels =
    with_blocks<BroadcastBlocks, IntegerBlocks<ShortDot, SignedDot>>(kBroadcastKernels<QuadLoop>);

} // namespace tilework::TW_ISA
