#include "runtime/cpu_features.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <asm/hwcap.h>
#include <sys/auxv.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace tilework {
namespace {

#if defined(__x86_64__)

struct Leaf {
  unsigned eax, ebx, ecx, edx;
};

// Zeros if the CPU has no such leaf.
Leaf cpuid(unsigned number, unsigned part) {
  Leaf leaf{};
  __get_cpuid_count(number, part, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
  return leaf;
}

// Linux saves the tiles only of a process that has asked.
bool may_use_tiles() {
#ifdef __linux__
  constexpr int kRequestPermission = 0x1023;
  constexpr int kTileData = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
#else
  return false;
#endif
}

// The builtin also checks that the operating system saves the wide registers.
void detect_instructions(CpuFeatures& cpu) {
  constexpr unsigned kAvxVnni = 1U << 4;
  constexpr unsigned kAmx = 1U << 22 | 1U << 24 | 1U << 25; // BF16, the tiles and INT8.
  const bool f16c = (cpuid(1, 0).ecx & bit_F16C) != 0;
  const Leaf extended = cpuid(7, 0);
  cpu.avx2 = f16c && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  cpu.avx_vnni = cpu.avx2 && extended.eax >= 1 && (cpuid(7, 1).eax & kAvxVnni) != 0;
  cpu.avx512 = cpu.avx2 && __builtin_cpu_supports("avx512f") &&
               __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512vl");
  cpu.avx512_vnni = cpu.avx512 && __builtin_cpu_supports("avx512vnni");
  cpu.avx512_bf16 = cpu.avx512 && __builtin_cpu_supports("avx512bf16");
  cpu.amx = cpu.avx512_vnni && cpu.avx512_bf16 && (extended.edx & kAmx) == kAmx && may_use_tiles();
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
  return cpu;
}

} // namespace

const CpuFeatures& cpu_features() {
  static const CpuFeatures features = detect();
  return features;
}

} // namespace tilework
