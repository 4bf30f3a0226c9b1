#pragma once

#include "kernels/formula_contract.h"
#include "operators/operators.h"

namespace tilework {

// The operands are broadcast to the shape of `to`, which may be one of them.
OperatorPtr make_formula(const Cpu& cpu, const std::vector<Term>& terms,
                         const std::vector<View>& operands, const View& to);

} // namespace tilework
