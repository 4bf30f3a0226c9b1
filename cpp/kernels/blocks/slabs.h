// Reads slabs into vectors. Only the width of the codes is a template argument: the rest of a
// scheme costs a few predictable branches a block, and would multiply the code by ten.
#pragma once

#include "kernels/blocks/layout.h"
#include "kernels/epilogue.h"
#include "kernels/gemm/contract.h"

namespace tilework::TW_ISA {

// weight = scale * (code - zero) - minimum
struct BlockTerms {
  Vec scale;
  Vec zero;
  Vec minimum;
};

// Walks down the slabs of G vectors of columns together.
template <int B, int G> class SlabCursor {
public:
  // Of the vectors from `first` on, in panels that are V wide and have `vectors` in all. Any past
  // the last repeat it.
  template <int V>
  TW_INLINE static SlabCursor of_panels(const WeightFormat& format, const void* panels,
                                        Index panel_stride, Index first, Index vectors) {
    SlabCursor cursor(format);
    TW_UNROLL
    for (int g = 0; g < G; ++g) {
      const Index vector = lesser(first + g, vectors - 1);
      cursor.at_[g] = static_cast<const std::byte*>(panels) + vector / V * panel_stride +
                      vector % V * cursor.slab_.bytes;
      cursor.strides_[g] = lesser(V, vectors - vector / V * V) * cursor.slab_.bytes;
    }
    return cursor;
  }

  TW_INLINE const Slab& slab() const { return slab_; }

  TW_INLINE void next_slab() {
    TW_UNROLL
    for (int g = 0; g < G; ++g) {
      at_[g] += strides_[g];
    }
  }

  TW_INLINE void read_words(int g, Index step, Bits (&words)[B]) const {
    const std::byte* from = at_[g] + slab_.codes_at + step * B * sizeof(Bits);
    TW_UNROLL
    for (int word = 0; word < B; ++word) {
      __builtin_memcpy(&words[word], from + word * sizeof(Bits), sizeof(Bits));
    }
  }

  TW_INLINE void read_terms(Index block, BlockTerms (&terms)[G]) const {
    const bool has_factors = slab_.factors != 0;
    const Index own = has_factors ? 0 : block;
    Vec scales[G];
    Vec zeros[G];
    Vec minimums[G];
    read_floats(0, own, scales);
    fill(zeros, 1 << (B - 1));
    fill(minimums, 0);
    if (scheme_.offset == BlockOffset::zero_point) {
      read<std::uint8_t>(slab_.offsets_at, own, zeros);
    } else if (scheme_.offset == BlockOffset::minimum) {
      fill(zeros, 0);
      read_floats(slab_.offsets_at, own, minimums);
      if (has_factors) {
        apply_factors(slab_.offset_factors_at, block, minimums);
      }
    }
    if (has_factors) {
      apply_factors(slab_.scale_factors_at, block, scales);
    }
    TW_UNROLL
    for (int g = 0; g < G; ++g) {
      terms[g] = {scales[g], zeros[g], minimums[g]};
    }
  }

  // Which of the slab's blocks has row k.
  TW_INLINE Index block_of(Index k) const { return k >> block_shift_; }

private:
  TW_INLINE explicit SlabCursor(const WeightFormat& format)
      : scheme_(format.scheme), slab_(format.scheme, kLanes),
        block_shift_(__builtin_ctz(format.scheme.block)) {}

  TW_INLINE static void fill(Vec (&to)[G], float value) {
    TW_UNROLL
    for (int g = 0; g < G; ++g) {
      to[g] = splat(value);
    }
  }

  template <class T> TW_INLINE void read(Index part, Index number, Vec (&to)[G]) const {
    TW_UNROLL
    for (int g = 0; g < G; ++g) {
      to[g] = load(reinterpret_cast<const T*>(at_[g] + part) + number * kLanes);
    }
  }

  TW_INLINE void read_floats(Index part, Index number, Vec (&to)[G]) const {
    if (scheme_.scale_type == DType::float32) {
      read<float>(part, number, to);
    } else {
      read<Half>(part, number, to);
    }
  }

  TW_INLINE void apply_factors(Index part, Index block, Vec (&to)[G]) const {
    Vec factors[G];
    read<std::int8_t>(part, block, factors);
    TW_UNROLL
    for (int g = 0; g < G; ++g) {
      to[g] *= factors[g];
    }
  }

  BlockScheme scheme_;
  Slab slab_;
  int block_shift_;
  const std::byte* at_[G] = {};
  Index strides_[G] = {};
};

// Keeps a stream of weights requested ahead of a lone row, whose arithmetic leaves the hardware too
// few loads in flight to draw memory's bandwidth.
class Lookahead {
public:
  static constexpr Index kLead = 2 << 10;

  TW_INLINE explicit Lookahead(const void* from)
      : ahead_(static_cast<const std::byte*>(from) + kLead) {}

  // For one step of G vectors, which has `bytes` with its share of the terms.
  template <int B, int G> TW_INLINE void request(Index bytes) {
    constexpr Index kMostTerms = 10; // Bytes of a column.
    TW_UNROLL
    for (Index line = 0; line < G * kLanes * (B * kStepDepth / 8 + kMostTerms);
         line += kCacheLine) {
      prefetch_to_l1(ahead_ + line);
    }
    ahead_ += G * bytes;
  }

private:
  const std::byte* ahead_;
};

// The epilogue of a lone row's vectors from `first` on.
template <int G>
TW_INLINE void finish_row(const Vec (&sums)[G], const GemmTile& tile, Index first) {
  Vec spilled[G];
  TW_UNROLL
  for (int g = 0; g < G; ++g) {
    spilled[g] = sums[g];
  }
  const Index col = first * kLanes;
  finish_spilled(spilled, G, 1, lesser(G * kLanes, tile.cols - col), *tile.epilogue, tile.row,
                 tile.col + col);
}

} // namespace tilework::TW_ISA
