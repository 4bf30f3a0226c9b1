#include "operators/output.h"

#include <utility>

#include "core/check.h"

namespace tilework {

Output::Output(View view, float alpha, std::optional<View> scale, std::optional<View> bias,
               float beta, std::optional<View> residual, Activation activation,
               std::optional<View> zero_point, std::optional<View> numbers,
               std::optional<View> rounding, std::optional<View> ramp)
    : view(std::move(view)), alpha(alpha), scale(std::move(scale)), bias(std::move(bias)),
      beta(beta), residual(std::move(residual)), activation(activation),
      zero_point(std::move(zero_point)), numbers(std::move(numbers)), ramp(std::move(ramp)) {
  for (const auto* terms : {&this->scale, &this->bias}) {
    require(!*terms || ((*terms)->type == DType::float32 && this->view.rank() > 0 &&
                        (*terms)->shape == Dims{this->view.extent(-1)} && (*terms)->dense_rows()),
            "scale and bias hold one float32 for each column");
  }
  require(!this->ramp ||
              (this->ramp->type == DType::float32 && this->view.rank() > 0 &&
               this->ramp->shape == Dims{3, this->view.extent(-1)} && this->ramp->is_standard()),
          "a ramp holds three float32 for each column");
  require(!this->ramp || is_vector_float(this->view.type), "a ramp ends in floats");
  require(!this->residual || this->residual->shape == this->view.shape,
          "the residual has the output's shape");
  require(!this->zero_point ||
              (this->zero_point->type == DType::float32 && this->zero_point->elements == 1),
          "a zero point is one float32");
  require(!this->numbers || (this->numbers->type == DType::float32 &&
                             this->numbers->is_standard() && this->numbers->elements <= 4),
          "an epilogue's numbers are at most four float32");
  require(activation.kind <= ActivationKind::coarse_gelu, "the activation is known");
  if (rounding) {
    require(is_byte(rounding->type) && this->residual, "sums are rounded to bytes for a residual");
    this->rounding = {nullptr, rounding->type, 0, rounding->quantization};
  }
}

void Output::declare(Footprint& footprint, bool integer_sums) const {
  footprint.writes(view, is_byte(view.type) || (integer_sums && view.type == DType::int32));
  for (const auto* term : {&scale, &bias, &residual, &zero_point, &numbers, &ramp}) {
    if (*term) {
      footprint.reads_floats_or_bytes(**term);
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
      .out = memory.destination(view, out_offset, strides.out_row),
      .rounding = rounding,
      .ramp = ramp ? reinterpret_cast<const float*>(memory[*ramp]) : nullptr,
      .ramp_stride = ramp ? ramp->extent(1) : 0,
  };
  if (residual) {
    epilogue.residual =
        memory.source(*residual, residual_offset, strides.residual_row, strides.residual_step);
  }
  if (numbers) {
    float* const places[] = {&epilogue.alpha, &epilogue.beta, &epilogue.activation.a,
                             &epilogue.activation.b};
    for (Index i = 0; i < numbers->elements; ++i) {
      *places[i] = reinterpret_cast<const float*>(memory[*numbers])[i];
    }
  }
  return epilogue;
}

int Output::input_zero_point(const Memory& memory) const {
  return zero_point ? read_zero_point(memory, *zero_point) : 0;
}

int read_zero_point(const Memory& memory, const View& scalar) {
  const float value = *reinterpret_cast<const float*>(memory[scalar]);
  return value >= -128 && value <= 255 ? static_cast<int>(value) : 0;
}

Epilogue from_row(Epilogue epilogue, Index row) {
  if (epilogue.residual.data != nullptr) {
    epilogue.residual = offset(epilogue.residual, row, 0);
  }
  epilogue.out = offset(epilogue.out, row, 0);
  return epilogue;
}

Epilogue from_column(Epilogue epilogue, Index col) {
  for (const float** terms : {&epilogue.scale, &epilogue.bias, &epilogue.ramp}) {
    *terms = *terms != nullptr ? *terms + col : nullptr;
  }
  if (epilogue.residual.data != nullptr) {
    epilogue.residual = offset(epilogue.residual, 0, col);
  }
  epilogue.out = offset(epilogue.out, 0, col);
  return epilogue;
}

} // namespace tilework
