// BF16 on AVX-512: vdpbf16ps multiplies a pair of K in each lane and adds both products in FP32.
#include "kernels/gemm/words.h"

namespace tilework::TW_ISA {
namespace {

struct Dot {
  using A = BFloat16;
  using B = BFloat16;
  static constexpr const char* kName = "bf16";

  TW_INLINE static Vec load_weights(const B* b) { return load_bits(b); }
  TW_INLINE static Vec multiply_add(Vec sum, Vec a, Vec b) { return add_pair_products(sum, a, b); }
};

} // namespace

extern const GemmKernels kGemmKernels;
constinit const GemmKernels kGemmKernels = kKernelsOf<WordLoop<Dot>>;

} // namespace tilework::TW_ISA
