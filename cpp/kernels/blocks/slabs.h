// Reads slabs into vectors. Only the width of the codes is a template argument: the rest of a
// scheme costs a few predictable branches a block, and would multiply the code by ten.
#pragma once

#include "kernels/blocks/layout.h"
#include "kernels/epilogue.h"
#include "kernels/gemm/contract.h"

namespace tilework::TW_ISA {

// weight = scale * (code - zero) + base
struct BlockTerms {
  Vec scale;
  Vec zero;
  Vec base;
};

// Panels of one width that are read side by side, each `jump` bytes after the last.
struct Streams {
  const std::byte* first;
  Index vectors;
  Index count = 1;
  Index jump = 0;
};

// Walks down the slabs of G vectors of columns together.
template <int B, int G> class SlabCursor {
public:
  // Takes `each` vectors of a stream, from `first` on. Vectors and streams past the last repeat it.
  TW_INLINE SlabCursor(const BlockScheme& scheme, const Slab& slab, const Streams& streams,
                       int each = G, Index first = 0)
      : scheme_(scheme), slab_(slab), block_shift_(__builtin_ctz(scheme.block)),
        slab_stride_(streams.vectors * slab.bytes),
        step_stride_(streams.vectors * slab.step_bytes) {
    TW_UNROLL
    for (int g = 0; g < G; ++g) {
      const std::byte* panel = streams.first + lesser(g / each, streams.count - 1) * streams.jump;
      const Index vector = lesser(first + g % each, streams.vectors - 1);
      terms_[g] = panel + vector * slab.terms_bytes;
      codes_[g] = panel + slab.codes_at(vector, streams.vectors);
    }
  }

  TW_INLINE Index slab_steps() const { return slab_.depth / kStepDepth; }
  TW_INLINE void next_slab() { skip(slab_stride_); }
  TW_INLINE void skip(Index bytes) {
    TW_UNROLL
    for (int g = 0; g < G; ++g) {
      terms_[g] += bytes;
      codes_[g] += bytes;
    }
  }

  // Requests a step's worth of the stream of V vectors that starts with vector g. The hardware
  // looks further ahead by itself, and at 8 bits, with little arithmetic a line, does best alone.
  template <int V> TW_INLINE void prefetch(int g, Index step) const {
    constexpr Index kLead = 256;
    constexpr Index kStepBytes = V * kLanes * (B * kStepDepth / 8 + 4); // With the usual terms.
    TW_UNROLL
    for (Index line = 0; line < (B < 8 ? kStepBytes : 0); line += kCacheLine) {
      prefetch_to_l1(codes_[g] + step * step_stride_ + kLead + line);
    }
  }

  TW_INLINE void read_words(int g, Index step, Bits (&words)[B]) const {
    const std::byte* from = codes_[g] + step * step_stride_;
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
      terms[g] = {scales[g], zeros[g], -minimums[g]};
    }
  }

  // Which of the slab's blocks has row k.
  TW_INLINE Index block_of(Index k) const { return k >> block_shift_; }

private:
  TW_INLINE static void fill(Vec (&to)[G], float value) {
    TW_UNROLL
    for (int g = 0; g < G; ++g) {
      to[g] = splat(value);
    }
  }

  template <class T> TW_INLINE void read(Index part, Index number, Vec (&to)[G]) const {
    TW_UNROLL
    for (int g = 0; g < G; ++g) {
      to[g] = load(reinterpret_cast<const T*>(terms_[g] + part) + number * kLanes);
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
  Index slab_stride_;
  Index step_stride_;
  const std::byte* terms_[G] = {};
  const std::byte* codes_[G] = {};
};

// A lone row times a strip of panels that are V wide. `multiply(streams, sums)` takes up to S
// panels.
//
// A core draws half as much again from memory in several long streams as in one, or in short ones.
// So the strip is cut into S stretches, and the panels that go together are one from each.
template <int V, int S, class Multiply>
TW_INLINE void multiply_strip_row(const GemmTile& tile, Multiply multiply) {
  constexpr Index kPanelCols = V * kLanes;
  constexpr Index kHeldTurns = 16; // An epilogue for each panel would cost a tenth as much as it.
  Vec held[S][kHeldTurns * V];
  const Index whole = tile.cols / kPanelCols;
  const Index stretch = ceil_div(whole, S);
  const Index narrow_cols = tile.cols % kPanelCols;
  for (Index turn = 0; turn < stretch + (narrow_cols != 0 ? 1 : 0); ++turn) {
    const bool narrow = turn == stretch;
    const Index panel = narrow ? whole : turn;
    const Index cols = narrow ? narrow_cols : kPanelCols;
    const Streams streams{static_cast<const std::byte*>(tile.b) + panel * tile.panel_stride,
                          ceil_div(cols, kLanes), narrow ? 1 : ceil_div(whole - turn, stretch),
                          stretch * tile.panel_stride};
    Vec sums[S][V] = {};
    multiply(streams, sums);

    const Index slot = narrow ? 0 : turn % kHeldTurns;
    const bool finishes = slot == kHeldTurns - 1 || turn >= stretch - 1;
    for (Index s = 0; s < streams.count; ++s) {
      __builtin_memcpy(held[s] + slot * V, sums[s], sizeof sums[s]);
      const Index own = panel + s * stretch;
      if (finishes || own == whole - 1) {
        finish_spilled(held[s], (slot + 1) * V, 1, slot * kPanelCols + cols, *tile.epilogue,
                       tile.row, tile.col + (own - slot) * kPanelCols);
      }
    }
  }
}

} // namespace tilework::TW_ISA
