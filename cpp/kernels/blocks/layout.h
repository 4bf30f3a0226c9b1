// The bytes of block-quantised weights, for baseline code and every ISA.
//
// What `WeightFormat` calls a block is a slab here: KR rows of one vector of columns. Each of its
// parts is a run of vectors with a lane for each column, so no kernel ever adds across lanes. It
// has steps of codes, and terms:
//
//   | scales | offsets | factors of the scale | factors of the offset |
//
// The slabs across a panel are interleaved, so that a kernel reads them in the order of memory:
//
//   | terms 0 | terms 1 | step 0 of slab 0 | step 0 of slab 1 | step 1 of slab 0 | ...
//
// A quad is the codes of four neighbours along K, a byte each in a 32-bit lane, as dot products
// take them. A step is eight quads, which codes of B bits hold in B words. The first B quads lie in
// the low bits of those words' bytes, and the others run on through the bits left over:
//
//   5 bits, a byte of each word   555 00000 | 655 11111 | 666 22222 | 776 33333 | 777 44444
#pragma once

#include "kernels/weight_format.h"

namespace tilework {

inline constexpr int kQuadDepth = 4;
inline constexpr int kStepQuads = 8;
inline constexpr int kStepDepth = kStepQuads * kQuadDepth;
inline constexpr std::uint32_t kEachByte = 0x01010101;

struct Slab {
  TW_SHARED constexpr Slab(const BlockScheme& scheme, Index lanes)
      : depth(greater(greater(scheme.block, scheme.super_block), kStepDepth)),
        blocks(depth / scheme.block), scales(scheme.super_block != 0 ? 1 : blocks),
        factors(scheme.super_block != 0 ? blocks : 0),
        offset_size(scheme.offset == BlockOffset::minimum      ? size_of(scheme.scale_type)
                    : scheme.offset == BlockOffset::zero_point ? 1
                                                               : 0),
        offsets_at(scales * lanes * size_of(scheme.scale_type)),
        scale_factors_at(offsets_at + scales * lanes * offset_size),
        offset_factors_at(scale_factors_at + factors * lanes),
        terms_bytes(round_up(offset_factors_at + (offset_size != 0 ? factors * lanes : 0),
                             size_of(scheme.scale_type))),
        step_bytes(kStepDepth * lanes * scheme.bits / 8),
        bytes(terms_bytes + depth / kStepDepth * step_bytes) {}

  // Where a slab's first step lies, among `vectors` slabs.
  TW_SHARED constexpr Index codes_at(Index vector, Index vectors) const {
    return vectors * terms_bytes + vector * step_bytes;
  }

  Index depth;
  Index blocks; // These three count for one column.
  Index scales;
  Index factors;
  Index offset_size;
  Index offsets_at;
  Index scale_factors_at;
  Index offset_factors_at;
  Index terms_bytes;
  Index step_bytes;
  Index bytes;
};

// The bits of a quad that lie in one word, as `(word >> shift) & mask`.
struct QuadPiece {
  int shift;
  std::uint32_t mask;
};

TW_SHARED constexpr QuadPiece quad_piece(int bits, int quad, int word) {
  if (quad < bits) {
    return {0, quad == word ? ((1U << bits) - 1) * kEachByte : 0};
  }
  const int spare = 8 - bits;
  const int first =
      word * spare - (quad - bits) * bits; // The bit that the word's spare ones start.
  const Index begin = greater(first, 0);
  const Index end = lesser(first + spare, bits);
  return begin < end ? QuadPiece{bits - first, ((1U << end) - (1U << begin)) * kEachByte}
                     : QuadPiece{0, 0};
}

// `Word` is a lane, or a vector of them.
template <int B, class Word> TW_SHARED Word extract_quad(const Word (&words)[B], int quad) {
  Word codes{};
  TW_UNROLL
  for (int word = 0; word < B; ++word) {
    const QuadPiece piece = quad_piece(B, quad, word);
    codes |= (words[word] >> piece.shift) & piece.mask;
  }
  return codes;
}

template <int B>
TW_SHARED void insert_quad(std::uint32_t (&words)[B], int quad, std::uint32_t codes) {
  TW_UNROLL
  for (int word = 0; word < B; ++word) {
    const QuadPiece piece = quad_piece(B, quad, word);
    words[word] |= (codes & piece.mask) << piece.shift;
  }
}

} // namespace tilework
