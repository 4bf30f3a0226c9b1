#include "opencl/api.h"

#include <dlfcn.h>

namespace tilework::opencl {

void check(cl_int status, const std::string& action) {
  if (status != CL_SUCCESS) {
    const bool exhausted = status == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                           status == CL_OUT_OF_RESOURCES || status == CL_OUT_OF_HOST_MEMORY;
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
#define TW_FIND(name) find(name, #name);
  TW_OPENCL_ENTRY_POINTS(TW_FIND)
#undef TW_FIND
}

} // namespace tilework::opencl
