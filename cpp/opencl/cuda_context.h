// NVIDIA's own driver library, found at run time, and a context on one of its GPUs.
#pragma once

#include <sys/types.h>

#include <array>
#include <string_view>

#include "opencl/stream.h"

namespace tilework::opencl {

// Handles and addresses on the device are `void*` here, and results are `int`.
struct CudaApi {
  struct KernelNode {
    void* function;
    std::array<unsigned, 3> groups;
    std::array<unsigned, 3> group;
    unsigned shared_bytes;
    void** arguments;
    std::array<void*, 3> unused{};
  };

  struct Edge {
    std::uint8_t from_port;
    std::uint8_t to_port;
    std::uint8_t type;
    std::array<std::uint8_t, 5> reserved{};
  };

  // clang-format off
#define TW_CUDA_ENTRY_POINTS(X)                                                                    \
  X(cuInit, unsigned)                                                                              \
  X(cuGetErrorName, int, const char**)                                                             \
  X(cuDeviceGetCount, int*)                                                                        \
  X(cuDeviceGet, int*, int)                                                                        \
  X(cuDeviceGetUuid_v2, char*, int)                                                                \
  X(cuCtxCreate_v2, void**, unsigned, int)                                                         \
  X(cuCtxDestroy_v2, void*)                                                                        \
  X(cuCtxPushCurrent_v2, void*)                                                                    \
  X(cuCtxPopCurrent_v2, void**)                                                                    \
  X(cuCtxSynchronize, void)                                                                        \
  X(cuThreadExchangeStreamCaptureMode, int*)                                                       \
  X(cuModuleLoadData, void**, const void*)                                                         \
  X(cuModuleUnload, void*)                                                                         \
  X(cuModuleGetFunction, void**, void*, const char*)                                               \
  X(cuFuncSetAttribute, void*, int, int)                                                           \
  X(cuMemAlloc_v2, void**, Size)                                                                   \
  X(cuMemFree_v2, void*)                                                                           \
  X(cuMemAllocHost_v2, void**, Size)                                                               \
  X(cuMemFreeHost, void*)                                                                          \
  X(cuMemcpyHtoDAsync_v2, void*, const void*, Size, void*)                                         \
  X(cuMemcpyDtoHAsync_v2, void*, const void*, Size, void*)                                         \
  X(cuStreamCreate, void**, unsigned)                                                              \
  X(cuStreamDestroy_v2, void*)                                                                     \
  X(cuStreamSynchronize, void*)                                                                    \
  X(cuEventCreate, void**, unsigned)                                                               \
  X(cuEventDestroy_v2, void*)                                                                      \
  X(cuEventRecord, void*, void*)                                                                   \
  X(cuEventSynchronize, void*)                                                                     \
  X(cuEventElapsedTime, float*, void*, void*)                                                      \
  X(cuLaunchKernel, void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,   \
    void*, void**, void**)                                                                         \
  X(cuGraphCreate, void**, unsigned)                                                               \
  X(cuGraphDestroy, void*)                                                                         \
  X(cuGraphAddKernelNode_v2, void**, void*, void* const*, Size, const KernelNode*)                 \
  X(cuGraphAddDependencies_v2, void*, void* const*, void* const*, const Edge*, Size)               \
  X(cuGraphInstantiateWithFlags, void**, void*, unsigned long long)                                \
  X(cuGraphExecDestroy, void*)                                                                     \
  X(cuGraphLaunch, void*, void*)
  // clang-format on

  // Throws unless the library is there, and has them all: from CUDA 12.3, which is driver 545.
  explicit CudaApi(const std::string& library);

  void check(int result, std::string_view action) const;

#define TW_DECLARE(name, ...) int (*name)(__VA_ARGS__); // NOLINT(bugprone-macro-parentheses)
  TW_CUDA_ENTRY_POINTS(TW_DECLARE)
#undef TW_DECLARE
};

struct CudaFunction {
  Owned module;
  void* handle;
  unsigned shared_bytes; // What each launch adds to those that it declares.
  bool awaits_previous;  // By itself, so that it may be started before that kernel has ended.
};

// It is not the primary context, so other libraries' faults, resets and waits do not reach it.
class CudaContext : public std::enable_shared_from_this<CudaContext> {
public:
  // While one lives, the thread's calls go to the context.
  class Current {
  public:
    explicit Current(const CudaContext& context);
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current();

  private:
    const CudaApi& api_;
    int capture_mode_ = 2; // Relaxed: our calls do not spoil a graph that another thread captures.
    bool pushed_;
  };

  // Whether an object's release must wait for the work that may still use it.
  enum class Release : std::uint8_t { kAtOnce, kWhenIdle };

  CudaContext(const std::string& library, std::string_view uuid);
  CudaContext(const CudaContext&) = delete;
  CudaContext& operator=(const CudaContext&) = delete;
  ~CudaContext();

  template <class Function, class... Arguments>
  void call(std::string_view action, Function function, Arguments... arguments) const {
    const Current current(*this);
    api.check(function(arguments...), action);
  }

  // The object that `create(&handle, arguments...)` makes.
  template <class Create, class... Arguments>
  Owned make(std::string_view action, int (*destroy)(void*), Release release, Create create,
             Arguments... arguments) const {
    void* handle = nullptr;
    call(action, create, &handle, arguments...);
    return owned(handle, destroy, release);
  }

  std::shared_ptr<CudaFunction> load(const std::string& ptx, const std::string& name,
                                     unsigned shared_bytes, bool awaits_previous) const;

  const CudaApi api;

private:
  Owned owned(void* handle, int (*destroy)(void*), Release release) const;

  void* handle_ = nullptr;
  pid_t process_; // A forked child has the objects, but not the driver's threads and locks.
};

} // namespace tilework::opencl
