#include "operators/windows.h"

#include "core/check.h"

namespace tilework {

Windows windows_between(const Window& window, const View& x, const View& to) {
  require(x.rank() == 4 && to.rank() == 4 && x.extent(0) == to.extent(0),
          "input and output are the same batch of images");
  require(x.dense_rows() && to.dense_rows(), "images are channels-last");
  const auto axis = [&](int i) {
    const WindowAxis axis{x.extent(i + 1),    to.extent(i + 1),   window.kernel[i],
                          window.stride[i],   window.dilation[i], window.pad_before[i],
                          window.pad_after[i]};
    require(axis.kernel > 0 && axis.stride > 0 && axis.dilation > 0 && axis.pad_before >= 0 &&
                axis.pad_after >= 0,
            "a window's sizes are positive");
    checked_product(axis.kernel, axis.dilation);
    checked_product(axis.output, axis.stride);
    checked_product(greater(axis.pad_before, axis.pad_after), 1);
    return axis;
  };
  checked_product(window.kernel[0], window.kernel[1]);
  return {{nullptr, x.type, x.row_stride(), 1, x.quantization}, x.extent(3), axis(0), axis(1)};
}

} // namespace tilework
