#pragma once

#include <array>

#include "kernels/contract.h"
#include "runtime/view.h"

namespace tilework {

// A sliding window: each pair is (rows, columns).
struct Window {
  std::array<Index, 2> kernel;
  std::array<Index, 2> stride;
  std::array<Index, 2> dilation;
  std::array<Index, 2> pad_before;
  std::array<Index, 2> pad_after;
};

// The geometry of `window` going from images `x` to images `to`; the address is left null.
Windows windows_between(const Window& window, const View& x, const View& to);

inline Windows at_address(Windows windows, const void* data) {
  windows.pixels.data = data;
  return windows;
}

} // namespace tilework
