// Operators that need a whole axis at once.
#include "core/check.h"
#include "operators/loop_nest.h"
#include "operators/operators.h"

namespace tilework {
namespace {

enum Operand : std::uint8_t { kTo, kFrom, kResidual };

class Softmax final : public CpuOperator {
public:
  Softmax(const Cpu& cpu, const View& x, const View& to)
      : CpuOperator(cpu), x_(x), to_(to), blocks_(whole_rows(cpu, x, to)) {
    footprint_.reads(x);
    footprint_.writes(to);
    footprint_.scratch.add(to.extent(-1) * Index{sizeof(float)});
  }

  void run(const Memory& memory) const override {
    const Offsets& down = blocks_.rows().strides;
    blocks_.run([&](const Blocks::Block& block, const Tasks& tasks) {
      cpu_.kernels->softmax({advance(memory[x_], x_.type, block.at[kFrom]), x_.type, down[kFrom]},
                            {advance(memory[to_], to_.type, block.at[kTo]), to_.type, down[kTo]},
                            block.rows, block.cols,
                            reinterpret_cast<float*>(memory.scratch(tasks)));
    });
  }

private:
  View x_;
  View to_;
  Blocks blocks_;
};

class Normalize final : public CpuOperator {
public:
  Normalize(const Cpu& cpu, bool centre, float eps, const View& x, const Output& output)
      : CpuOperator(cpu), centre_(centre), eps_(eps), x_(x), output_(output),
        blocks_(whole_rows(cpu, x, output.view, output.residual_strides())) {
    footprint_.reads(x);
    output.declare(footprint_);
  }

  void run(const Memory& memory) const override {
    const Offsets& down = blocks_.rows().strides;
    const Output::Strides strides{down[kTo], down[kResidual], output_.residual_step()};
    blocks_.run([&](const Blocks::Block& block, const Tasks&) {
      cpu_.kernels->normalize({advance(memory[x_], x_.type, block.at[kFrom]), x_.type, down[kFrom]},
                              centre_, eps_,
                              output_.epilogue(memory, strides, block.at[kTo], block.at[kResidual]),
                              block.rows, block.cols);
    });
  }

private:
  bool centre_;
  float eps_;
  View x_;
  Output output_;
  Blocks blocks_;
};

// With one inner element the terms lie along rows; otherwise down columns.
Blocks whole_sums(const Cpu& cpu, const View& x, const View& to) {
  const Loop terms{x.extent(1), {0, x.stride(1)}};
  const Dims outer_strides{x.stride(0)};
  LoopNest outer(to.shape, 1, {&to.strides, &outer_strides});
  if (x.extent(2) == 1) {
    const Loop rows = outer.take_innermost();
    return {cpu, outer, rows, terms, 1, terms.extent};
  }
  constexpr Index kLeastColumns = 16;
  return {cpu, outer, terms, {x.extent(2), {1, 1}}, terms.extent, kLeastColumns};
}

class Reduce final : public CpuOperator {
public:
  Reduce(const Cpu& cpu, ReduceKind kind, const View& x, const View& to)
      : CpuOperator(cpu), kind_(kind), x_(x), to_(to), blocks_(whole_sums(cpu, x, to)) {
    footprint_.reads_floats_or_bytes(x);
    footprint_.writes_floats_or_bytes(to);
  }

  void run(const Memory& memory) const override {
    const auto reduce =
        x_.extent(2) == 1 ? cpu_.kernels->reduce_rows : cpu_.kernels->reduce_columns;
    blocks_.run([&](const Blocks::Block& block, const Tasks&) {
      reduce(kind_, memory.source(x_, block.at[kFrom], blocks_.rows().strides[kFrom]),
             memory.destination(to_, block.at[kTo], 0), block.rows, block.cols);
    });
  }

private:
  ReduceKind kind_;
  View x_;
  View to_;
  Blocks blocks_;
};

} // namespace

OperatorPtr make_softmax(const Cpu& cpu, const View& x, const View& to) {
  require(x.shape == to.shape && to.rank() > 0 && to.elements != 0, "softmax keeps the shape");
  require(x.dense_rows() && to.dense_rows(), "softmax runs along dense rows");
  return std::make_shared<Softmax>(cpu, x, to);
}

OperatorPtr make_normalize(const Cpu& cpu, bool centre, float eps, const View& x,
                           const Output& output) {
  require(x.shape == output.view.shape && x.rank() > 0 && x.dense_rows(),
          "normalisation keeps the shape of dense rows");
  output.require_columns();
  return std::make_shared<Normalize>(cpu, centre, eps, x, output);
}

OperatorPtr make_reduce(const Cpu& cpu, ReduceKind kind, const View& x, const View& to) {
  require(x.rank() == 3 && to.shape == Dims{x.extent(0), x.extent(2)} && to.elements != 0,
          "a reduction drops the middle of three axes");
  const bool dense_terms = x.extent(1) <= 1 || x.stride(1) == 1;
  const bool dense_results = x.extent(0) == 1 || to.stride(0) == 1;
  require(x.extent(2) == 1 ? dense_terms && dense_results : x.dense_rows() && to.dense_rows(),
          "a reduction's innermost axis is dense");
  return std::make_shared<Reduce>(cpu, kind, x, to);
}

} // namespace tilework
