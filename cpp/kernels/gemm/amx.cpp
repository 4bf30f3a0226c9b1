// BF16 and INT8 on AMX. A step multiplies 32 rows by 32 columns over 64 bytes of K, with four loads
// for four products:
//
//            | tmm6  tmm7
//       -----+-----------
//       tmm4 | tmm0  tmm1
//       tmm5 | tmm2  tmm3
//
// B is VNNI's panel of words, of which a tile takes every other vector. A is packed step by step,
// with 64 bytes from each row. The sums reach the vector registers, and the epilogue, through L1.
#include "kernels/gemm/tiles.h"
#include "kernels/gemm/vnni.h"

namespace tilework::TW_ISA {
namespace {

constexpr int kRows = 2 * kTileRows;
constexpr int kVectors = 2;
constexpr Index kTileBytes = Index{kTileRows} * kTileRowBytes;

// Rows past the last are zeros, up to a whole tile, and so is K up to a whole step.
template <class A> void pack_steps(const RowTable& a, Index rows, void* packed) {
  const Index height = round_up(rows, kTileRows);
  const Index segment_bytes = a.depth * Index{sizeof(A)};
  const Index row_bytes = round_up(a.segments * segment_bytes, kTileRowBytes);
  for (Index r = 0; r < height; ++r) {
    const auto place = [&](Index at) TW_INLINE_LAMBDA {
      return static_cast<std::uint32_t*>(packed) + (at / kTileRowBytes * height + r) * kLanes +
             at % kTileRowBytes / 4;
    };
    const Index filled = r < rows ? a.segments * segment_bytes : 0;
    for (Index at = filled / kTileRowBytes * kTileRowBytes; at < row_bytes; at += kTileRowBytes) {
      store(reinterpret_cast<float*>(place(at)), Vec{});
    }
    for (Index at = 0, segment = 0; at < filled; ++segment) {
      const auto* from = static_cast<const std::byte*>(a.rows[segment * a.stride + r]);
      for (const Index end = at + segment_bytes; at < end;) {
        const Index bytes = lesser(end - at, kTileRowBytes - at % kTileRowBytes);
        Vec words;
        load_masked(reinterpret_cast<float*>(&words), reinterpret_cast<const float*>(from),
                    bytes / 4);
        store(reinterpret_cast<float*>(place(at)), words, bytes / 4);
        from += bytes;
        at += bytes;
      }
    }
  }
}

// H x V tiles of sums.
template <class A, int H, int V> struct Sums {
  static constexpr Index kStride = V * sizeof(Vec);

  template <class Visit> TW_INLINE static void for_each(Visit visit) {
    for_each_constant<H * V>([&](auto i) TW_INLINE_LAMBDA {
      visit(std::integral_constant<int, 2 * (i / V) + i % V>{}, i / V * kTileRows * V + i % V);
    });
  }

  TW_INLINE static void start(const Vec* from) {
    for_each([&](auto tile, int at) TW_INLINE_LAMBDA {
      from != nullptr ? load_tile<tile>(from + at, kStride) : zero_tile<tile>();
    });
  }

  TW_INLINE static void save(Vec* to) {
    for_each([&](auto tile, int at) TW_INLINE_LAMBDA { store_tile<tile>(to + at, kStride); });
  }

  // Tiles are not renamed, so each is loaded just before its first product.
  TW_INLINE static void add_step(const std::byte* a, const Vec* b) {
    for_each([&](auto tile, int /*at*/) TW_INLINE_LAMBDA {
      constexpr int h = tile / 2;
      constexpr int v = tile % 2;
      if constexpr (v == 0) {
        load_tile<4 + h>(a + h * kTileBytes, kTileRowBytes);
      }
      if constexpr (h == 0) {
        load_tile<6 + v>(b + v, kStride);
      }
      multiply_tile<A, tile, 4 + h, 6 + v>();
    });
  }

  TW_INLINE static void accumulate(const GemmTile& tile) {
    const auto* a =
        static_cast<const std::byte*>(tile.a.rows[0]) + tile.a_skip * sizeof(A) * H * kTileRows;
    const auto* b = static_cast<const Vec*>(tile.b);
    const std::byte* ahead = tile.prefetch;
    Index words = tile.a.depth * Index{sizeof(A)} / 4;
    for (; words >= kTileRows; words -= kTileRows, a += H * kTileBytes, b += kTileRows * V) {
      add_step(a, b);
      const std::byte* reached = ahead + kTileRows * tile.prefetch_step;
      for (; ahead < reached; ahead += kCacheLine) {
        prefetch_to_l2(ahead);
      }
      ahead = reached;
    }
    if (words > 0) { // The panel ends within a step.
      Vec last[kTileRows * V] = {};
      __builtin_memcpy(last, b, words * kStride);
      add_step(a, last);
    }
  }
};

template <class A, int V> void finish_sums(Vec* sums, const GemmTile& tile) {
  constexpr int R = 8;
  constexpr bool kOnBytes = sizeof(A) == 1;
  Bits starts[V] = {};
  if constexpr (kOnBytes) {
    __builtin_memcpy(starts, tile.epilogue->column_sums + tile.col, sizeof starts);
    for (Bits& start : starts) {
      start *= static_cast<std::uint32_t>(-tile.epilogue->zero_point);
    }
    if (tile.epilogue->out.type == DType::int32) {
      for (Index i = 0; i < tile.rows * V; ++i) {
        sums[i] = from_bits(to_bits(sums[i]) + starts[i % V]);
      }
      return finish_integers(sums, V, tile.rows, tile.cols, *tile.epilogue, tile.row, tile.col);
    }
  }
  Backlog backlog(*tile.epilogue);
  Finisher<V, kOnBytes ? Bytes::adds_and_writes : Bytes::never> finish(backlog, tile.row, tile.col,
                                                                       tile.cols);
  for (Index row = 0; row < tile.rows; row += R, sums += R * V) {
    Vec some[R][V];
    TW_FOR_TILE(r, R, v, V) {
      const Vec sum = sums[r * V + v];
      some[r][v] = kOnBytes ? from_integers(to_bits(sum) + starts[v]) : sum;
    }
    finish(some, lesser(R, tile.rows - row));
  }
}

template <class A, int H, int V> void multiply_tiles(const GemmTile& first) {
  GemmTile tile = first;
  for (Index t = 0; t < tile.count; ++t, tile.a.rows += tile.rows, tile.row += tile.rows) {
    const Index at = t * kRows * kVectors;
    Sums<A, H, V>::start(tile.resume != nullptr ? static_cast<const Vec*>(tile.resume) + at
                                                : nullptr);
    Sums<A, H, V>::accumulate(tile);
    tile.prefetch += tile.a.depth * Index{sizeof(A)} / 4 * tile.prefetch_step;
    if (tile.suspend != nullptr) {
      Sums<A, H, V>::save(static_cast<Vec*>(tile.suspend) + at);
    } else {
      Vec sums[H * kTileRows * V];
      Sums<A, H, V>::save(sums);
      finish_sums<A, V>(sums, tile);
    }
  }
}

// A tile's loads are streams enough, so a strip's panels take turns.
template <class A> void multiply_panels(const GemmTile& whole) {
  static constexpr decltype(&multiply_tiles<A, 1, 1>) kShapes[][kVectors] = {
      {multiply_tiles<A, 1, 1>, multiply_tiles<A, 1, 2>},
      {multiply_tiles<A, 2, 1>, multiply_tiles<A, 2, 2>}};
  constexpr Index kColumns = Index{kVectors} * kLanes;
  GemmTile tile = whole;
  tile.count = whole.cols > kColumns ? 1 : whole.count;
  for (; tile.col < whole.col + whole.cols; tile.col += kColumns) {
    tile.cols = lesser(whole.cols, kColumns);
    kShapes[(tile.rows - 1) / kTileRows][(tile.cols - 1) / kLanes](tile);
    tile.b = static_cast<const std::byte*>(tile.b) + tile.panel_stride;
  }
}

template <class A> constexpr int kTileOperations = 2 * kTileRows * kTileBytes / sizeof(A);

template <class A> double saturate_tiles(Index rounds) {
  for (Index round = 0; round < rounds; ++round) {
    for_each_constant<4>([](auto tile) { multiply_tile<A, tile, 4 + tile / 2, 6 + tile % 2>(); });
  }
  return static_cast<double>(rounds) * 4 * kTileOperations<A>;
}

template <class A, class B> consteval GemmKernel on_tiles(const char* name) {
  return {
      .name = name,
      .mr = kRows,
      .a_type = kDTypeOf<A>,
      .sum_type = sizeof(A) == 1 ? DType::int32 : DType::float32,
      .b = kPlainFormat<B, kVectors, 4 / sizeof(A), true>,
      .pack_a = pack_steps<A>,
      .multiply = multiply_panels<A>,
      .saturate = saturate_tiles<A>,
      .operations_per_cycle = kTileOperations<A> / kTileRows,
      .depth_step = kTileRowBytes / sizeof(A),
      .hooks = &kTileHooks<kTileRowBytes>,
  };
}

constexpr GemmKernel kDenseKernels[] = {on_tiles<BFloat16, BFloat16>("bf16"),
                                        on_tiles<std::uint8_t, std::int8_t>("int8")};

// Blocks: a step is one group, whose integer sums the vectors scale while the tiles make the next
// group's. A tile may read on past the last row, within the room that a full one has.
struct TileDot : PlainDot {
  using Row = BroadcastDot<BlockStep>;
  static constexpr int kRows = kTileRows;
  static constexpr bool kSigned = false;
  template <int Group> static constexpr const TaskHooks* kHooks = &kTileHooks<Group>;

  template <int Group>
  TW_INLINE static void multiply(Vec* dots, RoundedGroup<Group> a, const WidenedGroup<Group>& b) {
    constexpr Index kStride = kDotVectors * sizeof(Vec);
    load_tile<4>(a.data, Group);
    for_each_constant<kDotVectors>([&](auto v) TW_INLINE_LAMBDA {
      zero_tile<v>();
      load_tile<6 + v>(&b.quads[0][v], kStride);
      multiply_tile<std::int8_t, v, 4, 6 + v>();
    });
    for_each_constant<kDotVectors>([&](auto v)
                                       TW_INLINE_LAMBDA { store_tile<v>(dots + v, kStride); });
  }

  template <bool Offsets, int Group>
  TW_INLINE static void add_rows(const Vec* from, const Vec* dots, RoundedGroup<Group> a,
                                 const WidenedGroup<Group>& b, Vec* sums) {
    const Vec scales[] = {b.scales[0], b.scales[1]};
    const Vec offsets[] = {b.offsets[0], b.offsets[1]};
    for (int r = 0, i = 0; r < a.height; ++r) {
      const Bits start = to_bits(splat_word(a.start(r)));
      TW_UNROLL
      for (int v = 0; v < kDotVectors; ++v, ++i) {
        sums[i] =
            add_group<Offsets>(from[i], to_bits(dots[i]) + start, a, r, scales[v], offsets[v]);
      }
    }
  }

  template <int Group>
  static void accumulate(const GemmTile& tile, bool offsets, const Vec* from, Vec* sums) {
    auto a = RoundedGroup<Group>{static_cast<const std::byte*>(tile.a.rows[0]), tile.rows} +
             tile.a_skip / Group;
    const auto* b = static_cast<const WidenedGroup<Group>*>(tile.b);
    const Index groups = tile.a.depth / Group;
    Vec dots[2][kRows * kDotVectors];
    for (Index group = 0; group <= groups; ++group) {
      if (group < groups) {
        prefetch_to_l2(tile.prefetch + group * tile.prefetch_step);
        multiply(dots[group % 2], a + group, b[group]);
      }
      if (const Index done = group - 1; done >= 0) {
        offsets ? add_rows<true>(from, dots[done % 2], a + done, b[done], sums)
                : add_rows<false>(from, dots[done % 2], a + done, b[done], sums);
        from = sums;
      }
    }
  }
};

} // namespace

extern const GemmKernels kGemmKernels;
constinit const GemmKernels kGemmKernels = with_blocks<IntegerBlocks<TileDot>>({kDenseKernels, 2});

} // namespace tilework::TW_ISA
