#pragma once

#include <string>

#include "operators/operators.h"

namespace tilework {

// Row i of `to` is column indices[i] of one packed matrix of any format: an embedding's lookup in
// the weights of the layer that it is tied to.
OperatorPtr make_gather_columns(const Cpu& cpu, const WeightsPtr& weights, const View& indices,
                                const std::string& label, const View& to);

} // namespace tilework
