// Argument checks and overflow-safe sizes, for baseline code.
#pragma once

#include <new>
#include <stdexcept>
#include <string>

#include "core/types.h"

namespace tilework {

// The largest size in bytes or elements. Sums of many such sizes still fit an Index.
inline constexpr Index kMaxSize = Index{1} << 48;

// Python validates what users give it. These checks keep a faulty caller from corrupting memory.
inline void require(bool condition, const char* expectation) {
  if (!condition) {
    throw std::invalid_argument(expectation);
  }
}

// What only a run can find in the user's values.
class InputError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

// Without the index, since messages reach logs and a request's values must not.
inline InputError index_error(const std::string& label, Index extent) {
  return InputError(label + ": an index is out of range for an axis of " + std::to_string(extent) +
                    " elements");
}

// A size beyond kMaxSize can never be allocated, and is reported as that.
template <class... More> Index checked_product(Index a, Index b, More... more) {
  Index product = 0;
  if (__builtin_mul_overflow(a, b, &product) || product > kMaxSize || product < -kMaxSize) {
    throw std::bad_alloc();
  }
  if constexpr (sizeof...(more) == 0) {
    return product;
  } else {
    return checked_product(product, more...);
  }
}

} // namespace tilework
