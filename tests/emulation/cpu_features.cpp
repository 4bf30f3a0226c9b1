// A CPU that has every ISA.
#include "runtime/cpu_features.h"

const tilework::CpuFeatures& tilework::cpu_features() {
  static constexpr CpuFeatures kAll{.avx2 = true,
                                    .avx_vnni = true,
                                    .avx512 = true,
                                    .avx512_vnni = true,
                                    .avx512_bf16 = true,
                                    .amx = true};
  return kAll;
}
