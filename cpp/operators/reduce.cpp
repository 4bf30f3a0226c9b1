// Operators that need a whole axis at once.
#include "core/check.h"
#include "operators/loop_nest.h"
#include "operators/operators.h"

namespace tilework {
namespace {

enum Operand : std::uint8_t { kTo, kFrom };

Blocks whole_rows(const Cpu& cpu, const View& x, const View& to) {
  LoopNest nest(to.shape, to.rank() - 1, {&to.strides, &x.strides});
  const Loop rows = nest.take_innermost();
  return {cpu, nest, rows, {to.extent(-1), {1, 1}}, 1, to.extent(-1)};
}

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
    footprint_.reads(x);
    footprint_.writes(to);
  }

  void run(const Memory& memory) const override {
    const auto reduce =
        x_.extent(2) == 1 ? cpu_.kernels->reduce_rows : cpu_.kernels->reduce_columns;
    blocks_.run([&](const Blocks::Block& block, const Tasks&) {
      const Source x{advance(memory[x_], x_.type, block.at[kFrom]), x_.type,
                     blocks_.rows().strides[kFrom]};
      reduce(kind_, x, advance(memory[to_], to_.type, block.at[kTo]), to_.type, block.rows,
             block.cols);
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
