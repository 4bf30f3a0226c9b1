// What this CPU and its operating system can run.
#pragma once

namespace tilework {

struct CpuFeatures {
  bool avx2 = false; // With FMA and F16C.
  bool avx_vnni = false;
  bool avx512 = false; // F, BW, DQ and VL.
  bool avx512_vnni = false;
  bool avx512_bf16 = false;
  bool amx = false; // BF16 and INT8, with the system's permission.
  // Intel's cores run vdpbf16ps at half the rate of FP32 multiply-adds, and AMD's at twice.
  bool slow_bfloat16 = false;
  bool neon_dot = false;  // SDOT.
  bool neon_fhm = false;  // FMLAL.
  bool neon_i8mm = false; // SMMLA.
  bool neon_bf16 = false;
};

const CpuFeatures& cpu_features();

} // namespace tilework
