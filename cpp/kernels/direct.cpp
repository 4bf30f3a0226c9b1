// The direct method on floats.
#include "kernels/direct.h"

namespace tilework::TW_ISA {
namespace {

struct FloatProduct {
  using A = float;
  TW_INLINE static Vec multiply_add(Vec sum, Vec a, Vec b) { return fma(a, b, sum); }
};

} // namespace

void direct(const DirectRow& row) {
  const WindowAxis& x = row.windows->x;
  if (row.lane_input != LaneInput::own) {
    direct_rows::convolve_groups<FloatProduct>(row);
  } else if (x.kernel == 7 && x.stride == 1 && x.dilation == 1) {
    direct_rows::convolve_panel<FloatProduct, LaneInput::own, 7, 1>(row);
  } else {
    direct_rows::convolve_window<FloatProduct, LaneInput::own>(row);
  }
}

#ifdef TW_NATIVE_BFLOAT16
struct PairProduct {
  using A = BFloat16;
  TW_INLINE static Vec multiply_add(Vec sum, Vec a, Vec b) { return add_pair_products(sum, a, b); }
};

void direct_in_pairs(const DirectRow& row) { direct_rows::convolve_groups<PairProduct>(row); }
#endif

} // namespace tilework::TW_ISA
