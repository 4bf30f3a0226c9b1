#include <algorithm>

#include "core/check.h"
#include "operators/gemm_driver.h"
#include "operators/loop_nest.h"
#include "operators/operators.h"

namespace tilework {
namespace {

enum Operand : std::uint8_t { kOut, kA, kWeights, kResidual };

// Walks the axes before the last. For the weights, a stride counts matrices.
LoopNest leading_loops(const View& a, const Weights& weights, const Dims& batches,
                       const Output& output) {
  const View& out = output.view;
  require(out.rank() >= 2 && a.rank() == out.rank() &&
              std::equal(out.shape.begin(), out.shape.end() - 1, a.shape.begin()) &&
              out.extent(-1) == weights.cols() && out.elements != 0,
          "the shapes of a matrix product agree");
  require(a.dense_rows(), "the left operand's rows are dense");
  output.require_columns();

  const Dims strides = weights.batch_strides(batches, out);
  return {
      out.shape, out.rank() - 1, {&out.strides, &a.strides, &strides, output.residual_strides()}};
}

// Batches that share their weights merge into one tall matrix.
class MatMul final : public ProductOperator {
public:
  MatMul(const Cpu& cpu, const GemmKernel& kernel, const View& a, const WeightsPtr& weights,
         const Dims& batches, const Output& output)
      : ProductOperator(cpu, kernel.hooks), a_(a), output_(output),
        outer_(leading_loops(a, *weights, batches, output)),
        rows_(outer_.take([](const Loop& loop) { return loop.strides[kWeights] == 0; })),
        driver_(cpu, kernel, plain_rows(a, rows_.extent, rows_.strides[kA]), rows_.extent,
                outer_.turns(), weights, footprint_) {
    footprint_.reads_floats_or_bytes(a);
    output.declare(footprint_, kernel.sum_type == DType::int32);
  }

  void run(const Memory& memory) const override {
    const Output::Strides strides{rows_.strides[kOut], rows_.strides[kResidual],
                                  output_.residual_step()};
    driver_.run(memory, output_.input_zero_point(memory), [&](Index batch) {
      const Offsets at = outer_.offsets(batch);
      return GemmDriver::Batch{advance(memory[a_], a_.type, at[kA]), at[kWeights],
                               output_.epilogue(memory, strides, at[kOut], at[kResidual])};
    });
  }

private:
  View a_;
  Output output_;
  LoopNest outer_;
  Loop rows_;
  GemmDriver driver_;
};

} // namespace

OperatorPtr make_matmul(const Cpu& cpu, const GemmKernel& kernel, const View& a,
                        const WeightsPtr& weights, const Dims& batches, const Output& output) {
  return std::make_shared<MatMul>(cpu, kernel, a, weights, batches, output);
}

} // namespace tilework
