// Block-quantised weights times FP32 rows, on any ISA. Each weight becomes exactly the float that
// it stands for, so the sums are those of the FP32 kernel, which is what multiplies many rows.
#pragma once

#include "kernels/blocks/slabs.h"
#include "kernels/blocks/table.h"
#include "kernels/gemm/microkernel.h"

namespace tilework::TW_ISA {

// Calls use(k, g, weights) for row k of each of the cursor's vectors, in the order of K. A stream
// has V of them.
//
// A weight is rounded once. Unless the zero is `Subtracted` first, that takes a fused multiply-add
// and a zero that is 0 or a power of two.
template <bool Subtracted, int V, int B, int G, class Use>
TW_INLINE void for_each_weight(SlabCursor<B, G> b, Index depth, Use use) {
  constexpr int kSmallestBlock = 16;
  BlockTerms terms[G];
  for (Index k = 0; k < depth; b.next_slab()) {
    for (Index step = 0; step < b.slab_steps(); ++step, k += kStepDepth) {
      TW_UNROLL
      for (int g = 0; g < G; g += V) {
        b.template prefetch<V>(g, step);
      }
      TW_UNROLL
      for (int quad = 0; quad < kStepQuads; ++quad) {
        const Index row = step * kStepDepth + quad * kQuadDepth;
        if (quad * kQuadDepth % kSmallestBlock == 0 && b.block_of(row) != b.block_of(row - 1)) {
          b.read_terms(b.block_of(row), terms);
          TW_UNROLL
          for (int g = 0; g < (Subtracted ? 0 : G); ++g) {
            terms[g].base = fma(-terms[g].zero, terms[g].scale, terms[g].base);
          }
        }
        TW_UNROLL
        for (int g = 0; g < G; ++g) {
          Bits words[B];
          b.read_words(g, step, words);
          const Bits codes = extract_quad(words, quad);
          TW_UNROLL
          for (int i = 0; i < kQuadDepth; ++i) {
            const Vec code = from_integers((codes >> (8 * i)) & 0xFFU);
            use(k + quad * kQuadDepth + i, g,
                fma(Subtracted ? code - terms[g].zero : code, terms[g].scale, terms[g].base));
          }
        }
      }
    }
  }
}

template <int B>
void unpack_blocks(const WeightFormat& format, const void* packed, Index depth, Index width,
                   float* rows) {
  const Slab slab(format.scheme, kLanes);
  const Streams panel{static_cast<const std::byte*>(packed), width / kLanes};
  for (Index col = 0; col < width; col += kLanes) {
    const SlabCursor<B, 1> b(format.scheme, slab, panel, 1, col / kLanes);
    for_each_weight<true, 1>(b, depth, [&](Index k, int /*g*/, Vec weights) TW_INLINE_LAMBDA {
      store(rows + k * width + col, weights);
    });
  }
}

template <BlockScheme S> consteval WeightFormat block_format(int vectors) {
  constexpr Slab kSlab(S, kLanes);
  return {
      .type = DType::float32,
      .nr = vectors * kLanes,
      .kr = kSlab.depth,
      .lanes = kLanes,
      .block_bytes = kSlab.bytes,
      .has_column_sums = false,
      .pack = nullptr,
      .unpack = unpack_blocks<S.bits>,
      .scheme = S,
  };
}

// `Loop` is the FP32 kernel's. Its panels are dense rows, which is what `unpack` writes.
template <class Loop> struct FloatBlocks {
  template <int B>
  static void widen(const WeightFormat& format, const void* packed, Index depth, Index width,
                    void* widened) {
    unpack_blocks<B>(format, packed, depth, width, static_cast<float*>(widened));
  }

  template <int B, bool Subtracted>
  static void multiply_row(const WeightFormat& format, const GemmTile& tile) {
    constexpr int V = Loop::kVectors;
    constexpr int G = 4; // Sums that do not wait for each other.
    constexpr int kRowStep = std::is_null_pointer_v<decltype(Loop::kPackA)> ? 1 : kLanes;
    const auto* a = static_cast<const float*>(tile.a.rows[0]);
    const Slab slab(format.scheme, kLanes);
    multiply_strip_row<V, G / V>(tile, [&](const Streams& streams, Vec(*to)[V]) TW_INLINE_LAMBDA {
      Vec sums[G] = {};
      for_each_weight<Subtracted, V>(SlabCursor<B, G>(format.scheme, slab, streams, V),
                                     tile.a.depth,
                                     [&](Index k, int g, Vec weights) TW_INLINE_LAMBDA {
                                       sums[g] = fma(splat(a[k * kRowStep]), weights, sums[g]);
                                     });
      __builtin_memcpy(to, sums, sizeof sums);
    });
  }

  template <BlockScheme S> static consteval GemmKernel kernel() {
    GemmKernel kernel = kGemmKernel<Loop>;
    kernel.name = "blocks";
    kernel.b = block_format<S>(Loop::kVectors);
    kernel.widening = {
        .rounds_a = false,
        .kr = 1,
        .step_bytes = Loop::kVectors * sizeof(Vec),
        .a_bytes = sizeof(float),
        .widen = widen<S.bits>,
        .multiply_row = multiply_row < S.bits,
        S.offset == BlockOffset::zero_point || kLanes == 1 >,
    };
    return kernel;
  }
};

} // namespace tilework::TW_ISA
