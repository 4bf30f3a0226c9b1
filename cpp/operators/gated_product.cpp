// The first layer of a gated MLP. A task makes the same strip of both halves in its thread's
// scratch, and writes only their product.
#include "operators/gated_product.h"

#include <algorithm>
#include <array>

#include "core/check.h"
#include "operators/gemm_driver.h"
#include "operators/loop_nest.h"

namespace tilework {
namespace {

enum Operand : std::uint8_t { kOut, kA };

class GatedProduct final : public ProductOperator {
public:
  GatedProduct(const Cpu& cpu, const GemmKernel& kernel, const View& a, const WeightsPtr& weights,
               const std::array<Output, 2>& halves)
      : ProductOperator(cpu, kernel.hooks), a_(a), to_(halves[0].view), halves_(halves),
        half_bytes_(weights->panel_offset(0, weights->panels() / 2)),
        outer_(to_.shape, to_.rank() - 1, {&to_.strides, &a.strides}),
        rows_(outer_.take_innermost()),
        driver_(cpu, kernel, plain_rows(a, rows_.extent, rows_.strides[kA]), rows_.extent,
                outer_.turns(), weights, footprint_),
        sums_at_(
            footprint_.scratch.add(checked_product(2, driver_.most_strip_sums(), sizeof(float)))) {
    footprint_.reads(a);
    for (const Output& half : halves) {
      half.declare(footprint_);
    }
  }

  void run(const Memory& memory) const override {
    const std::array<Epilogue, 2> epilogues{halves_[0].epilogue(memory, {}),
                                            halves_[1].epilogue(memory, {})};
    const auto batch_at = [&](Index number) {
      const Offsets at = outer_.offsets(number);
      GemmDriver::Batch batch{memory.source(a_, at[kA], 0).data, 0, {}};
      batch.epilogue.out = memory.destination(to_, at[kOut], rows_.strides[kOut]);
      return batch;
    };
    driver_.for_each_strip(memory, 0, to_.extent(-1), batch_at,
                           [&](const GemmDriver::Strip& strip) { multiply(strip, epilogues); });
  }

private:
  void multiply(const GemmDriver::Strip& strip, const std::array<Epilogue, 2>& epilogues) const {
    const auto [first, stride_bytes, col, cols] = strip.panels;
    const Index rows = strip.rows.size();
    auto* scratch = reinterpret_cast<float*>(strip.scratch + sums_at_);
    const std::array<float*, 2> sums{scratch, scratch + rows * cols};
    const std::array<Ahead, 3> panels{{{first}, {first + half_bytes_}, strip.next}};
    for (int half = 0; half < 2; ++half) {
      Epilogue epilogue = from_column(epilogues[half], col);
      epilogue.out = {sums[half], DType::float32, cols};
      driver_.multiply({strip.a,
                        {0, rows},
                        {panels[half].data, stride_bytes, 0, cols},
                        panels[half + 1],
                        &epilogue,
                        strip.scratch});
    }
    cpu_.kernels->binary(BinaryKind::multiply, {sums[0], DType::float32, cols},
                         {sums[1], DType::float32, cols},
                         from_column(from_row(*strip.epilogue, strip.rows.begin), col), rows, cols);
  }

  View a_;
  View to_;
  std::array<Output, 2> halves_;
  Index half_bytes_;
  LoopNest outer_;
  Loop rows_;
  GemmDriver driver_;
  Index sums_at_;
};

} // namespace

OperatorPtr make_gated_product(const Cpu& cpu, const GemmKernel& kernel, const View& a,
                               const WeightsPtr& weights, const Output& first,
                               const Output& second) {
  const View& to = first.view;
  require(to.rank() >= 2 && a.rank() == to.rank() && second.view.shape == to.shape &&
              std::equal(to.shape.begin(), to.shape.end() - 1, a.shape.begin()) &&
              2 * to.extent(-1) == weights->cols() && weights->batches() == 1 && to.elements != 0,
          "the shapes of a gated product agree");
  require(to.extent(-1) % kernel.b.nr == 0, "each half is whole panels");
  require(a.dense_rows() && to.dense_rows(), "a gated product's rows are dense");
  require(kernel.sum_type == DType::float32 && !first.residual && !second.residual,
          "the halves are floats, with no residual");
  return std::make_shared<GatedProduct>(cpu, kernel, a, weights, std::array{first, second});
}

} // namespace tilework
