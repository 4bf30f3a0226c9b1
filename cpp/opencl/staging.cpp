#include "opencl/staging.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "core/check.h"
#include "runtime/thread_pool.h"

namespace tilework::opencl {
namespace {

// Past the caches: a GPU reads lines that are dirty in an x86 core's at under half the bus's speed.
// `to` is aligned as pinned memory is.
void write_through(std::byte* to, const std::byte* from, Size bytes) {
  Size done = 0;
#ifdef __SSE2__
  for (; done + sizeof(__m128i) <= bytes; done += sizeof(__m128i)) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + done),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done)));
  }
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

// Such writes are not ordered with any others.
void await_writes() {
#ifdef __SSE2__
  _mm_sfence();
#endif
}

// As `pack.cl` does: to nearest even, but a finite value stays finite and NaN stays NaN.
std::uint16_t narrowed(float x) {
  constexpr float kLargest = 0x1.fep127f;
  const auto bits = std::bit_cast<std::uint32_t>(x);
  const std::uint32_t carry = std::abs(x) < kLargest ? 0x7fff + (bits >> 16 & 1) : 0;
  const std::uint32_t quiet = std::isnan(x) ? 0x400000 : 0;
  return static_cast<std::uint16_t>(((bits + carry) | quiet) >> 16);
}

void write_narrowed(std::byte* to, const std::byte* from, Size bytes) {
  std::array<std::uint16_t, 256> block;
  const std::span floats(reinterpret_cast<const float*>(from), bytes / sizeof(float));
  for (Size done = 0; done < floats.size(); done += block.size()) {
    const Size count = std::min(block.size(), floats.size() - done);
    std::ranges::transform(floats.subspan(done, count), block.begin(),
                           [](float x) { return narrowed(x); });
    write_through(to + 2 * done, reinterpret_cast<const std::byte*>(block.data()), 2 * count);
  }
}

// Calls `copy(first, length)` for the pieces of so many bytes.
template <class Copy> void in_parallel(int threads, Size bytes, Copy copy) {
  constexpr Size kTaskBytes = Size{64} << 10;
  const auto count = static_cast<Index>((bytes + kTaskBytes - 1) / kTaskBytes);
  run_in_parallel(static_cast<int>(std::min<Index>(threads, count)), count, [&](Tasks& tasks) {
    while (const auto task = tasks.claim()) {
      const Size first = *task * kTaskBytes;
      copy(first, std::min(kTaskBytes, bytes - first));
    }
  });
}

} // namespace

Staging::Staging(StreamPtr stream, Size bytes, int threads)
    : stream_(std::move(stream)), half_bytes_(bytes / 2), threads_(threads) {
  require(half_bytes_ != 0 && half_bytes_ % kCacheLine == 0, "a staging buffer has whole lines");
  require(threads >= 1 && threads <= kMaxThreads, "threads are between 1 and MAX_THREADS");
  pinned_ = stream_->allocate_pinned(bytes);
  halves_[0].data = static_cast<std::byte*>(pinned_.get());
  halves_[1].data = halves_[0].data + half_bytes_;
}

void Staging::upload(std::span<const std::byte> from, const Slot& to, Size offset, Upload how) {
  const Size shrinkage = how.narrows ? 2 : 1;
  const auto write = how.narrows ? write_narrowed : write_through;
  stream_->submit(); // The device works while the host does.
  for (Size done = 0; done < from.size(); done += half_bytes_) {
    const Size bytes = std::min(half_bytes_, from.size() - done);
    Half& half = halves_[turn_++ % 2];
    await(half);
    in_parallel(threads_, bytes, [&](Size first, Size length) {
      write(half.data + first / shrinkage, &from[done + first], length);
      await_writes();
    });
    const std::span piece(half.data, bytes / shrinkage);
    if (how.continues) {
      await_all(); // So it follows all that the previous copy followed.
      half.in_flight = stream_->write_early(piece, to, offset + done / shrinkage);
    } else {
      half.in_flight = stream_->write(piece, to, offset + done / shrinkage);
    }
  }
}

void Staging::download(const Slot& from, Size offset, std::span<std::byte> to) {
  const auto bytes_at = [&](Size done) { return std::min(half_bytes_, to.size() - done); };
  const auto fetch = [&](Size done) {
    if (done < to.size()) {
      Half& half = halves_[done / half_bytes_ % 2];
      half.in_flight = stream_->read(from, offset + done, {half.data, bytes_at(done)});
    }
  };
  fetch(0);
  for (Size done = 0; done < to.size(); done += half_bytes_) {
    fetch(done + half_bytes_);
    Half& half = halves_[done / half_bytes_ % 2];
    await(half);
    in_parallel(threads_, bytes_at(done), [&](Size first, Size length) {
      std::memcpy(&to[done + first], half.data + first, length);
    });
  }
  turn_ = 0; // Both are free now.
}

void Staging::await_all() {
  for (Half& half : halves_) {
    await(half);
  }
}

void Staging::await(Half& half) const {
  if (const Owned event = std::move(half.in_flight)) {
    stream_->await(event);
  }
}

} // namespace tilework::opencl
