// The microkernels of AVX-VNNI and of AVX-512 VNNI.
#include "kernels/gemm/vnni.h"

namespace tilework::TW_ISA {

using ByteDot = IntegerDot<std::uint8_t, std::int8_t, add_quads>;
using PairDot = IntegerDot<std::int16_t, std::int16_t, add_pairs>;

extern const GemmKernels kGemmKernels;
constinit const GemmKernels kGemmKernels = with_blocks<IntegerBlocks<BroadcastDot<BlockStep>>>(
    kKernelsOf<WordLoop<ByteDot>, WordLoop<PairDot>>);

} // namespace tilework::TW_ISA
