#include "bindings/bindings.h"

PYBIND11_MODULE(_native, module) {
  module.doc() = "Tilework's kernels and executor. Internal: use the tilework package.";
  tilework::bind_kernel_table(module);
  tilework::bind_operators(module);
  tilework::bind_weights(module);
  tilework::bind_attention(module);
  tilework::bind_formula(module);
  tilework::bind_recurrent(module);
  tilework::bind_signal(module);
  tilework::bind_spatial(module);
  tilework::bind_callback(module);
  tilework::bind_opencl(module);
  tilework::bind_cuda(module);
  tilework::bind_cuda_tensors(module);
  tilework::bind_device_arrays(module);
  tilework::bind_dlpack(module);
  tilework::bind_placement(module);
  tilework::bind_runner(module);
}
