// The few OpenCL entry points that the launcher calls, found at run time.
//
// They are looked up through the library that made the handles, so the extension links to no
// OpenCL loader and cannot mix two of them.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

namespace tilework::opencl {

using Size = std::size_t;

// Holds one reference to an OpenCL object.
template <class Handle>
using Reference = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int (*)(Handle)>;

class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

void check(cl_int status, const std::string& action);

// clang-format off
#define TW_OPENCL_ENTRY_POINTS(X)                                                                  \
  X(clRetainCommandQueue) X(clReleaseCommandQueue) X(clRetainMemObject) X(clReleaseMemObject)      \
  X(clCreateKernel) X(clReleaseKernel) X(clSetKernelArg) X(clEnqueueNDRangeKernel)                 \
  X(clEnqueueWriteBuffer) X(clEnqueueReadBuffer) X(clEnqueueMapBuffer) X(clEnqueueUnmapMemObject)  \
  X(clFlush) X(clWaitForEvents) X(clGetEventProfilingInfo) X(clReleaseEvent)
// clang-format on

struct Api {
  // `library` is the path of a loaded library that links to OpenCL.
  explicit Api(const std::string& library);

#define TW_DECLARE(name) decltype(&::name) name; // NOLINT(bugprone-macro-parentheses)
  TW_OPENCL_ENTRY_POINTS(TW_DECLARE)
#undef TW_DECLARE
};

} // namespace tilework::opencl
