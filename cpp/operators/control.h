// Operators that own plans. A body's arena is the operator's workspace, and its ports are dense.
//
// A body without ports stands for one that does not suit the sizes, and throws if it is reached.
#pragma once

#include "operators/operators.h"
#include "runtime/plan.h"

namespace tilework {

using BodyPtr = std::shared_ptr<Plan>;

// The first input is the condition. The body that it picks maps the others to the outputs.
OperatorPtr make_if(BodyPtr then_body, BodyPtr else_body, std::vector<View> inputs,
                    std::vector<View> outputs);

// The first `carried` inputs pass from each trip to the next, and from the last to the outputs.
// The other inputs stay the same, and each trip writes one row of the other outputs. It goes on
// while the first carried value is true and there are rows left.
OperatorPtr make_loop(BodyPtr body, Index carried, std::vector<View> inputs,
                      std::vector<View> outputs);

} // namespace tilework
