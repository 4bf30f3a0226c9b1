// The few OpenCL entry points that the launcher calls, found at run time.
//
// They are looked up through the library that made the handles, so the extension links to no
// OpenCL loader and cannot mix two of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

namespace tilework::opencl {

using Handle = void*;
using Status = std::int32_t;
using Count = std::uint32_t;
using Size = std::size_t;
using Release = Status (*)(Handle);

// Holds one reference to an OpenCL object.
using Reference = std::unique_ptr<void, Release>;

class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

void check(Status status, const std::string& action);

struct Api {
  // `library` is the path of a loaded library that links to OpenCL.
  explicit Api(const std::string& library);

  Status (*retain_queue)(Handle);
  Release release_queue;
  Status (*retain_buffer)(Handle);
  Release release_buffer;
  Handle (*create_kernel)(Handle program, const char* name, Status*);
  Release release_kernel;
  Status (*set_argument)(Handle kernel, Count index, Size, const void*);
  Status (*enqueue_kernel)(Handle queue, Handle kernel, Count rank, const Size* offset,
                           const Size* items, const Size* group, Count, const Handle*,
                           Handle* event);
  Status (*enqueue_write)(Handle queue, Handle buffer, Count blocking, Size offset, Size,
                          const void*, Count, const Handle*, Handle* event);
  Status (*enqueue_read)(Handle queue, Handle buffer, Count blocking, Size offset, Size, void*,
                         Count, const Handle*, Handle* event);
  void* (*enqueue_map)(Handle queue, Handle buffer, Count blocking, std::uint64_t flags,
                       Size offset, Size, Count, const Handle*, Handle* event, Status*);
  Status (*enqueue_unmap)(Handle queue, Handle buffer, void*, Count, const Handle*, Handle* event);
  Status (*flush)(Handle queue);
  Status (*wait_for_events)(Count, const Handle*);
  Status (*event_time)(Handle event, Count which, Size, void*, Size*);
  Release release_event;
};

} // namespace tilework::opencl
