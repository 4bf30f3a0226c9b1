// Activation functions on vectors.
#pragma once

#include "kernels/contract.h"
#include "simd/coarse_math.h"

namespace tilework::TW_ISA {

// Calls `body` with the activation as a function of one vector, so that loops hold no dispatch.
// The longest also take a `Lockstep`.
template <class Body> TW_INLINE void with_activation(const Activation& activation, Body&& body) {
  const Vec a = splat(activation.a);
  const Vec b = splat(activation.b);
  const Vec zero{};
  using enum ActivationKind;
  switch (activation.kind) {
  case clamp:
    return body([=](Vec x) { return TW_ISA::clamp(x, b, a); });
  case leaky_relu:
    return body([=](Vec x) { return x < zero ? a * x : x; });
  case linear:
    return body([=](Vec x) { return fma(a, x, b); });
  case abs:
    return body([](Vec x) { return TW_ISA::abs(x); });
  case square:
    return body([](Vec x) { return x * x; });
  case sqrt:
    return body([](Vec x) { return TW_ISA::sqrt(x); });
  case logistic:
    return body([](auto x) TW_INLINE_LAMBDA { return TW_ISA::logistic(x); });
  case tanh:
    return body([=](Vec x) { return a * TW_ISA::tanh(b * x); });
  case soft_relu:
    return body([](Vec x) { return softplus(x); });
  case elu:
    return body([=](Vec x) { return x < zero ? a * expm1_negative(x) : x; });
  case hard_swish:
    return body([=](Vec x) {
      return x * TW_ISA::clamp(fma(x, splat(1 / 6.0F), splat(0.5F)), zero, splat(1.0F));
    });
  case swish:
    return body([=](auto x)
                    TW_INLINE_LAMBDA { return gated(x, each([=](Vec x) { return a * x; }, x)); });
  case mish:
    return body([](Vec x) { return TW_ISA::mish(x); });
  case gelu_tanh:
    return body([](auto x) TW_INLINE_LAMBDA { return TW_ISA::gelu_tanh(x); });
  case exp:
    return body([](Vec x) { return exp_to_limit(x); });
  case log:
    return body([](Vec x) { return TW_ISA::log(x); });
  case erf:
    return body([](Vec x) { return TW_ISA::erf(x); });
  case hard_sigmoid:
    return body([=](Vec x) { return TW_ISA::clamp(fma(a, x, b), zero, splat(1.0F)); });
  case softsign:
    return body([](Vec x) { return x / (1.0F + TW_ISA::abs(x)); });
  case thresholded_relu:
    return body([=](Vec x) { return x <= a ? zero : x; });
  case gelu:
    return body([](auto x) TW_INLINE_LAMBDA { return TW_ISA::gelu(x); });
  case coarse_swish:
    return body([=](auto x) TW_INLINE_LAMBDA { return coarse::swish(x, a); });
  case coarse_gelu_tanh:
    return body([](auto x) TW_INLINE_LAMBDA { return coarse::gelu_tanh(x); });
  case coarse_gelu:
    return body([](auto x) TW_INLINE_LAMBDA { return coarse::gelu(x); });
  }
}

} // namespace tilework::TW_ISA
