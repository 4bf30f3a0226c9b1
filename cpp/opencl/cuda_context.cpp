#include "opencl/cuda_context.h"

#include <unistd.h>

#include "opencl/api.h"

namespace tilework::opencl {
namespace {

constexpr int kMostDynamicSharedBytes = 8; // A function's attribute.
constexpr int kPtx = 1;                    // A kind of the linker's input.
constexpr std::string_view kListing = "listing CUDA's devices";

int device_with(const CudaApi& api, std::string_view uuid) {
  int count = 0;
  api.check(api.cuInit(0), kListing);
  api.check(api.cuDeviceGetCount(&count), kListing);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    if (api.uuid_of(ordinal) == uuid) {
      return ordinal;
    }
  }
  throw Error("CUDA does not list the device");
}

} // namespace

CudaApi::CudaApi(const std::string& library) {
  void* const loaded = dlopen(library.c_str(), RTLD_LAZY); // Never closed: it starts threads.
#define TW_FIND(name, ...) find_in(loaded, library, name, #name);
  TW_CUDA_ENTRY_POINTS(TW_FIND)
#undef TW_FIND
}

void CudaApi::check(int result, std::string_view action) const {
  if (result != 0) {
    const char* name = nullptr;
    cuGetErrorName(result, &name);
    throw Error(std::string(action) + " failed with " +
                (name != nullptr ? name : "CUDA error " + std::to_string(result)));
  }
}

std::string CudaApi::uuid_of(int ordinal) const {
  int device = 0;
  std::string uuid(kUuidBytes, '\0');
  check(cuDeviceGet(&device, ordinal), kListing);
  check(cuDeviceGetUuid_v2(uuid.data(), device), kListing);
  return uuid;
}

CudaContext::Current::Current(const CudaContext& context)
    : api_(context.api), pushed_(api_.cuCtxPushCurrent_v2(context.handle_) == 0) {
  api_.cuThreadExchangeStreamCaptureMode(&capture_mode_);
}

CudaContext::Current::~Current() {
  api_.cuThreadExchangeStreamCaptureMode(&capture_mode_);
  if (void* popped = nullptr; pushed_) {
    api_.cuCtxPopCurrent_v2(&popped);
  }
}

CudaContext::CudaContext(const std::string& library, std::string_view uuid)
    : api(library), device(device_with(api, uuid)), process_(getpid()) {
  api.check(api.cuDevicePrimaryCtxRetain(&handle_, device), "opening a context");
}

CudaContext::~CudaContext() {
  if (process_ == getpid()) {
    api.cuDevicePrimaryCtxRelease_v2(device);
  }
}

std::shared_ptr<void> CudaContext::new_stream() const {
  constexpr unsigned kNonBlocking = 1;
  std::shared_ptr<void> stream = make("making a stream", api.cuStreamDestroy_v2, Release::kAtOnce,
                                      api.cuStreamCreate, kNonBlocking);
  const std::scoped_lock lock(mutex_);
  std::erase_if(streams_, [](const auto& other) { return other.expired(); });
  streams_.push_back(stream);
  return stream;
}

Owned CudaContext::allocate(Size bytes, Release release) const {
  const std::string action = "allocating " + std::to_string(bytes) + " bytes";
  return make(action, api.cuMemFree_v2, release, api.cuMemAlloc_v2, bytes);
}

void CudaContext::copy(void* to, const void* from, Size bytes) const {
  call("starting a copy", api.cuMemcpyAsync, to, from, bytes, nullptr);
  finish();
}

void CudaContext::finish() const {
  call("running on the device", api.cuStreamSynchronize, nullptr);
}

std::string CudaContext::assembled(const std::string& ptx, const std::string& name) const {
  const std::string action = "assembling " + name;
  const auto create = [&](void** made) { return api.cuLinkCreate_v2(0, nullptr, nullptr, made); };
  const Owned linker = make(action, api.cuLinkDestroy, Release::kAtOnce, create);
  call(action, api.cuLinkAddData_v2, linker.get(), kPtx, ptx.c_str(), ptx.size() + 1, name.c_str(),
       0, nullptr, nullptr);
  void* cubin = nullptr;
  Size bytes = 0;
  call(action, api.cuLinkComplete, linker.get(), &cubin, &bytes);
  return {static_cast<const char*>(cubin), bytes};
}

CudaFunction::Loaded CudaContext::load(const std::string& cubin, const std::string& name,
                                       unsigned shared_bytes, bool awaits_previous) const {
  const std::string action = "loading " + name;
  Owned module =
      make(action, api.cuModuleUnload, Release::kWhenIdle, api.cuModuleLoadData, cubin.c_str());
  void* function = nullptr;
  call(action, api.cuModuleGetFunction, &function, module.get(), name.c_str());
  if (shared_bytes != 0) {
    call(action, api.cuFuncSetAttribute, function, kMostDynamicSharedBytes, shared_bytes);
  }
  return {std::move(module), function, shared_bytes, awaits_previous};
}

Owned CudaContext::owned(void* handle, int (*destroy)(void*), Release release) const {
  const auto destroy_here = [context = shared_from_this(), destroy, release](void* held) {
    if (context->process_ == getpid()) {
      const Current current(*context);
      if (release == Release::kWhenIdle) {
        context->await_streams();
      } else if (release == Release::kWhenAllAreIdle) {
        context->api.cuCtxSynchronize();
      }
      destroy(held);
    }
  };
  return {handle, destroy_here};
}

void CudaContext::await_streams() const {
  if (process_ != getpid()) {
    return;
  }
  const Current current(*this);
  std::unique_lock lock(mutex_);
  const auto streams = streams_;
  lock.unlock();
  for (const auto& each : streams) {
    if (const auto stream = each.lock()) {
      api.cuStreamSynchronize(stream.get());
    }
  }
}

} // namespace tilework::opencl
