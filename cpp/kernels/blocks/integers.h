// Block-quantised weights times rows that are rounded to 8 bits. For each group along K:
//
//   sum += (exact integer dot product) * (row's scale * block's scale) - row's total * offset
//
// Widened weights are bytes and FP32 terms whatever their scheme, so all schemes share the tiles.
// An ISA brings a `Dot`, which derives from `PlainDot` and has:
//
//   kRows                             MR
//   Row                               the Dot for a lone row, whose quads are not arranged
//   kSigned                           whether 8-bit codes are centred first, instead of by a start
//   multiply<Group>(dots, a, read)    sets R x V dot products, where read(v, quad) gives codes
//
// One that holds its products elsewhere than in vectors brings its own `accumulate` instead.
#pragma once

#include "kernels/blocks/floats.h"
#include "kernels/blocks/rounding.h"

namespace tilework::TW_ISA {

inline constexpr int kDotVectors = 2;

struct PlainDot {
  template <int Group> static constexpr const TaskHooks* kHooks = nullptr;

  TW_INLINE static constexpr Index height(Index rows) { return rows; }
  // Of code k of row r, in its group.
  template <int Group> TW_INLINE static Index place(Index /*rows*/, Index r, int k) {
    return r * Group + k;
  }
  TW_INLINE static Bits start(Bits first_pairs, Bits last_pairs) {
    return first_pairs + last_pairs;
  }
  // What a tile of several rows wants done to widened quads.
  template <int B, int Quads> TW_INLINE static void arrange(Bits (& /*quads*/)[Quads]) {}
};

// For ISAs that broadcast a quad of A from memory. `Step` has add(sums, a, b) for a row, and
// total(sum).
template <class Step> struct BroadcastDot : Step {
  using Row = BroadcastDot;

  template <int Group, int R, int V, class Read>
  TW_INLINE static void multiply(Bits (&dots)[R][V], RoundedGroup<Group> a, Read read) {
    TW_FOR_TILE(r, R, v, V) {
      dots[r][v] = Step::kSigned ? Bits{} : to_bits(splat_word(a.start(r)));
    }
    TW_UNROLL
    for (int quad = 0; quad < Group / kQuadDepth; ++quad) {
      Bits weights[V];
      TW_UNROLL
      for (int v = 0; v < V; ++v) {
        weights[v] = read(v, quad);
      }
      TW_UNROLL
      for (int r = 0; r < R; ++r) {
        Step::add(dots[r], to_bits(splat_word(a.data + r * Group + quad * kQuadDepth)), weights);
      }
    }
    TW_FOR_TILE(r, R, v, V) {
      dots[r][v] = Step::total(dots[r][v]);
    }
  }
};

template <int Group> struct WidenedGroup {
  Bits quads[Group / kQuadDepth][kDotVectors];
  Vec scales[kDotVectors];
  Vec offsets[kDotVectors];
};

template <bool Offsets, int Group>
TW_INLINE Vec add_group(Vec sum, Bits dot, RoundedGroup<Group> a, int r, Vec scale, Vec offset) {
  sum = fma(from_integers(dot), splat_word(a.scale(r)) * scale, sum);
  return Offsets ? fma(splat_word(a.total(r)), offset, sum) : sum;
}

template <bool Offsets, int Group, int R, int V>
TW_INLINE void add_tile(const Vec* from, const Bits (&dots)[R][V], RoundedGroup<Group> a,
                        const WidenedGroup<Group>& b, Vec* sums) {
  // Copies, since a store to the sums might change the originals for all that the compiler knows.
  const Vec scales[] = {b.scales[0], b.scales[1]};
  const Vec offsets[] = {b.offsets[0], b.offsets[1]};
  TW_UNROLL
  for (int r = 0; r < R; ++r) {
    Vec row[V];
    TW_UNROLL
    for (int v = 0; v < V; ++v) {
      row[v] = add_group<Offsets>(from[r * V + v], dots[r][v], a, r, scales[v], offsets[v]);
    }
    TW_UNROLL
    for (int v = 0; v < V; ++v) {
      sums[r * V + v] = row[v];
    }
  }
}

// The integer sums fill the registers, so the FP32 ones stay in L1.
template <class Dot, int Group, int R>
void accumulate_groups(const GemmTile& tile, bool offsets, const Vec* from, Vec* sums) {
  constexpr int V = kDotVectors;
  auto a = RoundedGroup<Group>{static_cast<const std::byte*>(tile.a.rows[0]), Dot::height(R)} +
           tile.a_skip / Group;
  const auto* b = static_cast<const WidenedGroup<Group>*>(tile.b);
  const std::byte* ahead = tile.prefetch;
  const Index ahead_step = tile.prefetch_step;
  for (const auto* end = b + tile.a.depth / Group; b != end; ++b, a = a + 1, from = sums) {
    prefetch_to_l2(ahead);
    ahead += ahead_step;
    Bits dots[R][V];
    Dot::template multiply<Group>(
        dots, a, [&](int v, int quad) TW_INLINE_LAMBDA { return b->quads[quad][v]; });
    if (offsets) {
      add_tile<true>(from, dots, a, *b, sums);
    } else {
      add_tile<false>(from, dots, a, *b, sums);
    }
  }
}

template <class Dot, int Group, int... R>
TW_INLINE auto accumulator(Index rows, std::integer_sequence<int, R...> /*heights*/) {
  if constexpr (requires { Dot::template accumulate<Group>; }) {
    return Dot::template accumulate<Group>;
  } else {
    static constexpr decltype(&accumulate_groups<Dot, Group, 1>) kHeights[] = {
        accumulate_groups<Dot, Group, R + 1>...};
    return kHeights[rows - 1];
  }
}

template <class Dot, int Group>
[[gnu::noinline]] void multiply_groups(GemmTile tile, bool offsets) {
  constexpr int V = kDotVectors;
  const auto accumulate =
      accumulator<Dot, Group>(tile.rows, std::make_integer_sequence<int, Dot::kRows>{});
  static constexpr Vec kZeros[Dot::kRows * V] = {};
  Backlog backlog(*tile.epilogue);
  Finisher<V> finish(backlog, tile.row, tile.col, tile.cols);
  for (Index t = 0; t < tile.count; ++t, tile.a.rows += tile.rows) {
    const Index at = t * Dot::kRows * V;
    const Vec* from = tile.resume != nullptr ? static_cast<const Vec*>(tile.resume) + at : kZeros;
    if (tile.suspend != nullptr) {
      accumulate(tile, offsets, from, static_cast<Vec*>(tile.suspend) + at);
    } else {
      Vec sums[Dot::kRows][V] = {};
      finish.template prefetch<Dot::kRows>();
      accumulate(tile, offsets, from, sums[0]);
      finish(sums, tile.rows);
    }
    tile.prefetch += tile.a.depth / Group * tile.prefetch_step;
  }
}

template <class Dot, int B, int Group> struct GroupKernel {
  static constexpr int V = kDotVectors;
  static constexpr int kQuads = Group / kQuadDepth;
  static constexpr bool kCentred = B == 8 && Dot::kSigned;
  static constexpr std::uint32_t kMiddle = 1U << (B - 1);
  using Cursor = SlabCursor<B, V>;

  static void pack_a(const RowTable& a, Index rows, void* packed) {
    round_rows<Dot, Group>(a, rows, kCentred ? 0 : kMiddle, packed);
  }

  template <bool Offsets> static void multiply(const GemmTile& tile) {
    multiply_groups<Dot, Group>(tile, Offsets);
  }

  // What the weight of the middle code is.
  TW_INLINE static Vec offset(const BlockTerms& terms) {
    return fma(splat(kMiddle) - terms.zero, terms.scale, terms.base);
  }

  // Reads the codes of one group.
  struct Codes {
    const Cursor& b;
    Index step;
    int first;

    TW_INLINE Bits operator()(int v, int quad) const {
      Bits words[B];
      b.read_words(v, step, words);
      return extract_quad(words, first + quad) ^ (kCentred ? kMiddle * kEachByte : 0);
    }
  };

  // Calls use(stream, group, terms, codes) for each group of each stream.
  template <class Use>
  TW_INLINE static void for_each_group(Cursor first, const Streams& streams, Index depth, Use use) {
    constexpr int kStepGroups = kStepDepth / Group;
    for (Index group = 0, step = 0; group < depth / Group; group += kStepGroups) {
      Cursor b = first;
      for (Index stream = 0; stream < streams.count; ++stream, b.skip(streams.jump)) {
        b.template prefetch<V>(0, step);
        TW_UNROLL
        for (int i = 0; i < kStepGroups; ++i) {
          BlockTerms terms[V];
          b.read_terms(b.block_of(step * kStepDepth + i * Group), terms);
          use(stream, group + i, terms, Codes{b, step, i * kQuads});
        }
      }
      if (++step == first.slab_steps()) {
        step = 0;
        first.next_slab();
      }
    }
  }

  TW_INLINE static void widen_group(const BlockTerms* terms, Codes codes, WidenedGroup<Group>& to) {
    TW_UNROLL
    for (int v = 0; v < V; ++v) {
      Bits quads[kQuads];
      TW_UNROLL
      for (int quad = 0; quad < kQuads; ++quad) {
        quads[quad] = codes(v, quad);
      }
      Dot::template arrange<B>(quads);
      TW_UNROLL
      for (int quad = 0; quad < kQuads; ++quad) {
        to.quads[quad][v] = quads[quad];
      }
      to.scales[v] = terms[v].scale;
      to.offsets[v] = offset(terms[v]);
    }
  }

  static void widen(const WeightFormat& format, const void* packed, Index depth, Index width,
                    void* widened) {
    auto* to = static_cast<WidenedGroup<Group>*>(widened);
    const Streams panel{static_cast<const std::byte*>(packed), width / kLanes};
    for_each_group(Cursor(format.scheme, Slab(format.scheme, kLanes), panel), panel, depth,
                   [&](Index /*stream*/, Index group, const BlockTerms* terms, Codes codes)
                       TW_INLINE_LAMBDA { widen_group(terms, codes, to[group]); });
  }

  template <bool Offsets>
  TW_INLINE static void add_to_row(Vec (&sums)[V], RoundedGroup<Group> a, const BlockTerms* terms,
                                   Codes codes) {
    Bits dots[1][V];
    Dot::Row::template multiply<Group>(dots, a, codes);
    TW_UNROLL
    for (int v = 0; v < V; ++v) {
      sums[v] = add_group<Offsets>(sums[v], dots[0][v], a, 0, terms[v].scale, offset(terms[v]));
    }
  }

  template <bool Offsets>
  static void multiply_row(const WeightFormat& format, const GemmTile& tile) {
    constexpr int kStreams = 4;
    const RoundedGroup<Group> a{static_cast<const std::byte*>(tile.a.rows[0]), 1};
    const Slab slab(format.scheme, kLanes);
    multiply_strip_row<V, kStreams>(
        tile, [&](const Streams& streams, Vec(*sums)[V]) TW_INLINE_LAMBDA {
          for_each_group(
              Cursor(format.scheme, slab, streams), streams, tile.a.depth,
              [&](Index stream, Index group, const BlockTerms* terms, Codes codes)
                  TW_INLINE_LAMBDA { add_to_row<Offsets>(sums[stream], a + group, terms, codes); });
        });
  }
};

// `Narrow` serves codes of up to 6 bits, and `Wide` those of 8.
template <class Narrow, class Wide = Narrow> struct IntegerBlocks {
  template <BlockScheme S> static consteval GemmKernel kernel() {
    constexpr int kGroup = lesser(S.block, kStepDepth);
    constexpr bool kOffsets = S.offset != BlockOffset::none;
    using Dot = std::conditional_t<S.bits == 8, Wide, Narrow>;
    using Kernel = GroupKernel<Dot, S.bits, kGroup>;
    return {
        .name = "blocks int8",
        .mr = Dot::kRows,
        .a_type = DType::float32,
        .sum_type = DType::float32,
        .b = block_format<S>(kDotVectors),
        .pack_a = Kernel::pack_a,
        .multiply = Kernel::template multiply<kOffsets>,
        .saturate = nullptr,
        .hooks = Dot::template kHooks<kGroup>,
        .widening = {.rounds_a = true,
                     .kr = kGroup,
                     .step_bytes = sizeof(WidenedGroup<kGroup>),
                     .a_bytes = RoundedGroup<kGroup>::kRowBytes,
                     .widen = Kernel::widen,
                     .multiply_row = Kernel::template multiply_row<kOffsets>},
    };
  }
};

} // namespace tilework::TW_ISA
