// Data movement: conversion, broadcast and transposition.
#include <utility>

#include "kernels/rows.h"
#include "kernels/runs.h"
#include "kernels/vector_kernels.h"

namespace tilework::TW_ISA {
namespace {

// In these three, `from` is dense down its columns. A block is at most a vector each way.
// If `room` is not 0, stores may run over the ends of rows, within that many elements of `to`.
template <class From, class To>
TW_INLINE void transpose_block(const From* from, Index step, To* to, Index row_stride, Index rows,
                               Index cols, Index room) {
  Vec block[kLanes];
  TW_UNROLL
  for (int i = 0; i < kLanes; ++i) {
    block[i] = i < cols ? load(from + i * step, rows) : Vec{};
  }
  transpose(block);
  TW_UNROLL
  for (int i = 0; i < kLanes; ++i) {
    if (i < rows) {
      store(to + i * row_stride, block[i], room > 0 ? room - i * row_stride : cols);
    }
  }
}

// Two columns of 16-bit elements travel in each lane, which halves the shuffles.
template <class T>
TW_INLINE void transpose_pairs(const T* from, Index step, T* to, Index row_stride) {
  const auto words = [&](Index col) TW_INLINE_LAMBDA {
    return load_words(reinterpret_cast<const BFloat16*>(from + col * step));
  };
  Vec block[kLanes];
  TW_UNROLL
  for (int i = 0; i < kLanes; ++i) {
    block[i] = from_bits(words(2 * i) | words(2 * i + 1) << 16);
  }
  transpose(block);
  TW_UNROLL
  for (int i = 0; i < kLanes; ++i) {
    __builtin_memcpy(static_cast<void*>(to + i * row_stride), &block[i], sizeof(Vec));
  }
}

// A vector of place(0), place(1) and so on.
TW_INLINE Bits by_lane(auto place) {
  return [&]<unsigned... Lane>(std::integer_sequence<unsigned, Lane...>) TW_INLINE_LAMBDA {
    return Bits{place(Lane)...};
  }(std::make_integer_sequence<unsigned, kLanes>{});
}

// Planes of up to four columns, such as RGB, into dense rows. Each store runs over into the rows of
// the next, short of the end.
template <int Cols, class From, class To>
void interleave_planes(const From* from, Index step, To* to, Index rows) {
  // Of a vector of rows of four.
  const Bits kept = by_lane([](unsigned lane) { return (lane / Cols * 4 + lane % Cols) % kLanes; });
  const auto move = [&](Index row, Index count) TW_INLINE_LAMBDA {
    Vec planes[4] = {};
    TW_UNROLL
    for (int i = 0; i < Cols; ++i) {
      planes[i] = load(from + i * step + row, count);
    }
    interleave(planes);
    TW_UNROLL
    for (int i = 0; i < 4; ++i) {
      if (const Index done = i * kLanes / 4; done < count) {
        store(to + (row + done) * Cols, permute(planes[i], kept), (count - done) * Cols);
      }
    }
  };
  Index row = 0;
  for (; row + 2 * kLanes <= rows; row += kLanes) {
    move(row, 2 * kLanes);
  }
  for (; row < rows; row += kLanes) {
    move(row, rows - row);
  }
}

// The reverse: dense columns of up to four rows, into a plane for each row.
template <int Rows, class From, class To>
void separate_planes(const From* from, To* to, Index row_stride, Index cols) {
  const auto move = [&](Index col, Index count) TW_INLINE_LAMBDA {
    Vec planes[Rows] = {};
    TW_UNROLL
    for (unsigned i = 0; i < Rows; ++i) {
      const Index first = Index{i} * kLanes;
      const Vec x = load(from + col * Rows + first, greater(count * Rows - first, 0));
      TW_UNROLL
      for (unsigned row = 0; row < Rows; ++row) {
        const Bits places = by_lane([row](unsigned lane) { return lane * Rows + row; });
        planes[row] = places / kLanes == i ? permute(x, places % kLanes) : planes[row];
      }
    }
    TW_UNROLL
    for (int row = 0; row < Rows; ++row) {
      store(to + row * row_stride + col, planes[row], count);
    }
  };
  Index col = 0;
  for (; col + kLanes <= cols; col += kLanes) {
    move(col, kLanes);
  }
  if (col < cols) {
    move(col, cols - col);
  }
}

template <class From, class To>
void transpose_matrix(const From* from, Index step, To* to, Index row_stride, Index rows,
                      Index cols) {
  if constexpr (kLanes >= 4) {
    if (cols >= 2 && cols <= 4 && row_stride == cols) {
      constexpr void (*kByCols[])(const From*, Index, To*, Index) = {
          interleave_planes<2>, interleave_planes<3>, interleave_planes<4>};
      kByCols[cols - 2](from, step, to, rows);
      return;
    }
    if (rows >= 2 && rows <= 4 && rows < kLanes && step == rows) {
      constexpr void (*kByRows[])(const From*, To*, Index, Index) = {
          separate_planes<2>, separate_planes<3>, separate_planes<4>};
      kByRows[rows - 2](from, to, row_stride, cols);
      return;
    }
  }
  // Short dense rows are stored whole: the next row overwrites the excess.
  const bool spills_over = cols < kLanes && row_stride == cols;
  for (Index row = 0; row < rows; row += kLanes, from += kLanes, to += kLanes * row_stride) {
    Index col = 0;
    if (row + kLanes <= rows) {
      if constexpr (sizeof(To) == 2 && kDTypeOf<From> == kDTypeOf<To>) {
        for (; col + 2 * kLanes <= cols; col += 2 * kLanes) {
          transpose_pairs(from + col * step, step, to + col, row_stride);
        }
      }
      for (; col + kLanes <= cols; col += kLanes) {
        transpose_block(from + col * step, step, to + col, row_stride, kLanes, kLanes, 0);
      }
    }
    for (; col < cols; col += kLanes) {
      transpose_block(from + col * step, step, to + col, row_stride, rows - row, cols - col,
                      spills_over ? (rows - row) * cols : 0);
    }
  }
}

template <class From, class To> void gather_run(const From* from, Index step, To* to, Index count) {
  constexpr Index kBatch = 64;
  From gathered[kBatch];
  for (Index begin = 0; begin < count; begin += kBatch) {
    const Index size = lesser(kBatch, count - begin);
    for (Index i = 0; i < size; ++i) {
      gathered[i] = from[(begin + i) * step];
    }
    move_run(gathered, to + begin, size);
  }
}

template <class From, class To>
void copy_as(const Source source, const Destination destination, Index rows, Index cols) {
  const From* from = static_cast<const From*>(source.data);
  To* to = static_cast<To*>(destination.data);
  if (source.step != 1 && source.row_stride == 1 && rows > 1) {
    transpose_matrix(from, source.step, to, destination.row_stride, rows, cols);
    return;
  }
  for (Index r = 0; r < rows; ++r, from += source.row_stride, to += destination.row_stride) {
    if (source.step == 1) {
      move_run(from, to, cols);
    } else if (source.step == 0) {
      const Vec x = load_splat(from);
      for (Index i = 0; i < cols; i += kLanes) {
        store(to + i, x, cols - i);
      }
    } else {
      gather_run(from, source.step, to, cols);
    }
  }
}

// What is not a plain move goes through a block of floats in L1.
template <class From>
void requantize(const Source& from, const Destination& to, Index rows, Index cols) {
  constexpr Index kBlock = 4096;
  alignas(kCacheLine) float block[kBlock + kLanes];
  const Decoder<From> decode(from);
  const Index block_cols = lesser(cols, kBlock / 16);
  const Index block_rows = kBlock / greater(block_cols, 1) / 16 * 16;
  for (Index row = 0; row < rows; row += block_rows) {
    for (Index col = 0; col < cols; col += block_cols) {
      const Index height = lesser(block_rows, rows - row);
      const Index width = lesser(block_cols, cols - col);
      copy_as<From, float>(offset(from, row, col), {block, DType::float32, width}, height, width);
      // Short dense rows, such as RGB pixels, go out as one.
      const Index joined = to.row_stride == width ? height : 1;
      write_vectors(offset(to, row, col), height / joined, width * joined,
                    [&](Index r, Index v) { return decode(load(block + r * width + v * kLanes)); });
    }
  }
}

} // namespace

void copy(const Source& source, const Destination& to, Index rows, Index cols) {
  Source from = source;
  if ((from.step == 1 || cols == 1) && from.row_stride == cols && to.row_stride == cols) {
    from.step = 1; // The rows are one run, as are RGB pixels or a grey plane.
    cols *= rows;
    rows = lesser(rows, 1);
  }
  if (is_vector_float(from.type) && is_vector_float(to.type)) {
    with_type(from.type, [&]<class From>(From) {
      with_type(to.type, [&]<class To>(To) { copy_as<From, To>(from, to, rows, cols); });
    });
  } else if (from.step == 1 && holds_alike(from, to)) {
    for (Index r = 0; r < rows; ++r) {
      __builtin_memcpy(offset(to, r, 0).data, offset(from, r, 0).data, cols);
    }
  } else if (from.step == 1 && to.type == DType::float32) {
    read_vectors(from, rows, cols,
                 [out = static_cast<float*>(to.data), stride = to.row_stride,
                  cols](Index r, Index v, Vec x) {
                   store(out + r * stride + v * kLanes, x, cols - v * kLanes);
                 });
  } else {
    with_storage(from.type, [&]<class From>(From) { requantize<From>(from, to, rows, cols); });
  }
}

} // namespace tilework::TW_ISA
