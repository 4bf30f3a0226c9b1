#pragma once

#include "operators/operators.h"

namespace tilework {

// The first half of a @ weights times the second, element by element. Each half is whole panels,
// and has an epilogue of its own, with no residual. Both name the view that is written.
OperatorPtr make_gated_product(const Cpu& cpu, const GemmKernel& kernel, const View& a,
                               const WeightsPtr& weights, const Output& first,
                               const Output& second);

} // namespace tilework
