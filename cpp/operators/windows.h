#pragma once

#include "kernels/contract.h"
#include "runtime/view.h"

namespace tilework {

// A sliding window: each list is (rows, columns), or (slices, rows, columns).
struct Window {
  Dims kernel;
  Dims stride;
  Dims dilation;
  Dims pad_before;
  Dims pad_after;

  bool has_axes(int count) const;
};

// Only the axes, from the sides of the input and of the output.
Windows windows_over(const Window& window, const Dims& image, const Dims& outputs);

// The geometry of `window` going from images `x` to images `to`; the address is left null.
Windows windows_between(const Window& window, const View& x, const View& to);

// The same over the channels of one group, of which each makes `group_outputs`.
Windows group_windows(const Window& window, const View& x, const View& to, Index group_outputs);

inline Windows at_address(Windows windows, const void* data) {
  windows.pixels.data = data;
  return windows;
}

} // namespace tilework
