#pragma once

#include "operators/operators.h"

namespace tilework {

// See kernels/rotary_contract.h. The cosines and the sines are broadcast to the rows of x.
OperatorPtr make_rotary(const Cpu& cpu, bool interleaved, const View& x, const View& cos,
                        const View& sin, const View& to);

} // namespace tilework
