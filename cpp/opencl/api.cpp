#include "opencl/api.h"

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
#define TW_FIND(name) find_in(loaded, library, name, #name);
  TW_OPENCL_ENTRY_POINTS(TW_FIND)
#undef TW_FIND
}

std::string Api::uuid_of(cl_device_id device) const {
  constexpr cl_device_info kUuid = 0x106A;
  std::string uuid(kUuidBytes, '\0');
  check(clGetDeviceInfo(device, kUuid, uuid.size(), uuid.data(), nullptr), "identifying a device");
  return uuid;
}

} // namespace tilework::opencl
