#include "runtime/buffer.h"

#include <atomic>

#include <sys/mman.h>
#include <unistd.h>

#include "core/check.h"

namespace tilework {
namespace {

constexpr Index kHugePage = Index{2} << 20;
constexpr Index kReserve = 8 * kHugePage;
constexpr Index kSmallestMapped = Index{128} << 10;
constexpr std::align_val_t kAlignment{kCacheLine};

Index whole_pages(Index bytes) { return round_up(bytes, sysconf(_SC_PAGESIZE)); }

// Maps too much and trims both ends to get an aligned start.
std::byte* map_aligned(Index bytes, Index alignment) {
  void* mapping =
      mmap(nullptr, bytes + alignment, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) {
    throw std::bad_alloc();
  }
  const auto address = reinterpret_cast<Index>(mapping);
  const Index lead = round_up(address, alignment) - address;
  std::byte* start = static_cast<std::byte*>(mapping) + lead;
  if (lead != 0) {
    munmap(mapping, lead);
  }
  munmap(start + bytes, alignment - lead);
#ifdef MADV_HUGEPAGE
  madvise(start, bytes, MADV_HUGEPAGE);
#endif
  return start;
}

// Buffers of about a huge page or less are cut from a common mapping, so that they share huge
// pages: streaming weights through small ones loses a fifth of the bandwidth. Each is still
// unmapped by itself. The mapping is aligned to its size, so one pointer says what is left of it.
std::byte* map_shared_pages(Index bytes) {
  static std::atomic<std::byte*> unused = nullptr;
  const auto left = [](std::byte* at) { return -reinterpret_cast<Index>(at) & (kReserve - 1); };
  for (std::byte* start = unused; left(start) >= bytes;) {
    if (unused.compare_exchange_weak(start, start + bytes)) {
      return start;
    }
  }
  std::byte* start = map_aligned(kReserve, kReserve);
  if (std::byte* rest = unused.exchange(start + bytes); left(rest) != 0) {
    munmap(rest, left(rest));
  }
  return start;
}

std::byte* map_pages(Index bytes) {
  return bytes <= 2 * kHugePage ? map_shared_pages(bytes) : map_aligned(bytes, kHugePage);
}

} // namespace

Buffer::Buffer(Index bytes) : size_(bytes) {
  if (bytes < 0 || bytes > kMaxSize) {
    throw std::bad_alloc();
  }
  data_ = bytes < kSmallestMapped ? static_cast<std::byte*>(operator new(bytes, kAlignment))
                                  : map_pages(whole_pages(bytes));
}

Buffer::Buffer(const std::byte* data, Index bytes, std::shared_ptr<const void> lender)
    : data_(const_cast<std::byte*>(data)), size_(bytes), lender_(std::move(lender)) {
  require(lender_ && reinterpret_cast<Index>(data) % kCacheLine == 0,
          "borrowed memory has a lender, and starts on a cache line");
}

Buffer::~Buffer() {
  if (lender_) {
    return;
  }
  if (size_ < kSmallestMapped) {
    operator delete(data_, kAlignment);
  } else {
    munmap(data_, whole_pages(size_));
  }
}

} // namespace tilework
