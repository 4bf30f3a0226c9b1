#include "operators/windows.h"

#include <algorithm>
#include <array>

#include "core/check.h"

namespace tilework {

bool Window::has_axes(int count) const {
  return std::ranges::all_of(std::array{&kernel, &stride, &dilation, &pad_before, &pad_after},
                             [&](const Dims* sizes) { return std::ssize(*sizes) == count; });
}

Windows windows_over(const Window& window, const Dims& image, const Dims& outputs) {
  const int axes = static_cast<int>(image.size());
  require((axes == 2 || axes == 3) && outputs.size() == image.size() && window.has_axes(axes),
          "the window has the axes of its images or volumes");
  const auto axis = [&](int i) {
    const Index dilation = window.kernel[i] > 1 ? window.dilation[i] : 1;
    const WindowAxis axis{image[i], outputs[i],           window.kernel[i],   window.stride[i],
                          dilation, window.pad_before[i], window.pad_after[i]};
    require(axis.kernel > 0 && axis.stride > 0 && axis.dilation > 0 && axis.pad_before >= 0 &&
                axis.pad_after >= 0,
            "a window's sizes are positive");
    checked_product(axis.kernel, axis.dilation);
    checked_product(axis.output, axis.stride);
    checked_product(greater(axis.pad_before, axis.pad_after), 1);
    return axis;
  };
  const Windows windows{{}, 0, axis(axes - 2), axis(axes - 1), axes == 3 ? axis(0) : WindowAxis{}};
  checked_product(windows.z.kernel, windows.y.kernel, windows.x.kernel);
  return windows;
}

Windows windows_between(const Window& window, const View& x, const View& to) {
  require(x.rank() > 2 && to.rank() == x.rank() && x.extent(0) == to.extent(0),
          "input and output are the same batch of images or volumes");
  require(x.dense_rows() && to.dense_rows(), "images are channels-last");
  const auto sides = [](const View& view) {
    return Dims(view.shape.begin() + 1, view.shape.end() - 1);
  };
  Windows windows = windows_over(window, sides(x), sides(to));
  windows.pixels = {nullptr, x.type, x.row_stride(), 1, x.quantization};
  windows.channels = x.extent(-1);
  checked_product(windows.z.dilation, x.extent(-3), x.extent(-2), windows.pixels.row_stride);
  return windows;
}

Windows group_windows(const Window& window, const View& x, const View& to, Index group_outputs) {
  Windows windows = windows_between(window, x, to);
  require(to.elements != 0 && group_outputs > 0 && to.extent(-1) % group_outputs == 0 &&
              windows.channels % (to.extent(-1) / group_outputs) == 0,
          "groups divide the channels");
  windows.channels /= to.extent(-1) / group_outputs;
  return windows;
}

} // namespace tilework
