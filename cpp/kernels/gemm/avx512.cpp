// The microkernels of AVX-512.
#include "kernels/gemm/broadcast_steps.h"
#include "kernels/gemm/dots.h"
#include "kernels/gemm/quads.h"

namespace tilework::TW_ISA {

extern const GemmKernels kGemmKernels;
constinit const GemmKernels kGemmKernels =
    with_blocks<BroadcastBlocks>(kBroadcastKernels<QuadLoop, DotLoop>);

} // namespace tilework::TW_ISA
