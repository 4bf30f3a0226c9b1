// Hopper's warpgroup multiply, and the barriers in local memory that pace it.
#pragma once

#include "common/tensor_cores.cl"

// OpenCL compiles for sm_90, which refuses wgmma. These lines pass through it as comments; the host
// then restores them, and builds the PTX again for sm_90a.
#define ON_SM90A "// on sm_90a: "

// clang-format off
#define SLOTS_64 \
  "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23,%24" \
  ",%25,%26,%27,%28,%29,%30,%31"
#define SLOTS_128 SLOTS_64 \
  ",%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,%48,%49,%50,%51,%52,%53,%54" \
  ",%55,%56,%57,%58,%59,%60,%61,%62,%63"
#define SLOTS_192 SLOTS_128 \
  ",%64,%65,%66,%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79,%80,%81,%82,%83,%84,%85,%86" \
  ",%87,%88,%89,%90,%91,%92,%93,%94,%95"
#define SLOTS_256 SLOTS_192 \
  ",%96,%97,%98,%99,%100,%101,%102,%103,%104,%105,%106,%107,%108,%109,%110,%111,%112,%113,%114" \
  ",%115,%116,%117,%118,%119,%120,%121,%122,%123,%124,%125,%126,%127"
#define DESCRIPTORS_64 "%32, %33"
#define DESCRIPTORS_128 "%64, %65"
#define DESCRIPTORS_192 "%96, %97"
#define DESCRIPTORS_256 "%128, %129"

// A work-item's share of 64 rows by so many columns.
#define SUMS_8(s, i) "+f"(s[i]), "+f"(s[i + 1]), "+f"(s[i + 2]), "+f"(s[i + 3])
#define SUMS_32(s, i) SUMS_8(s, i), SUMS_8(s, i + 4), SUMS_8(s, i + 8), SUMS_8(s, i + 12)
#define SUMS_64(s, i) SUMS_32(s, i), SUMS_32(s, i + 16)
#define SUMS_128(s, i) SUMS_64(s, i), SUMS_64(s, i + 32)
#define SUMS_192(s, i) SUMS_128(s, i), SUMS_64(s, i + 64)
#define SUMS_256(s, i) SUMS_128(s, i), SUMS_128(s, i + 64)
// clang-format on
#define SUMS(s) JOIN(SUMS_, TILE_N)(s, 0)
#define QUOTE(x) #x
#define TEXT(x) QUOTE(x)

// A matrix in local memory: its address, 1024 bytes from one 8 rows to the next, and the swizzle.
INLINE ulong describe(uint address) {
  return upsample(1u << 30 | 1024 / 16, 1u << 16 | address / 16 & 0x3fff);
}

// Starts to add a stage's product to STRIPS strips of 64 rows, 16 depths at a time.
INLINE void start_multiplying(float sums[STRIPS][TILE_N / 2], uint a, uint b) {
  asm volatile(ON_SM90A "wgmma.fence.sync.aligned;" ::: "memory");
  UNROLL for (int k = 0; k < K0 / 16; ++k) {
    UNROLL for (int strip = 0; strip < STRIPS; ++strip) {
      // clang-format off
      asm volatile(ON_SM90A "wgmma.mma_async.sync.aligned.m64n" TEXT(TILE_N) "k16.f32." OPERAND_TYPES
                   " {" JOIN(SLOTS_, TILE_N) "}, " JOIN(DESCRIPTORS_, TILE_N) ", 1, 1, 1, 0, 0;"
                   : SUMS(sums[strip])
                   : "l"(describe(a) + strip * 64 * ROW_BYTES / 16 + 2 * k), "l"(describe(b) + 2 * k));
      // clang-format on
    }
  }
  asm volatile(ON_SM90A "wgmma.commit_group.sync.aligned;" ::: "memory");
}

INLINE void await_all_but_the_last(void) {
  asm volatile(ON_SM90A "wgmma.wait_group.sync.aligned 1;" ::: "memory");
}

INLINE void await_sums(float sums[STRIPS][TILE_N / 2]) {
  UNROLL for (int strip = 0; strip < STRIPS; ++strip) {
    asm volatile(ON_SM90A "wgmma.wait_group.sync.aligned 0;" : SUMS(sums[strip])::"memory");
  }
}

// wgmma and bulk copies reach local memory by another path than all other accesses.
INLINE void fence_async_proxy(void) { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// A gate (an mbarrier) opens when so many have arrived, and then starts its next phase.
INLINE void set_up_gate(uint gate, uint arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" : : "r"(gate), "r"(arrivals) : "memory");
}

INLINE void arrive(uint gate) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" : : "r"(gate) : "memory");
}

// Arrives once this work-item's chunks have landed.
INLINE void arrive_after_chunks(uint gate) {
  asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" : : "r"(gate) : "memory");
}

// Arrives, and holds the gate shut until bulk copies have brought so many bytes.
INLINE void arrive_expecting(uint gate, uint bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
               :
               : "r"(gate), "r"(bytes)
               : "memory");
}

INLINE void copy_in_bulk(uint to, const global void* from, uint bytes, uint gate) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
               "[%0], [%1], %2, [%3];"
               :
               : "r"(to), "l"(from), "r"(bytes), "r"(gate)
               : "memory");
}

INLINE void prefetch_in_bulk(const global void* from, uint bytes) {
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" : : "l"(from), "r"(bytes));
}

// Waits for the end of the phase with this parity. A new gate counts as having ended an odd one.
INLINE void pass(uint gate, uint parity) {
  uint open = 0;
  while (!open) {
    asm volatile("{ .reg .pred open;\n"
                 "  mbarrier.try_wait.parity.shared::cta.b64 open, [%1], %2;\n"
                 "  selp.u32 %0, 1, 0, open; }"
                 : "=r"(open)
                 : "r"(gate), "r"(parity)
                 : "memory");
  }
}
