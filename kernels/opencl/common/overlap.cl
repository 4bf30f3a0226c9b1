// On Hopper, a graph starts each kernel while the one before it still runs.
//
// The host puts a wait for that one at a kernel's entry, unless the kernel names a later place.
// Until then it may only compute, prefetch, and read what no kernel of the graph writes.
#pragma once

#include "common/types.cl"

// Every work-item that touches a tensor must have passed it, and one of each work-group at least.
INLINE void await_previous_kernel(void) {
#if PTX
  asm volatile("// await the previous kernel" ::: "memory");
#endif
}

// Into L2, which all writes go through, so it brings nothing stale.
INLINE void prefetch_line(const global void* address) {
#if PTX
  asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
#endif
}
