// The layout of a packed ("reshaped") operand.
//
// It is cut into blocks of a few rows of A, or columns of B, by K0. A block is `lines` lines of
// `length` elements, and the host says whether those run along K or across it. A packed row holds
// `across` blocks side by side (V0 of A, H0 of B), and runs through all of K:
//
//   plain          | block 0: line 0, line 1 | block 1: line 0, line 1 | the next step of K ...
//   interleaved    | line 0: block 0, block 1 | line 1: block 0, block 1 | the next step of K ...
//
// Edges are padded with zeros.
#pragma once

#include "common/types.cl"

typedef struct {
  int lines, length, across;
  bool interleaved;
} Packing;

INLINE int step_stride(Packing p) { return p.across * p.lines * p.length; }
INLINE int line_stride(Packing p) { return p.interleaved ? p.across * p.length : p.length; }

INLINE int block_offset(Packing p, int block, int steps) {
  const int neighbour = p.interleaved ? p.length : p.lines * p.length;
  return block / p.across * steps * step_stride(p) + block % p.across * neighbour;
}
