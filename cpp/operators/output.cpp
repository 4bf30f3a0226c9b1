#include "operators/output.h"

#include <utility>

#include "core/check.h"

namespace tilework {

Output::Output(View view, float alpha, std::optional<View> scale, std::optional<View> bias,
               float beta, std::optional<View> residual, Activation activation)
    : view(std::move(view)), alpha(alpha), scale(std::move(scale)), bias(std::move(bias)),
      beta(beta), residual(std::move(residual)), activation(activation) {
  for (const auto* terms : {&this->scale, &this->bias}) {
    require(!*terms || ((*terms)->type == DType::float32 && this->view.rank() > 0 &&
                        (*terms)->shape == Dims{this->view.extent(-1)} && (*terms)->dense_rows()),
            "scale and bias hold one float32 for each column");
  }
  require(!this->residual || this->residual->shape == this->view.shape,
          "the residual has the output's shape");
  require(activation.kind <= ActivationKind::gelu, "the activation is known");
}

void Output::declare(Footprint& footprint) const {
  footprint.writes(view);
  for (const auto* term : {&scale, &bias, &residual}) {
    if (*term) {
      footprint.reads(**term);
    }
  }
}

void Output::require_columns() const {
  require(view.dense_rows() && (residual_step() == 0 || residual_step() == 1),
          "the output's and the residual's rows are dense");
}

Output::Strides Output::matrix_strides() const {
  require_columns();
  return {view.row_stride(), residual ? residual->row_stride() : 0, residual_step()};
}

Epilogue Output::epilogue(const Memory& memory, const Strides& strides, Index out_offset,
                          Index residual_offset) const {
  Epilogue epilogue{
      .alpha = alpha,
      .beta = beta,
      .scale = scale ? reinterpret_cast<const float*>(memory[*scale]) : nullptr,
      .bias = bias ? reinterpret_cast<const float*>(memory[*bias]) : nullptr,
      .residual = {},
      .activation = activation,
      .out = {advance(memory[view], view.type, out_offset), view.type, strides.out_row},
  };
  if (residual) {
    epilogue.residual = {advance(memory[*residual], residual->type, residual_offset),
                         residual->type, strides.residual_row, strides.residual_step};
  }
  return epilogue;
}

Epilogue from_column(Epilogue epilogue, Index col) {
  epilogue.scale = epilogue.scale != nullptr ? epilogue.scale + col : nullptr;
  epilogue.bias = epilogue.bias != nullptr ? epilogue.bias + col : nullptr;
  if (epilogue.residual.data != nullptr) {
    epilogue.residual = offset(epilogue.residual, 0, col);
  }
  epilogue.out = offset(epilogue.out, 0, col);
  return epilogue;
}

} // namespace tilework
