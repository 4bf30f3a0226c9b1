#include "runtime/cpu_features.h"

#include <algorithm>

#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <asm/hwcap.h>
#include <sys/auxv.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace tilework {
namespace {

#if defined(__x86_64__)

// The builtin also checks that the operating system saves the wide registers.
void detect_instructions(CpuFeatures& cpu) {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  const bool f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_F16C) != 0;
  cpu.avx2 = f16c && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  cpu.avx512 = cpu.avx2 && __builtin_cpu_supports("avx512f") &&
               __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512vl");
  cpu.avx512_vnni = cpu.avx512 && __builtin_cpu_supports("avx512vnni");
  cpu.avx512_bf16 = cpu.avx512 && __builtin_cpu_supports("avx512bf16");
  cpu.slow_bfloat16 = __builtin_cpu_is("intel");
}

#elif defined(__aarch64__) && defined(__linux__)

void detect_instructions(CpuFeatures& cpu) {
  constexpr unsigned long kI8mm = 1UL
                                  << 13; // HWCAP2_I8MM and HWCAP2_BF16, which older headers lack.
  constexpr unsigned long kBf16 = 1UL << 14;
  cpu.neon_dot = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
  cpu.neon_i8mm = (getauxval(AT_HWCAP2) & kI8mm) != 0;
  cpu.neon_fhm = (getauxval(AT_HWCAP) & HWCAP_ASIMDFHM) != 0;
  cpu.neon_bf16 = (getauxval(AT_HWCAP2) & kBf16) != 0;
}

#elif defined(__APPLE__)

bool system_reports(const char* feature) {
  int present = 0;
  std::size_t size = sizeof present;
  return sysctlbyname(feature, &present, &size, nullptr, 0) == 0 && present != 0;
}

void detect_instructions(CpuFeatures& cpu) {
  cpu.neon_dot = system_reports("hw.optional.arm.FEAT_DotProd");
  cpu.neon_i8mm = system_reports("hw.optional.arm.FEAT_I8MM");
  cpu.neon_fhm = system_reports("hw.optional.arm.FEAT_FHM");
  cpu.neon_bf16 = system_reports("hw.optional.arm.FEAT_BF16");
}

#else

void detect_instructions(CpuFeatures& /*cpu*/) {}

#endif

CpuFeatures detect() {
  CpuFeatures cpu;
  detect_instructions(cpu);
#ifdef _SC_LEVEL2_CACHE_SIZE
  if (const Index l2 = sysconf(_SC_LEVEL2_CACHE_SIZE); l2 > 0) {
    cpu.l2_bytes = std::clamp(l2, Index{256} << 10, Index{2} << 20);
  }
#endif
  return cpu;
}

} // namespace

const CpuFeatures& cpu_features() {
  static const CpuFeatures features = detect();
  return features;
}

} // namespace tilework
