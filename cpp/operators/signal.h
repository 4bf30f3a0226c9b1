// Operators that filter, analyse and make signals.
#pragma once

#include <atomic>

#include "kernels/row_winograd_contract.h"
#include "operators/operators.h"

namespace tilework {

// For filters of one row. The weights have a matrix for each position, with the tile's segments
// along K. `filters` are the plain ones, as for a GEMM convolution. The kernel is one of FP32.
OperatorPtr make_row_winograd(const Cpu& cpu, const GemmKernel& kernel,
                              const RowWinogradKernel& tile, const Window& window, const View& x,
                              const WeightsPtr& weights, const WeightsPtr& filters,
                              const Output& output);

// For each channel, its group's mean and 1 / sqrt(variance + eps), over the middle axis of x.
OperatorPtr make_channel_moments(const Cpu& cpu, float eps, Index groups, const View& x,
                                 const View& means, const View& factors);

// The last axis of x and `to` has a real part and perhaps an imaginary one, and the axis before it
// is transformed. x is cut or padded to `length`, and first multiplied by the real `window`. `to`
// may have fewer bins. If it is real, x is the first half of a symmetric spectrum.
OperatorPtr make_fourier(const Cpu& cpu, Index length, bool inverse, const View& x,
                         const std::optional<View>& window, const View& to);

// Names one tensor of random numbers.
struct Draw {
  std::uint64_t key;
  std::uint64_t number;
};

// Gives no draw twice. Without a seed, each comes from the system's entropy, so a forked child
// shares none with its parent.
class RandomStream {
public:
  explicit RandomStream(std::optional<std::uint64_t> seed) : seed_(seed) {}

  Draw next();

private:
  std::optional<std::uint64_t> seed_;
  std::atomic<std::uint64_t> drawn_ = 0;
};

using RandomStreamPtr = std::shared_ptr<RandomStream>;

// Fills dense float32 or float64 with numbers in [0, 1), from the stream's next draw on each run.
OperatorPtr make_random_uniform(const Cpu& cpu, RandomStreamPtr stream, const View& to);

// Each row of `totals` is the running sum of its classes' weights. Each of the row's `shares`, in
// [0, 1), picks the class in which that share of the whole falls.
OperatorPtr make_pick_classes(const Cpu& cpu, const View& totals, const View& shares,
                              const View& to, std::string label);

} // namespace tilework
