// The structs of DLPack's ABI, version 1.
#pragma once

#include "bindings/bindings.h"

namespace tilework::dlpack {

constexpr std::int32_t kCuda = 2;

struct Device {
  std::int32_t type;
  std::int32_t number;

  bool operator==(const Device&) const = default;
};

struct Type {
  std::uint8_t code;
  std::uint8_t bits;
  std::uint16_t lanes;
};

// As Python has it.
using TypeTuple = std::tuple<std::uint8_t, std::uint8_t, std::uint16_t>;

struct Tensor {
  void* data;
  Device device;
  std::int32_t rank;
  Type type;
  Index* shape;
  Index* strides; // In elements. Before version 1.2, null if it is dense.
  std::uint64_t offset_bytes;
};

struct Managed {
  Tensor tensor;
  void* manager;
  void (*release)(Managed*);
};

struct Versioned {
  std::uint32_t major, minor;
  void* manager;
  void (*release)(Versioned*);
  std::uint64_t flags;
  Tensor tensor;
};

// A library's table of functions. Each gives 0, or else has set an error. None waits for a stream.
struct Exchange {
  using SetError = void (*)(void* context, const char* kind, const char* message);

  std::uint32_t major, minor;
  const Exchange* older;
  int (*allocate)(Tensor* like, Versioned** made, void* context, SetError set_error);
  int (*share)(void* object, Versioned** shared);
  int (*adopt)(Versioned* tensor, void** object);
  int (*describe)(void* object, Tensor* described); // May be null.
  int (*current_stream)(std::int32_t device_type, std::int32_t device_number, void** stream);
};

} // namespace tilework::dlpack
