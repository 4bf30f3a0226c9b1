// The microkernels of scalar code, AVX2 and AVX-512.
#include "kernels/gemm/broadcast.h"

namespace tilework::TW_ISA {

extern const GemmKernels kGemmKernels;
constinit const GemmKernels kGemmKernels = kKernelsOf<BroadcastLoop<Float32Step>>;

} // namespace tilework::TW_ISA
