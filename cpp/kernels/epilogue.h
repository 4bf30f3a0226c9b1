// The one epilogue: scale, bias, residual, activation and conversion of a tile of sums.
#pragma once

#include "kernels/storage.h"

// Visits every register of an R x V tile.
// NOLINTBEGIN(bugprone-macro-parentheses): r and v are being declared.
#define TW_FOR_TILE(r, R, v, V)                                                                    \
  TW_UNROLL for (int r = 0; (r) < (R); ++(r)) TW_UNROLL for (int v = 0; (v) < (V); ++(v))
// NOLINTEND(bugprone-macro-parentheses)

namespace tilework::TW_ISA {

// The whole epilogue on sums in memory, which it overwrites. Rows are `vectors` long.
void finish_spilled(Vec* sums, Index vectors, Index rows, Index cols, const Epilogue& epilogue,
                    Index row, Index col);

// The same for sums whose bits are integers.
void finish_integers(Vec* sums, Index vectors, Index rows, Index cols, const Epilogue& epilogue,
                     Index row, Index col);

// alpha * scale and bias for `count` columns from `col` on.
struct ColumnTerms {
  Vec scale;
  Vec bias;
};

TW_INLINE ColumnTerms column_terms(const Epilogue& epilogue, Index col, Index count) {
  const Vec alpha = splat(epilogue.alpha);
  // The absent bias is -0, since adding +0 would turn a sum of -0 into +0.
  return {epilogue.scale != nullptr ? alpha * load(epilogue.scale + col, count) : alpha,
          epilogue.bias != nullptr ? load(epilogue.bias + col, count) : splat(-0.0F)};
}

template <int R, int V, class T>
TW_INLINE void add_scaled(Vec (&sums)[R][V], Index rows, Vec beta, const T* from, Index stride) {
  TW_FOR_TILE(r, R, v, V) {
    if (r < rows) {
      sums[r][v] = fma(beta, load(from + r * stride + v * kLanes), sums[r][v]);
    }
  }
}

template <int R, int V, class T>
TW_INLINE void store_rows(const Vec (&sums)[R][V], Index rows, T* to, Index stride) {
  TW_UNROLL
  for (int r = 0; r < R; ++r, to += stride) {
    if (r < rows) {
      TW_UNROLL
      for (int v = 0; v + 1 < V; v += 2) {
        store_pair(to + v * kLanes, sums[r][v], sums[r][v + 1]);
      }
      if constexpr (V % 2 != 0) {
        store(to + (V - 1) * kLanes, sums[r][V - 1]);
      }
    }
  }
}

// By the last lane of each line's worth: if rows are not aligned, the tile before had the first.
template <int R, int V> TW_INLINE void prefetch_tile(const void* corner, DType type, Index stride) {
  constexpr int kLineLanes = kCacheLine / sizeof(float);
  constexpr int kLines = ceil_div(V * kLanes, kLineLanes);
  const Index element = size_of(type);
  const Index line_bytes = kLineLanes * element;
  const std::byte* last = static_cast<const std::byte*>(corner) + line_bytes - 1;
  TW_FOR_TILE(r, R, line, kLines) {
    prefetch_to_l1(last + r * (stride * element) + line * line_bytes);
  }
}

// Requests the lines that `finish` will touch: their rows lie too far apart for the hardware.
template <int R, int V>
TW_INLINE void prefetch_output(const Epilogue& epilogue, Index row, Index col) {
  const Destination out = offset(epilogue.out, row, col);
  prefetch_tile<R, V>(out.data, out.type, out.row_stride);
  if (epilogue.residual.data != nullptr && epilogue.residual.data != epilogue.out.data) {
    const Source residual = offset(epilogue.residual, row, col);
    prefetch_tile<R, V>(residual.data, residual.type, residual.row_stride);
  }
}

// Finishes the first `rows` x `cols` of a tile that lies at (row, col) of the output.
//
// Whole vectors under a clamp, which is most of a network, never leave the registers. The rest
// goes through L1, where an activation has registers for its constants. Both give the same bits.
// Kernels that seldom write quantised values leave `Quantizes` off, and are the smaller for it.
template <bool Quantizes = false, int R, int V>
TW_INLINE void finish(Vec (&sums)[R][V], Index rows, Index cols, const Epilogue& epilogue,
                      Index row, Index col) {
  if (cols != V * kLanes || epilogue.activation.kind != ActivationKind::clamp ||
      epilogue.residual.step == 0 || !is_vector_float(epilogue.residual.type) ||
      (!Quantizes && is_byte(epilogue.out.type))) [[unlikely]] {
    Vec spilled[R * V];
    TW_FOR_TILE(r, R, v, V) {
      spilled[r * V + v] = sums[r][v];
    }
    finish_spilled(spilled, V, rows, cols, epilogue, row, col);
    return;
  }

  TW_UNROLL
  for (int v = 0; v < V; ++v) {
    const ColumnTerms terms = column_terms(epilogue, col + v * kLanes, kLanes);
    TW_UNROLL
    for (int r = 0; r < R; ++r) {
      sums[r][v] = fma(sums[r][v], terms.scale, terms.bias);
    }
  }

  if (const Source residual = epilogue.residual; residual.data != nullptr) {
    const Vec beta = splat(epilogue.beta);
    with_type(residual.type, [&]<class T>(T) TW_INLINE_LAMBDA {
      const T* from = static_cast<const T*>(residual.data) + row * residual.row_stride + col;
      add_scaled(sums, rows, beta, from, residual.row_stride);
    });
  }

  const Destination out = epilogue.out;
  if (Quantizes && is_byte(out.type)) {
    Encoder<std::uint8_t> encode(out);
    encode.confine(epilogue.activation.b, epilogue.activation.a);
    TW_FOR_TILE(r, R, v, V) {
      sums[r][v] = encode(sums[r][v]);
    }
    store_rows(sums, rows, static_cast<std::uint8_t*>(out.data) + row * out.row_stride + col,
               out.row_stride);
    return;
  }

  const Vec low = splat(epilogue.activation.b);
  const Vec high = splat(epilogue.activation.a);
  TW_FOR_TILE(r, R, v, V) {
    sums[r][v] = clamp(sums[r][v], low, high);
  }

  with_type(out.type, [&]<class T>(T) TW_INLINE_LAMBDA {
    store_rows(sums, rows, static_cast<T*>(out.data) + row * out.row_stride + col, out.row_stride);
  });
}

} // namespace tilework::TW_ISA
