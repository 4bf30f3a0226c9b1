// The microkernels of AVX-VNNI and of AVX-512 VNNI.
#include "kernels/gemm/vnni.h"

namespace tilework::TW_ISA {
namespace {

struct ByteDot {
  using A = std::uint8_t;
  using B = std::int8_t;
  static constexpr const char* kName = "int8";

  TW_INLINE static Vec load_weights(const B* b) { return load_bits(b); }
  TW_INLINE static Vec multiply_add(Vec sum, Vec a, Vec b) {
    return from_bits(add_quads(to_bits(sum), to_bits(a), to_bits(b)));
  }
};

} // namespace

extern const GemmKernels kGemmKernels;
constinit const GemmKernels kGemmKernels = with_blocks<IntegerBlocks<BroadcastDot<BlockStep>>>(
    kKernelsOf<WordLoop<ByteDot>, WordLoop<PairDotBy<add_pairs>>>);

} // namespace tilework::TW_ISA
