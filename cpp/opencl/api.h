// The few OpenCL entry points that the launcher calls, found at run time.
//
// They are looked up through the library that made the handles, so the extension links to no
// OpenCL loader and cannot mix two of them.
#pragma once

#include <dlfcn.h>

#include <optional>

#include "opencl/stream.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

namespace tilework::opencl {

inline constexpr Size kUuidBytes = 16;

// `loaded` is what `dlopen` gave for `library`.
template <class Function>
void find_in(void* loaded, const std::string& library, Function& function, const char* name) {
  function = reinterpret_cast<Function>(loaded != nullptr ? dlsym(loaded, name) : nullptr);
  if (function == nullptr) {
    throw Error(library + " does not provide " + name);
  }
}

void check(cl_int status, const std::string& action);

// clang-format off
#define TW_OPENCL_ENTRY_POINTS(X)                                                                  \
  X(clRetainCommandQueue) X(clReleaseCommandQueue) X(clRetainMemObject) X(clReleaseMemObject)      \
  X(clCreateKernel) X(clReleaseKernel) X(clSetKernelArg) X(clEnqueueNDRangeKernel)                 \
  X(clEnqueueWriteBuffer) X(clEnqueueReadBuffer) X(clEnqueueMapBuffer) X(clEnqueueUnmapMemObject)  \
  X(clFlush) X(clWaitForEvents) X(clGetEventProfilingInfo) X(clReleaseEvent) X(clFinish)          \
  X(clCreateBuffer) X(clGetCommandQueueInfo) X(clGetDeviceInfo) X(clGetMemObjectInfo)            \
  X(clGetEventInfo) X(clGetExtensionFunctionAddressForPlatform)
// clang-format on

struct Api {
  // `library` is the path of a loaded library that links to OpenCL.
  explicit Api(const std::string& library);

  // By `cl_khr_device_uuid`.
  std::string uuid_of(cl_device_id device) const;

#define TW_DECLARE(name) decltype(&::name) name; // NOLINT(bugprone-macro-parentheses)
  TW_OPENCL_ENTRY_POINTS(TW_DECLARE)
#undef TW_DECLARE
};

// Of `cl_khr_command_buffer`, whose versions agree on these. A sync point is a `cl_uint`.
struct CommandBufferApi {
  // Nothing unless the device has the extension.
  static std::optional<CommandBufferApi> of(const Api& api, cl_device_id device);

  void* (*create)(cl_uint queues, const cl_command_queue*, const void* properties, cl_int*);
  cl_int (*add_kernel)(void* buffer, cl_command_queue, const void* properties, cl_kernel,
                       cl_uint axes, const Size* offset, const Size* items, const Size* group,
                       cl_uint waits, const cl_uint* awaited, cl_uint* point, void* mutable_handle);
  cl_int (*finalize)(void* buffer);
  cl_int (*enqueue)(cl_uint queues, cl_command_queue*, void* buffer, cl_uint waits, const cl_event*,
                    cl_event*);
  cl_int (*release)(void* buffer);
};

} // namespace tilework::opencl
