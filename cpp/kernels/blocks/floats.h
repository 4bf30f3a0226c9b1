// Block-quantised weights times FP32 rows, on any ISA. Each weight becomes exactly the float that
// it stands for, so the sums are those of the FP32 kernel, which is what multiplies many rows.
#pragma once

#include "kernels/blocks/slabs.h"
#include "kernels/blocks/table.h"
#include "kernels/gemm/microkernel.h"

namespace tilework::TW_ISA {

// Calls use(k, g, weights) for row k of each of the cursor's vectors, in the order of K.
template <int B, int G, class Step, class Use>
TW_INLINE void for_each_weight(SlabCursor<B, G> b, Index depth, Step before_step, Use use) {
  constexpr int kSmallestBlock = 16;
  BlockTerms terms[G];
  for (Index k = 0; k < depth; b.next_slab()) {
    for (Index step = 0; step * kStepDepth < b.slab().depth; ++step, k += kStepDepth) {
      before_step();
      TW_UNROLL
      for (int quad = 0; quad < kStepQuads; ++quad) {
        const Index row = step * kStepDepth + quad * kQuadDepth;
        if (quad * kQuadDepth % kSmallestBlock == 0 && b.block_of(row) != b.block_of(row - 1)) {
          b.read_terms(b.block_of(row), terms);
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
                fma(code - terms[g].zero, terms[g].scale, -terms[g].minimum));
          }
        }
      }
    }
  }
}

template <int B>
void unpack_blocks(const WeightFormat& format, const void* packed, Index depth, Index width,
                   float* rows) {
  constexpr int kAnyPanel = 64;
  for (Index col = 0; col < width; col += kLanes) {
    for_each_weight(
        SlabCursor<B, 1>::template of_panels<kAnyPanel>(format, packed, 0, col / kLanes,
                                                        width / kLanes),
        depth, [] {},
        [&](Index k, int /*g*/, Vec weights)
            TW_INLINE_LAMBDA { store(rows + k * width + col, weights); });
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

  template <int B> static void multiply_row(const WeightFormat& format, const GemmTile& tile) {
    constexpr int G = 4; // Sums that do not wait for each other.
    constexpr int kRowStep = std::is_null_pointer_v<decltype(Loop::kPackA)> ? 1 : kLanes;
    const auto* a = static_cast<const float*>(tile.a.rows[0]);
    const Index vectors = ceil_div(tile.cols, kLanes);
    const Index step_bytes = format.block_bytes / (format.kr / kStepDepth);
    // Panels that are read side by side are requested a turn early.
    Lookahead ahead(static_cast<const std::byte*>(tile.b) +
                    (G > Loop::kVectors ? G / Loop::kVectors * tile.panel_stride : 0));
    for (Index first = 0; first < vectors; first += G) {
      Vec sums[G] = {};
      for_each_weight(
          SlabCursor<B, G>::template of_panels<Loop::kVectors>(format, tile.b, tile.panel_stride,
                                                               first, vectors),
          tile.a.depth, [&]() TW_INLINE_LAMBDA { ahead.request<B, G>(step_bytes); },
          [&](Index k, int g, Vec weights)
              TW_INLINE_LAMBDA { sums[g] = fma(splat(a[k * kRowStep]), weights, sums[g]); });
      finish_row(sums, tile, first);
    }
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
        .multiply_row = multiply_row<S.bits>,
    };
    return kernel;
  }
};

} // namespace tilework::TW_ISA
