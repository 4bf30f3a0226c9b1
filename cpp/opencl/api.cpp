#include "opencl/api.h"

#include <dlfcn.h>

namespace tilework::opencl {

void check(Status status, const std::string& action) {
  constexpr Status kAllocationFailure = -4;
  constexpr Status kOutOfHostMemory = -6;
  if (status != 0) {
    const bool exhausted = status <= kAllocationFailure && status >= kOutOfHostMemory;
    throw Error(action + " failed with OpenCL error " + std::to_string(status) +
                (exhausted ? " (out of memory or resources)" : ""));
  }
}

Api::Api(const std::string& library) {
  // Never closed: references to OpenCL objects may outlive this table.
  void* const loaded = dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(loaded != nullptr ? dlsym(loaded, name) : nullptr);
    if (function == nullptr) {
      throw Error(library + " does not provide " + name);
    }
  };
  find(retain_queue, "clRetainCommandQueue");
  find(release_queue, "clReleaseCommandQueue");
  find(retain_buffer, "clRetainMemObject");
  find(release_buffer, "clReleaseMemObject");
  find(create_kernel, "clCreateKernel");
  find(release_kernel, "clReleaseKernel");
  find(set_argument, "clSetKernelArg");
  find(enqueue_kernel, "clEnqueueNDRangeKernel");
  find(enqueue_write, "clEnqueueWriteBuffer");
  find(enqueue_read, "clEnqueueReadBuffer");
  find(enqueue_map, "clEnqueueMapBuffer");
  find(enqueue_unmap, "clEnqueueUnmapMemObject");
  find(flush, "clFlush");
  find(wait_for_events, "clWaitForEvents");
  find(event_time, "clGetEventProfilingInfo");
  find(release_event, "clReleaseEvent");
}

} // namespace tilework::opencl
