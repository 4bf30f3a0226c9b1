#pragma once

#include <optional>

#include "runtime/operator.h"

namespace tilework {

// Where an operator's sums go and what happens to them on the way: an Epilogue without addresses.
// `scale`, `bias` and `ramp` run along the last axis, and `residual` has the shape of `view`.
struct Output {
  Output(View view, float alpha, std::optional<View> scale, std::optional<View> bias, float beta,
         std::optional<View> residual, Activation activation, std::optional<View> zero_point,
         std::optional<View> numbers = {}, std::optional<View> rounding = {},
         std::optional<View> ramp = {});

  // With `integer_sums`, the view may be int32.
  void declare(Footprint& footprint, bool integer_sums = false) const;

  const Dims* residual_strides() const { return residual ? &residual->strides : nullptr; }

  // For operators whose columns are the last axis; this checks that they can be.
  void require_columns() const;

  // How one matrix of the output, and of the residual, lies in memory.
  struct Strides {
    Index out_row;
    Index residual_row;
    Index residual_step;
  };
  // For the whole view as one matrix.
  Strides matrix_strides() const;
  Index residual_step() const {
    return residual && residual->extent(-1) > 1 ? residual->stride(-1) : 1;
  }

  // 0 if there is none.
  int input_zero_point(const Memory& memory) const;

  Epilogue epilogue(const Memory& memory, const Strides& strides, Index out_offset = 0,
                    Index residual_offset = 0) const;

  View view;
  float alpha;
  std::optional<View> scale;
  std::optional<View> bias;
  float beta;
  std::optional<View> residual;
  Activation activation;
  std::optional<View> zero_point; // One float32: that of the input of an integer product.
  // A run's own alpha and beta, and then as many of the activation's parameters as it has.
  std::optional<View> numbers;
  Destination rounding; // From a view of bytes, of which only the quantisation counts.
  std::optional<View> ramp;
};

// Reads a zero point that a run computes. It is held to the range of bytes.
int read_zero_point(const Memory& memory, const View& scalar);

// The epilogue of the rows from `row` on, or of the columns from `col` on.
Epilogue from_row(Epilogue epilogue, Index row);
Epilogue from_column(Epilogue epilogue, Index col);

} // namespace tilework
