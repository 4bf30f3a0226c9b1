#include "opencl/api.h"

#include <array>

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

std::optional<CommandBufferApi> CommandBufferApi::of(const Api& api, cl_device_id device) {
  const std::string action = "asking for a device's extensions";
  Size length = 0;
  check(api.clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, 0, nullptr, &length), action);
  std::string extensions(length, '\0');
  check(api.clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, length, extensions.data(), nullptr),
        action);
  std::array<cl_platform_id, 1> platform{};
  check(api.clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, nullptr),
        action);
  const auto find = [&]<class Function>(Function& function, const char* name) {
    void* const address = api.clGetExtensionFunctionAddressForPlatform(platform[0], name);
    function = reinterpret_cast<Function>(address);
    return function != nullptr;
  };
  CommandBufferApi found{};
  const bool is_whole = extensions.find("cl_khr_command_buffer") != std::string::npos &&
                        find(found.create, "clCreateCommandBufferKHR") &&
                        find(found.add_kernel, "clCommandNDRangeKernelKHR") &&
                        find(found.finalize, "clFinalizeCommandBufferKHR") &&
                        find(found.enqueue, "clEnqueueCommandBufferKHR") &&
                        find(found.release, "clReleaseCommandBufferKHR");
  return is_whole ? std::optional(found) : std::nullopt;
}

} // namespace tilework::opencl
