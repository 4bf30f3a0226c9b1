// The microkernels of scalar code.
#include "kernels/gemm/broadcast_steps.h"

namespace tilework::TW_ISA {

extern const GemmKernels kGemmKernels;
constinit const GemmKernels kGemmKernels = with_blocks<BroadcastBlocks>(kBroadcastKernels<>);

} // namespace tilework::TW_ISA
