// Random numbers by Philox4x32-10 (Salmon et al., 2011). It is a keyed hash of a counter, so any
// thread can make any element.
#include <algorithm>
#include <array>
#include <random>

#include "core/check.h"
#include "operators/signal.h"

namespace tilework {
namespace {

constexpr Index kCounters = 64; // Hashed side by side, in loops that the compiler vectorises.
constexpr Index kBlockWords = 4 * kCounters;
constexpr Index kTaskElements = 16 * kBlockWords;

using Words = std::array<std::uint32_t, kBlockWords>;

constexpr std::uint32_t low_half(std::uint64_t x) { return static_cast<std::uint32_t>(x); }
constexpr std::uint32_t high_half(std::uint64_t x) { return static_cast<std::uint32_t>(x >> 32); }

Words philox(Draw draw, Index block) {
  Words words;
  for (Index i = 0; i < kCounters; ++i) {
    const auto counter = static_cast<std::uint64_t>(block * kCounters + i);
    std::array x{low_half(counter), high_half(counter), low_half(draw.number),
                 high_half(draw.number)};
    TW_UNROLL
    for (std::uint32_t round = 0; round < 10; ++round) {
      const std::uint64_t first = std::uint64_t{0xD2511F53} * x[0];
      const std::uint64_t second = std::uint64_t{0xCD9E8D57} * x[2];
      x = {high_half(second) ^ x[1] ^ (low_half(draw.key) + round * 0x9E3779B9), low_half(second),
           high_half(first) ^ x[3] ^ (high_half(draw.key) + round * 0xBB67AE85), low_half(first)};
    }
    TW_UNROLL
    for (Index word = 0; word < 4; ++word) {
      words[word * kCounters + i] = x[word];
    }
  }
  return words;
}

// Each has as many random bits as its type has digits.
template <class T> void fill_uniform(Draw draw, Range elements, T* to) {
  constexpr Index kBlockElements = sizeof(Words) / sizeof(T);
  for (Index first = elements.begin; first < elements.end; first += kBlockElements) {
    const Words words = philox(draw, first / kBlockElements);
    for (Index i = 0; i < lesser(kBlockElements, elements.end - first); ++i) {
      const auto leading = static_cast<T>(static_cast<std::int32_t>(words[i] >> 8));
      to[first + i] = leading * T{0x1p-24};
      if constexpr (sizeof(T) > sizeof(float)) {
        to[first + i] += static_cast<std::int32_t>(words[kBlockElements + i] >> 3) * 0x1p-53;
      }
    }
  }
}

void in_ranges(const Cpu& cpu, Index count, FunctionRef<void(Range)> work) {
  run_in_parallel(cpu.threads, ceil_div(count, kTaskElements), [&](Tasks& tasks) {
    while (const auto task = tasks.claim()) {
      work({*task * kTaskElements, lesser((*task + 1) * kTaskElements, count)});
    }
  });
}

class RandomUniform final : public CpuOperator {
public:
  RandomUniform(const Cpu& cpu, RandomStreamPtr stream, const View& to)
      : CpuOperator(cpu), stream_(std::move(stream)), to_(to) {
    footprint_.writes(to, true);
  }

  void run(const Memory& memory) const override {
    const Draw draw = stream_->next();
    in_ranges(cpu_, to_.elements, [&](Range elements) {
      if (to_.type == DType::float32) {
        fill_uniform(draw, elements, reinterpret_cast<float*>(memory[to_]));
      } else {
        fill_uniform(draw, elements, reinterpret_cast<double*>(memory[to_]));
      }
    });
  }

private:
  RandomStreamPtr stream_;
  View to_;
};

class PickClasses final : public CpuOperator {
public:
  PickClasses(const Cpu& cpu, const View& totals, const View& shares, const View& to,
              std::string label)
      : CpuOperator(cpu), totals_(totals), shares_(shares), to_(to), label_(std::move(label)) {
    footprint_.takes_any_type = true;
    footprint_.reads(totals);
    footprint_.reads(shares);
    footprint_.writes(to);
  }

  void run(const Memory& memory) const override {
    const auto* totals = reinterpret_cast<const double*>(memory[totals_]);
    const auto* shares = reinterpret_cast<const double*>(memory[shares_]);
    auto* to = reinterpret_cast<std::int64_t*>(memory[to_]);
    const Index classes = totals_.extent(1);
    for (Index row = 0; row < to_.extent(0); ++row) {
      if (const double whole = totals[(row + 1) * classes - 1]; !(whole > 0)) {
        throw InputError(label_ + ": expected finite weights that are not all zero in row " +
                         std::to_string(row));
      }
    }
    in_ranges(cpu_, to_.elements, [&](Range samples) {
      for (Index i = samples.begin; i < samples.end; ++i) {
        const double* first = totals + i / to_.extent(1) * classes;
        const double* last = first + classes - 1;
        to[i] = std::upper_bound(first, last, shares[i] * *last) - first;
      }
    });
  }

private:
  View totals_;
  View shares_;
  View to_;
  std::string label_;
};

} // namespace

Draw RandomStream::next() {
  if (seed_) {
    return {*seed_, drawn_++};
  }
  thread_local std::random_device entropy("/dev/urandom");
  return {std::uint64_t{entropy()} << 32 | entropy(), drawn_++};
}

OperatorPtr make_random_uniform(const Cpu& cpu, RandomStreamPtr stream, const View& to) {
  require(stream && to.is_standard() && (to.type == DType::float32 || to.type == DType::float64),
          "a stream fills dense float32 or float64");
  return std::make_shared<RandomUniform>(cpu, std::move(stream), to);
}

OperatorPtr make_pick_classes(const Cpu& cpu, const View& totals, const View& shares,
                              const View& to, std::string label) {
  require(totals.type == DType::float64 && shares.type == DType::float64 && to.type == DType::int64,
          "float64 totals and shares pick int64 classes");
  require(totals.is_standard() && shares.is_standard() && to.is_standard() && totals.rank() == 2 &&
              to.rank() == 2 && shares.shape == to.shape && totals.extent(0) == to.extent(0) &&
              totals.elements != 0,
          "each dense row of shares has one of totals");
  return std::make_shared<PickClasses>(cpu, totals, shares, to, std::move(label));
}

} // namespace tilework
