// Evaluates a formula term by term, on blocks of vectors in L1.
#include "kernels/activation.h"
#include "kernels/arithmetic.h"
#include "kernels/formula_contract.h"
#include "kernels/rows.h"
#include "kernels/vector_kernels.h"
#include "simd/trigonometry.h"

namespace tilework::TW_ISA {
namespace {

constexpr Index kBlockVectors = 512 / kLanes;

void evaluate(const Term& term, const Vec* a, const Vec* b, Vec* to, Index count) {
  const auto of_one = [=](auto function) TW_INLINE_LAMBDA {
    for (Index i = 0; i < count; ++i) {
      to[i] = function(a[i]);
    }
  };
  switch (term.kind) {
  case TermKind::binary:
    return with_arithmetic(term.binary, [=](auto function) TW_INLINE_LAMBDA {
#pragma GCC unroll 4
      for (Index i = 0; i < count; ++i) {
        to[i] = function(a[i], b[i]);
      }
    });
  case TermKind::activation:
    return with_activation(term.activation, of_one);
  case TermKind::sine:
    return of_one([](Vec x) TW_INLINE_LAMBDA { return sine<0>(x); });
  case TermKind::cosine:
    return of_one([](Vec x) TW_INLINE_LAMBDA { return sine<1>(x); });
  case TermKind::arctangent:
    return of_one([](Vec x) TW_INLINE_LAMBDA { return arctangent(x); });
  }
}

} // namespace

void formula(const FormulaBlock& block) {
  Vec registers[kMostFormulaRegisters][kBlockVectors];
  const Vec* result = registers[block.terms[block.term_count - 1].to];
  for (Index col = 0; col < block.cols; col += kBlockVectors * kLanes) {
    const Index cols = lesser(kBlockVectors * kLanes, block.cols - col);
    const Index vectors = ceil_div(cols, kLanes);
    const Index block_rows = kBlockVectors / vectors;
    for (Index row = 0; row < block.rows; row += block_rows) {
      const Index rows = lesser(block_rows, block.rows - row);
      for (int i = 0; i < block.operand_count; ++i) {
        // An operand that is the same in every row stays in its register.
        if (row == 0 || block.operands[i].row_stride != 0) {
          read_vectors(
              offset(block.operands[i], row, col), rows, cols,
              [to = registers[i], vectors](Index r, Index v, Vec x) { to[r * vectors + v] = x; });
        }
      }
      for (int i = 0; i < block.term_count; ++i) {
        const Term& term = block.terms[i];
        evaluate(term, registers[term.a], registers[term.b], registers[term.to], rows * vectors);
      }
      write_vectors(offset(block.to, row, col), rows, cols,
                    [=](Index r, Index v) { return result[r * vectors + v]; });
    }
  }
}

} // namespace tilework::TW_ISA
