// Weighted sums of rows: the inner loop of every kind of interpolation.
#include "kernels/rows.h"
#include "kernels/vector_kernels.h"

namespace tilework::TW_ISA {
namespace {

template <bool Largest, class T>
TW_INLINE void blend_as(const T* x, Index stride, const Tap* taps, Index count,
                        const Destination& to, Index rows, Index cols) {
  write_vectors(to, rows, cols, [=](Index r, Index v) TW_INLINE_LAMBDA {
    const Tap* own = taps + r * count;
    const auto term = [&](Index t) TW_INLINE_LAMBDA {
      const Vec weight = splat(own[t].weight);
      const Index row = own[t].row;
      return row < 0 ? weight : weight * load(x + row * stride + v * kLanes, cols - v * kLanes);
    };
    Vec result = term(0);
    for (Index t = 1; t < count; ++t) {
      result = Largest ? maximum(result, term(t)) : result + term(t);
    }
    return result;
  });
}

} // namespace

void blend(ReduceKind kind, const Source& x, const Tap* taps, Index count, const Destination& to,
           Index rows, Index cols) {
  with_type(x.type, [&]<class T>(T) {
    const T* from = static_cast<const T*>(x.data);
    if (kind == ReduceKind::maximum) {
      blend_as<true>(from, x.row_stride, taps, count, to, rows, cols);
    } else {
      blend_as<false>(from, x.row_stride, taps, count, to, rows, cols);
    }
  });
}

} // namespace tilework::TW_ISA
