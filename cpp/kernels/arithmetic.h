// Arithmetic on pairs of vectors.
#pragma once

#include "kernels/contract.h"
#include "simd/vec.h"

namespace tilework::TW_ISA {

// Calls `body` with the operation as a function of two vectors, so that loops hold no dispatch.
template <class Body> TW_INLINE void with_arithmetic(BinaryKind kind, Body&& body) {
  switch (kind) {
  case BinaryKind::add:
    return body([](Vec x, Vec y) { return x + y; });
  case BinaryKind::subtract:
    return body([](Vec x, Vec y) { return x - y; });
  case BinaryKind::multiply:
    return body([](Vec x, Vec y) { return x * y; });
  case BinaryKind::divide:
    return body([](Vec x, Vec y) { return x / y; });
  case BinaryKind::maximum:
    return body([](Vec x, Vec y) { return maximum(x, y); });
  case BinaryKind::minimum:
    return body([](Vec x, Vec y) { return minimum(x, y); });
  }
}

} // namespace tilework::TW_ISA
