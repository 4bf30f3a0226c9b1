#include "core/check.h"
#include "operators/gemm_driver.h"
#include "operators/operators.h"

namespace tilework {
namespace {

// Each group is a batch of the GEMM engine, over a slice of the input's and output's channels.
class GemmConvolution final : public ProductOperator {
public:
  GemmConvolution(const Cpu& cpu, const GemmKernel& kernel, const Window& window, const View& x,
                  const WeightsPtr& weights, const Output& output)
      : ProductOperator(cpu, kernel.hooks), x_(x), output_(output),
        windows_(group_windows(window, x, output.view, weights->cols())),
        strides_(output.matrix_strides()), group_outputs_(weights->cols()),
        driver_(cpu, kernel, windows_, output.view.elements / output.view.extent(-1),
                weights->batches(), weights, footprint_) {
    require(output.view.extent(-1) == weights->batches() * group_outputs_,
            "the weights have a matrix for each group");
    footprint_.reads_floats_or_bytes(x);
    output.declare(footprint_, kernel.sum_type == DType::int32);
  }

  void run(const Memory& memory) const override {
    const Epilogue epilogue = output_.epilogue(memory, strides_);
    driver_.run(memory, output_.input_zero_point(memory), [&](Index group) {
      return GemmDriver::Batch{advance(memory[x_], x_.type, group * windows_.channels), group,
                               from_column(epilogue, group * group_outputs_)};
    });
  }

private:
  View x_;
  Output output_;
  Windows windows_;
  Output::Strides strides_;
  Index group_outputs_;
  GemmDriver driver_;
};

} // namespace

OperatorPtr make_gemm_convolution(const Cpu& cpu, const GemmKernel& kernel, const Window& window,
                                  const View& x, const WeightsPtr& weights, const Output& output) {
  return std::make_shared<GemmConvolution>(cpu, kernel, window, x, weights, output);
}

} // namespace tilework
