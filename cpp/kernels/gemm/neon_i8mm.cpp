// INT8 on Arm: SMMLA, with 32-bit sums.
#include "kernels/gemm/blocks.h"

namespace tilework::TW_ISA {
namespace {

struct MatrixStep {
  using A = std::int8_t;
  static constexpr const char* kName = "int8";

  TW_INLINE static Vec multiply_add(Vec sum, Vec a, Vec b) {
    return Vec(vmmlaq_s32(int32x4_t(sum), int8x16_t(a), int8x16_t(b)));
  }
};

} // namespace

extern const GemmKernels kGemmKernels;
constinit const GemmKernels kGemmKernels = kKernelsOf<BlockLoop<MatrixStep>>;

} // namespace tilework::TW_ISA
