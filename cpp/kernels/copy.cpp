// Data movement: conversion, broadcast, transposition, and windows gathered into rows.
#include "kernels/rows.h"
#include "kernels/vector_kernels.h"

namespace tilework::TW_ISA {
namespace {

template <class From, class To> TW_INLINE void move_vector(const From* from, To* to, Index count) {
  store(to, load(from, count), count);
}

template <class From, class To> TW_INLINE void move_run(const From* from, To* to, Index count) {
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    if constexpr (kDTypeOf<From> == kDTypeOf<To>) {
      __builtin_memcpy(to + i, from + i, kLanes * sizeof(To));
    } else {
      move_vector(from + i, to + i, kLanes);
    }
  }
  // A last vector that overlaps the one before is quicker than a partial one.
  if (i < count && i > 0) {
    move_vector(from + count - kLanes, to + count - kLanes, kLanes);
  } else if (i < count) {
    move_vector(from, to, count);
  }
}

template <class T> TW_INLINE void zero_run(T* to, Index count) {
  for (Index i = 0; i < count; i += kLanes) {
    store(to + i, Vec{}, count - i);
  }
}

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

template <class From, class To>
void transpose_matrix(const From* from, Index step, To* to, Index row_stride, Index rows,
                      Index cols) {
  // Short dense rows, such as RGB pixels, are stored whole: the next row overwrites the excess.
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

template <class From, class To>
void gather_windows_as(const Windows windows, Range pixels, const Destination destination) {
  const auto& [source, channels, y, x] = windows;
  const Index line = x.kernel * channels;
  const bool taps_adjoin = x.dilation == 1 && source.row_stride == channels;
  To* row = static_cast<To*>(destination.data);
  PixelCursor at(windows, pixels.begin);
  for (Index p = 0; p < pixels.size(); ++p, at.step(windows), row += destination.row_stride) {
    const Range ys = y.taps_within(at.row, 0, y.input);
    const Range xs = x.taps_within(at.column, 0, x.input);
    const Index written = ys.size() * xs.size() == windows.taps() ? y.kernel * line : 0;
    zero_run(row + written, destination.row_stride - written);
    for (Index ky = ys.begin; ky < ys.end; ++ky) {
      const Index first = windows.pixel(at.image, y.origin(at.row) + ky * y.dilation,
                                        x.origin(at.column) + xs.begin * x.dilation);
      const From* from = static_cast<const From*>(source.data) + first * source.row_stride;
      To* to = row + ky * line + xs.begin * channels;
      if (taps_adjoin) {
        move_run(from, to, xs.size() * channels);
        continue;
      }
      for (Index i = 0; i < xs.size(); ++i) {
        move_run(from + i * x.dilation * source.row_stride, to + i * channels, channels);
      }
    }
  }
}

} // namespace

void copy(const Source& from, const Destination& to, Index rows, Index cols) {
  with_type(from.type, [&]<class From>(From) {
    with_type(to.type, [&]<class To>(To) { copy_as<From, To>(from, to, rows, cols); });
  });
}

void gather_windows(const Windows& windows, Range pixels, const Destination& to) {
  with_type(windows.pixels.type, [&]<class From>(From) {
    with_type(to.type, [&]<class To>(To) { gather_windows_as<From, To>(windows, pixels, to); });
  });
}

} // namespace tilework::TW_ISA
