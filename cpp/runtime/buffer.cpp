#include "runtime/buffer.h"

#include <sys/mman.h>
#include <unistd.h>

#include "core/check.h"

namespace tilework {
namespace {

constexpr Index kHugePage = Index{2} << 20;
constexpr Index kSmallestMapped = Index{128} << 10;
constexpr std::align_val_t kAlignment{kCacheLine};

Index whole_pages(Index bytes) { return round_up(bytes, sysconf(_SC_PAGESIZE)); }

// Maps a huge page too many and trims both ends to get an aligned start.
std::byte* map_aligned(Index bytes) {
  void* mapping =
      mmap(nullptr, bytes + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) {
    throw std::bad_alloc();
  }
  const auto address = reinterpret_cast<Index>(mapping);
  const Index lead = round_up(address, kHugePage) - address;
  std::byte* start = static_cast<std::byte*>(mapping) + lead;
  if (lead != 0) {
    munmap(mapping, lead);
  }
  munmap(start + bytes, kHugePage - lead);
#ifdef MADV_HUGEPAGE
  madvise(start, bytes, MADV_HUGEPAGE);
#endif
  return start;
}

} // namespace

Buffer::Buffer(Index bytes) : size_(bytes) {
  if (bytes < 0 || bytes > kMaxSize) {
    throw std::bad_alloc();
  }
  data_ = bytes < kSmallestMapped ? static_cast<std::byte*>(operator new(bytes, kAlignment))
                                  : map_aligned(whole_pages(bytes));
}

Buffer::~Buffer() {
  if (size_ < kSmallestMapped) {
    operator delete(data_, kAlignment);
  } else {
    munmap(data_, whole_pages(size_));
  }
}

} // namespace tilework
