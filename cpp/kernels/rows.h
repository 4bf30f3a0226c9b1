// Loops over the vectors of a matrix of any storage type.
#pragma once

#include "kernels/storage.h"

namespace tilework::TW_ISA {

// Calls visit(row, vector number, values). Lanes past `cols` hold no meaning.
template <class Visit>
TW_INLINE void read_vectors(const Source matrix, Index rows, Index cols, Visit visit) {
  with_storage(matrix.type, [&]<class T>(T) TW_INLINE_LAMBDA {
    const Decoder<T> decode(matrix);
    const Index whole = cols / kLanes;
    for (Index r = 0; r < rows; ++r) {
      const T* from = static_cast<const T*>(matrix.data) + r * matrix.row_stride;
      if (matrix.step == 0) {
        const Vec x = decode(load_splat(from));
        for (Index v = 0; v * kLanes < cols; ++v) {
          visit(r, v, x);
        }
        continue;
      }
      for (Index v = 0; v < whole; ++v) {
        visit(r, v, decode.read(from + v * kLanes));
      }
      if (cols % kLanes != 0) {
        visit(r, whole, decode(load(from + whole * kLanes, cols % kLanes)));
      }
    }
  });
}

// Stores value(row, vector number).
template <class Value>
TW_INLINE void write_vectors(const Destination matrix, Index rows, Index cols, Value value) {
  with_storage(matrix.type, [&]<class T>(T) TW_INLINE_LAMBDA {
    const Encoder<T> encode(matrix);
    const Index whole = cols / kLanes;
    for (Index r = 0; r < rows; ++r) {
      T* to = static_cast<T*>(matrix.data) + r * matrix.row_stride;
      Index v = 0;
      if constexpr (sizeof(T) == 1) {
        for (; v + 4 <= whole; v += 4) {
          encode.template write<4>(to + v * kLanes, [&](int i) { return value(r, v + i); });
        }
      }
      for (; v < whole; ++v) {
        store(to + v * kLanes, encode(value(r, v)));
      }
      if (cols % kLanes != 0) {
        store(to + whole * kLanes, encode(value(r, whole)), cols % kLanes);
      }
    }
  });
}

} // namespace tilework::TW_ISA
