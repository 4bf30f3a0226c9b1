#pragma once

#include <vector>

#include "core/types.h"

namespace tilework {

using Dims = std::vector<Index>;

// A strided tensor inside one of a run's memory slots, known before the slot has an address.
struct View {
  // Checks that every element lies at or after the slot's start. Strides count elements.
  View(int slot, Index offset_bytes, DType type, Dims shape, Dims strides);
  // Of 8-bit elements that stand for floats.
  View quantized(float scale, int zero_point) const;

  int rank() const { return static_cast<int>(shape.size()); }
  // Negative axes count from the end.
  Index extent(int axis) const { return shape.at(axis < 0 ? axis + rank() : axis); }
  Index stride(int axis) const { return strides.at(axis < 0 ? axis + rank() : axis); }

  bool dense_rows() const { return elements == 0 || extent(-1) == 1 || stride(-1) == 1; }

  // Whether it is dense, with its axes in their own order.
  bool is_standard() const;

  // The stride between rows when all axes but the last count as one. Throws if they cannot.
  Index row_stride() const;

  int slot;
  Index offset_bytes;
  DType type;
  Dims shape;
  Dims strides; // Zero for an axis of one element.
  bool is_quantized = false;
  Quantization quantization;
  Index elements = 1;
  Index end_bytes = 0; // How long the slot must be.
};

} // namespace tilework
