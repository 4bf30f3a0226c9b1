// A warp's instructions on NVIDIA from sm_80: copies to local memory, and products of B_TYPE.
#pragma once

#include "common/types.cl"

#define PTX_F16 "f16.f16"
#define PTX_BF16 "bf16.bf16"
#define OPERAND_TYPES JOIN(PTX_, B_TYPE)

// PTX addresses local memory with 32 bits.
INLINE uint address_of(const local void* memory) { return (uint)(size_t)memory; }

// Starts to copy a chunk of 16 bytes, or to zero it.
INLINE void copy_chunk(uint to, const global void* from, bool exists) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
               :
               : "r"(to), "l"(from), "r"(exists ? 16 : 0)
               : "memory");
}

// Copies are awaited in groups.
INLINE void close_copies(void) { asm volatile("cp.async.commit_group;" ::: "memory"); }
#define AWAIT_COPIES_BUT(groups) asm volatile("cp.async.wait_group %0;" : : "n"(groups) : "memory")

// Four 8 x 8 matrices. Each lane names one row.
#define DEFINE_LOAD_MATRICES(name, modifier)                                                       \
  INLINE uint4 name(uint row_address) {                                                            \
    uint a, b, c, d;                                                                               \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" modifier ".shared.b16 {%0, %1, %2, %3}, [%4];"    \
                 : "=r"(a), "=r"(b), "=r"(c), "=r"(d)                                              \
                 : "r"(row_address));                                                              \
    return (uint4)(a, b, c, d);                                                                    \
  }
DEFINE_LOAD_MATRICES(load_matrices, "")
DEFINE_LOAD_MATRICES(load_transposed_matrices, ".trans")

// Of the 16 x 8 sums, a lane has two neighbours in row lane / 4, and the two eight rows down.
INLINE void multiply_16x8x16(float* sums, uint4 a, uint2 b) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32." OPERAND_TYPES ".f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
}
