#include "operators/formula.h"

#include <algorithm>
#include <array>

#include "core/check.h"
#include "operators/loop_nest.h"

namespace tilework {
namespace {

// Operands that lie alike share a place in the loop nest. The result has the first.
std::vector<Dims> distinct_strides(const std::vector<View>& operands, const View& to) {
  std::vector<Dims> strides{to.strides};
  for (const View& operand : operands) {
    require(operand.shape == to.shape, "operands have the output's shape");
    if (std::ranges::find(strides, operand.strides) == strides.end()) {
      strides.push_back(operand.strides);
    }
  }
  require(strides.size() <= Offsets{}.size(), "the operands broadcast in at most three ways");
  strides.resize(Offsets{}.size(), Dims(to.rank()));
  return strides;
}

Blocks blocks_for(const Cpu& cpu, const View& to, const std::vector<Dims>& strides) {
  return elementwise_blocks(
      cpu, {to.shape, to.rank(), {strides.data(), &strides[1], &strides[2], &strides[3]}});
}

class Formula final : public CpuOperator {
public:
  Formula(const Cpu& cpu, const std::vector<Term>& terms, const std::vector<View>& operands,
          const View& to, const std::vector<Dims>& strides)
      : CpuOperator(cpu), terms_(terms), operands_(operands), to_(to),
        blocks_(blocks_for(cpu, to, strides)) {
    for (const View& operand : operands) {
      footprint_.reads(operand);
      places_.push_back(std::ranges::find(strides, operand.strides) - strides.begin());
    }
    footprint_.writes(to);
  }

  void run(const Memory& memory) const override {
    const Offsets& down = blocks_.rows().strides;
    const Offsets& across = blocks_.cols().strides;
    blocks_.run([&](const Blocks::Block& block, const Tasks&) {
      std::array<Source, kMostFormulaRegisters> sources;
      for (std::size_t i = 0; i < operands_.size(); ++i) {
        const Index place = places_[i];
        sources[i] = memory.source(operands_[i], block.at[place], down[place], across[place]);
      }
      cpu_.kernels->formula({sources.data(), static_cast<int>(operands_.size()), terms_.data(),
                             static_cast<int>(terms_.size()),
                             memory.destination(to_, block.at[0], down[0]), block.rows,
                             block.cols});
    });
  }

private:
  std::vector<Term> terms_;
  std::vector<View> operands_;
  View to_;
  Blocks blocks_;
  Dims places_;
};

} // namespace

OperatorPtr make_formula(const Cpu& cpu, const std::vector<Term>& terms,
                         const std::vector<View>& operands, const View& to) {
  constexpr Range kRegisters{0, kMostFormulaRegisters};
  require(!terms.empty() && to.elements != 0, "a formula makes something");
  for (const Term& term : terms) {
    require(kRegisters.contains(term.a) && kRegisters.contains(term.b) &&
                Range{std::ssize(operands), kRegisters.end}.contains(term.to),
            "a term reads registers, and writes one that holds no operand");
  }
  return std::make_shared<Formula>(cpu, terms, operands, to, distinct_strides(operands, to));
}

} // namespace tilework
