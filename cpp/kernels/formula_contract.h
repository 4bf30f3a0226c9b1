// A formula is several element-wise steps on floats, which pass their results on within L1.
#pragma once

#include "kernels/contract.h"

namespace tilework {

inline constexpr int kMostFormulaRegisters = 16;

enum class TermKind : std::uint8_t { binary, activation, sine, cosine, arctangent };

// registers[to] = function(registers[a], registers[b]). Each has the bits of the step by itself.
struct Term {
  TermKind kind;
  BinaryKind binary;
  Activation activation;
  int a;
  int b;
  int to;
};

// The operands are the first registers, and no term writes those. The last term makes the result.
struct FormulaBlock {
  const Source* operands;
  int operand_count;
  const Term* terms;
  int term_count;
  Destination to;
  Index rows;
  Index cols;
};

} // namespace tilework
