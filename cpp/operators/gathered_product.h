#pragma once

#include <string>

#include "operators/operators.h"

namespace tilework {

// to[..., i, j] = (a @ weights)[..., i, indices[..., i, j]], with `batches` as for a matrix
// product. The label is for the error that an index out of range raises.
OperatorPtr make_gathered_product(const Cpu& cpu, const GemmKernel& kernel, const View& a,
                                  const WeightsPtr& weights, const Dims& batches,
                                  const View& indices, const std::string& label, const View& to);

} // namespace tilework
