// BF16 on Arm: BFMMLA, with FP32 sums.
#include "kernels/gemm/blocks.h"

namespace tilework::TW_ISA {
namespace {

struct MatrixStep {
  using A = BFloat16;
  static constexpr const char* kName = "bf16";

  TW_INLINE static Vec multiply_add(Vec sum, Vec a, Vec b) {
    return vbfmmlaq_f32(sum, vreinterpretq_bf16_f32(a), vreinterpretq_bf16_f32(b));
  }
};

} // namespace

extern const GemmKernels kGemmKernels;
constinit const GemmKernels kGemmKernels = kKernelsOf<BlockLoop<MatrixStep>>;

} // namespace tilework::TW_ISA
