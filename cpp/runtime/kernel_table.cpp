#include "runtime/kernel_table.h"

#include "runtime/cpu_features.h"

#define TW_DECLARE_ISA(isa)                                                                        \
  namespace isa {                                                                                  \
  extern const VectorKernels kVectorKernels;                                                       \
  extern const GemmKernels kGemmKernels;                                                           \
  }

namespace tilework {

TW_DECLARE_ISA(scalar)
TW_DECLARE_ISA(avx2)
TW_DECLARE_ISA(avx_vnni)
TW_DECLARE_ISA(avx512)
TW_DECLARE_ISA(avx512_vnni)
TW_DECLARE_ISA(avx512_bf16)
TW_DECLARE_ISA(amx)
TW_DECLARE_ISA(neon)
TW_DECLARE_ISA(neon_dot)
TW_DECLARE_ISA(neon_fhm)
TW_DECLARE_ISA(neon_i8mm)
TW_DECLARE_ISA(neon_bf16)

std::span<const Isa> kernel_table() {
  [[maybe_unused]] const CpuFeatures& cpu = cpu_features();
  static const Isa table[] = {
      {"scalar", true, &scalar::kVectorKernels, &scalar::kGemmKernels},
#if defined(__x86_64__)
      {"avx2", cpu.avx2, &avx2::kVectorKernels, &avx2::kGemmKernels},
      {"avx_vnni", cpu.avx_vnni, &avx2::kVectorKernels, &avx_vnni::kGemmKernels},
      {"avx512", cpu.avx512, &avx512::kVectorKernels, &avx512::kGemmKernels},
      {"avx512_vnni", cpu.avx512_vnni, &avx512::kVectorKernels, &avx512_vnni::kGemmKernels},
      {"avx512_bf16", cpu.avx512_bf16, &avx512_bf16::kVectorKernels, &avx512_bf16::kGemmKernels},
      {"amx", cpu.amx, &avx512_bf16::kVectorKernels, &amx::kGemmKernels},
#elif defined(__aarch64__)
      {"neon", true, &neon::kVectorKernels, &neon::kGemmKernels},
      {"neon_dot", cpu.neon_dot, &neon::kVectorKernels, &neon_dot::kGemmKernels},
      {"neon_fhm", cpu.neon_fhm, &neon::kVectorKernels, &neon_fhm::kGemmKernels},
      {"neon_i8mm", cpu.neon_dot && cpu.neon_i8mm, &neon::kVectorKernels, &neon_i8mm::kGemmKernels},
      {"neon_bf16", cpu.neon_bf16, &neon_bf16::kVectorKernels, &neon_bf16::kGemmKernels},
#endif
  };
  return table;
}

} // namespace tilework
