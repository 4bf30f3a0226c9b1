// NVIDIA's own driver library, found at run time, and the context of one of its GPUs.
#pragma once

#include <sys/types.h>

#include <array>
#include <future>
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

  struct LaunchAttribute {
    int id;
    alignas(8) std::array<int, 16> value;
  };

  struct LaunchConfig {
    std::array<unsigned, 3> groups;
    std::array<unsigned, 3> group;
    unsigned shared_bytes;
    void* stream;
    const LaunchAttribute* attributes;
    unsigned attribute_count;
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
  X(cuDevicePrimaryCtxRetain, void**, int)                                                         \
  X(cuDevicePrimaryCtxRelease_v2, int)                                                             \
  X(cuCtxPushCurrent_v2, void*)                                                                    \
  X(cuCtxPopCurrent_v2, void**)                                                                    \
  X(cuCtxSynchronize, void)                                                                        \
  X(cuThreadExchangeStreamCaptureMode, int*)                                                       \
  X(cuLinkCreate_v2, unsigned, int*, void**, void**)                                               \
  X(cuLinkAddData_v2, void*, int, const void*, Size, const char*, unsigned, int*, void**)          \
  X(cuLinkComplete, void*, void**, Size*)                                                          \
  X(cuLinkDestroy, void*)                                                                          \
  X(cuModuleLoadData, void**, const void*)                                                         \
  X(cuModuleUnload, void*)                                                                         \
  X(cuModuleGetFunction, void**, void*, const char*)                                               \
  X(cuFuncSetAttribute, void*, int, int)                                                           \
  X(cuMemAlloc_v2, void**, Size)                                                                   \
  X(cuMemFree_v2, void*)                                                                           \
  X(cuMemAllocHost_v2, void**, Size)                                                               \
  X(cuMemFreeHost, void*)                                                                          \
  X(cuMemcpyAsync, void*, const void*, Size, void*)                                                \
  X(cuStreamCreate, void**, unsigned)                                                              \
  X(cuStreamDestroy_v2, void*)                                                                     \
  X(cuStreamSynchronize, void*)                                                                    \
  X(cuStreamWaitEvent, void*, void*, unsigned)                                                     \
  X(cuEventCreate, void**, unsigned)                                                               \
  X(cuEventDestroy_v2, void*)                                                                      \
  X(cuEventRecord, void*, void*)                                                                   \
  X(cuEventSynchronize, void*)                                                                     \
  X(cuEventElapsedTime, float*, void*, void*)                                                      \
  X(cuLaunchKernelEx, const LaunchConfig*, void*, void**, void**)                                  \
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
  std::string uuid_of(int ordinal) const;

#define TW_DECLARE(name, ...) int (*name)(__VA_ARGS__); // NOLINT(bugprone-macro-parentheses)
  TW_CUDA_ENTRY_POINTS(TW_DECLARE)
#undef TW_DECLARE
};

// Plans may name it while another thread still builds it.
class CudaFunction {
public:
  struct Loaded {
    Owned module;
    void* handle;
    unsigned shared_bytes; // What each launch adds to those that it declares.
    bool awaits_previous;  // By itself, so that it may be started before that kernel has ended.
  };

  // Its builder calls one of these, once.
  void finish(Loaded loaded) { promise_.set_value(std::move(loaded)); }
  void fail(const std::string& why) { promise_.set_exception(std::make_exception_ptr(Error(why))); }

  const Loaded& loaded() const { return future_.get(); }

private:
  std::promise<Loaded> promise_;
  std::shared_future<Loaded> future_ = promise_.get_future();
};

// The primary one, in which other libraries have their tensors. A copy to another context would
// cost the GPU a third of a millisecond.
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

  // Whose work an object's release waits for. To wait for other libraries' streams would spoil a
  // graph that one is capturing, so only what they have been given does.
  enum class Release : std::uint8_t { kAtOnce, kWhenIdle, kWhenAllAreIdle };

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

  std::shared_ptr<void> new_stream() const;
  void await_streams() const; // Those from `new_stream`. It ignores their errors.
  Owned allocate(Size bytes, Release release = Release::kWhenIdle) const;
  // These use the default stream, which waits for no run, and return when it is idle.
  void copy(void* to, const void* from, Size bytes) const;
  void finish() const;

  // The cubin. Unlike the loading of PTX, this runs side by side in several threads.
  std::string assembled(const std::string& ptx, const std::string& name) const;
  CudaFunction::Loaded load(const std::string& cubin, const std::string& name,
                            unsigned shared_bytes, bool awaits_previous) const;

  const CudaApi api;
  const int device; // Its ordinal.

private:
  Owned owned(void* handle, int (*destroy)(void*), Release release) const;

  void* handle_ = nullptr;
  mutable std::mutex mutex_;
  mutable std::vector<std::weak_ptr<void>> streams_;
  pid_t process_; // A forked child has the objects, but not the driver's threads and locks.
};

} // namespace tilework::opencl
