// The few OpenCL entry points that the launcher calls, found at run time.
//
// They are looked up through the library that made the handles, so the extension links to no
// OpenCL loader and cannot mix two of them.
#pragma once

#include <dlfcn.h>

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
  X(clGetEventInfo)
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

} // namespace tilework::opencl
