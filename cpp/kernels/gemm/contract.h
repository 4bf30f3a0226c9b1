// The contract between the GEMM driver and a microkernel.
//
// A microkernel computes tiles of at most MR x NR sums in registers. It adds products in the
// order of K, starting from zero or from suspended sums, so that a result does not depend on how
// the driver blocks the matrix. Then it suspends the sums again or runs the epilogue on them.
//
// A is indirect. K is a sequence of equal segments (the taps of a convolution), and a table holds
// where each row's segment starts. B is one packed panel, as `WeightFormat` describes.
//
// Integer sums are exact. Rows of int16 have had their zero point taken off, and 8-bit rows keep
// it: the epilogue tells the kernel what that adds.
//
// A few rows leave registers spare and wait on memory. Their tile may be a strip of several whole
// panels, read side by side: a core draws more from several streams than from one.
#pragma once

#include "kernels/contract.h"

namespace tilework {

struct RowTable {
  const void* const* rows; // Row r of segment s is at rows[s * stride + r].
  Index stride;
  Index segments;
  Index depth; // Elements in each segment: a multiple of KR, perhaps zero.
};

// How many panels make a strip for this many rows.
TW_SHARED constexpr Index strip_panels(Index mr, Index rows) {
  return greater(lesser(mr / rows, 4), 1);
}

struct GemmTile {
  RowTable a;
  Index a_skip; // Elements of K to pass over at the start of each segment.
  const void* b;
  Index panel_stride; // In bytes, for a strip.
  Index rows;
  Index cols;  // At most NR, or exactly those of a strip. A strip's sums are never suspended.
  Index count; // Of equal tiles, each under the last. A strip is alone.

  // Sums between blocks of K: MR x NR for each tile, in a layout of the kernel's own.
  const void* resume; // Null to start from zero.
  void* suspend;      // Null to finish through the epilogue.

  const Epilogue* epilogue;
  Index row; // Where the tile lies in the epilogue's matrices.
  Index col;

  // For each KR of K, a tile requests this address and moves it on by `prefetch_step` bytes.
  // That is how the next block of weights streams in behind the arithmetic.
  const std::byte* prefetch;
  Index prefetch_step;
};

// What a kernel on block-quantised weights adds. Decoding costs more than a tile's products, so a
// stretch of the panel is widened once, into L1, and that is the B of `multiply`. A lone row has
// nobody to share it with and decodes in registers. Both ways give the same bits.
struct Widening {
  bool rounds_a;  // To 8 bits, in `pack_a`.
  int kr;         // Of the widened panel.
  int step_bytes; // For that much of K: of the widened panel,
  int a_bytes;    // and of a packed row of A.

  // Takes what the format's `unpack` does.
  void (*widen)(const WeightFormat& format, const void* packed, Index depth, Index width,
                void* widened);
  // The tile is all of K, for any number of neighbouring panels.
  void (*multiply_row)(const WeightFormat& format, const GemmTile& tile);
};

// What a thread calls before the first of a kernel's tasks, and after the last.
struct TaskHooks {
  void (*enter)();
  void (*leave)();
};

struct GemmKernel {
  const char* name;
  int mr;
  DType a_type;
  DType sum_type;
  WeightFormat b; // With NR and KR.

  // Null if the kernel reads A's rows where they lie. Otherwise this interleaves up to MR rows into
  // MR * K elements, which the kernel then gets as row 0 of a single segment.
  void (*pack_a)(const RowTable& a, Index rows, void* packed);

  void (*multiply)(const GemmTile& tile);

  // Runs the kernel's arithmetic on registers alone and returns how many operations that was:
  // the peak that benchmarks measure against. Null if the kernel rounds A or has another's
  // arithmetic.
  double (*saturate)(Index rounds);

  int operations_per_cycle = 0; // For the cost model, on a core with two vector pipes.
  int depth_step = 1;   // Packed rows are padded to a multiple of this, and cut only at one.
  int partial_sums = 1; // That it suspends for each result.
  const TaskHooks* hooks = nullptr;
  Widening widening = {}; // If B has a scheme.

  TW_SHARED Index tile_sums_bytes() const {
    return Index{mr} * b.nr * partial_sums * size_of(sum_type);
  }
  // The unit of a block's height. Caches are no larger where tiles are very tall.
  TW_SHARED Index usual_rows() const { return lesser(mr, 12); }
};

// The direct method with a microkernel's dot product. Pixels and padding keep their zero point.
struct ByteConvolutions {
  DType a_type;
  WeightFormat direct_format;
  void (*direct)(const DirectRow& row); // A float holds four channels, and a depth counts those.
  WeightFormat depthwise_format;
  void (*depthwise)(const DepthwiseRows& rows); // Of an image, under windows no higher than wide.
};

struct GemmKernels {
  const GemmKernel* rows;
  int count;
  const GemmKernel* block_rows = nullptr; // Those on block-quantised weights.
  int block_count = 0;
  const ByteConvolutions* convolutions = nullptr;
};

} // namespace tilework
