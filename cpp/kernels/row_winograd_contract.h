// Winograd's F(m, r) along the rows of an image, for filters that are one pixel high.
//
// A tile of m outputs reads n = m + r - 1 inputs, and takes one product for each of n positions.
// Dilated tiles interleave as in winograd_contract.h.
#pragma once

#include "kernels/winograd_contract.h"

namespace tilework {

struct RowWinogradKernel {
  int outputs; // m
  int taps;    // r
  // An n x r matrix that transforms a filter. Each position's product is then to be scaled.
  const float* filter_transform;
  const float* scales;

  // Writes a row of FP32 for each of a line's tiles, in whole vectors, in a matrix for each
  // position. `zeros` stands for a pixel of the padding.
  void (*transform_input)(const Source& line, Index channels, const WindowAxis& x, Range tiles,
                          const void* zeros, const Destination& to, Index position_stride);

  // Takes such matrices of products back, and finishes `cols` columns.
  // The epilogue starts at the line's first pixel and at the first of those columns.
  void (*transform_output)(const Source& products, Index position_stride, const WindowAxis& x,
                           Range tiles, const Epilogue& epilogue, Index cols);

  TW_SHARED int size() const { return outputs + taps - 1; }
};

inline constexpr int kRowWinogradKernels = 4;

} // namespace tilework
