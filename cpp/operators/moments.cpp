// The statistics of groups of channels over the pixels of a channels-last image, in one trip
// through memory. Each block of pixels gets its own mean and its squares about that, while it is in
// cache. Those are then merged (Chan, Golub and LeVeque), so a large mean costs the variance no
// digits.
#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "core/check.h"
#include "operators/signal.h"

namespace tilework {
namespace {

constexpr Index kBlockRows = 64;
constexpr Index kBlockCols = 64;

struct Moments {
  double mean;
  double variance;
};

class ChannelMoments final : public CpuOperator {
public:
  ChannelMoments(const Cpu& cpu, float eps, Index groups, const View& x, const View& means,
                 const View& factors)
      : CpuOperator(cpu), eps_(eps), width_(x.extent(2) / groups), x_(x), means_(means),
        factors_(factors), down_(ceil_div(x.extent(1), kBlockRows)),
        across_(ceil_div(x.extent(2), kBlockCols)),
        threads_(threads_for(cpu, static_cast<double>(x.elements) / 2)) {
    footprint_.reads(x);
    footprint_.writes(means);
    footprint_.writes(factors);
    // The channels' moments take the room of two blocks' floats.
    footprint_.workspace.add(
        checked_product(x.extent(0), 2 + down_, x.extent(2), 2 * sizeof(float)));
  }

  void run(const Memory& memory) const override {
    run_in_parallel(threads_, x_.extent(0) * down_, [&](Tasks& tasks) {
      while (const auto task = tasks.claim()) {
        for (Index col = 0; col < x_.extent(2); col += kBlockCols) {
          measure(memory, *task / down_, *task % down_, col);
        }
      }
    });
    run_in_parallel(threads_, x_.extent(0) * across_, [&](Tasks& tasks) {
      while (const auto task = tasks.claim()) {
        merge(memory, *task / across_, *task % across_ * kBlockCols);
      }
    });
    for (Index first = 0; first < means_.elements; first += width_) {
      pool(memory, first);
    }
  }

private:
  Index rows_of(Index block) const { return lesser(kBlockRows, x_.extent(1) - block * kBlockRows); }
  Index cols_from(Index col) const { return lesser(kBlockCols, x_.extent(2) - col); }

  static Moments* of_channels(const Memory& memory) {
    return reinterpret_cast<Moments*>(memory.workspace);
  }

  // A row of means, and then one of sums of squares.
  float* partial(const Memory& memory, Index image, Index block) const {
    return reinterpret_cast<float*>(of_channels(memory) + means_.elements) +
           (image * down_ + block) * 2 * x_.extent(2);
  }

  void measure(const Memory& memory, Index image, Index block, Index col) const {
    alignas(kCacheLine) std::array<float, kBlockRows * kBlockCols> squares;
    const Index rows = rows_of(block);
    const Index cols = cols_from(col);
    const Index corner = image * x_.stride(0) + block * kBlockRows * x_.stride(1) + col;
    const Source pixels = memory.source(x_, corner, x_.stride(1));
    float* means = partial(memory, image, block) + col;
    Epilogue squared;
    squared.activation.kind = ActivationKind::square;
    squared.out = {squares.data(), DType::float32, kBlockCols};
    cpu_.kernels->reduce_columns(ReduceKind::mean, pixels, {means}, rows, cols);
    cpu_.kernels->binary(BinaryKind::subtract, pixels, {means}, squared, rows, cols);
    cpu_.kernels->reduce_columns(ReduceKind::sum, {squares.data(), DType::float32, kBlockCols},
                                 {means + x_.extent(2)}, rows, cols);
  }

  void merge(const Memory& memory, Index image, Index col) const {
    std::array<double, kBlockCols> mean{};
    std::array<double, kBlockCols> variance{};
    const auto for_each_block = [&](auto visit) {
      for (Index block = 0; block < down_; ++block) {
        const float* own = partial(memory, image, block) + col;
        for (Index i = 0; i < cols_from(col); ++i) {
          visit(i, static_cast<double>(rows_of(block)), own[i], own[x_.extent(2) + i]);
        }
      }
    };
    const double share = 1 / static_cast<double>(x_.extent(1));
    for_each_block(
        [&](Index i, double rows, double own, double) { mean[i] += rows * own * share; });
    for_each_block([&](Index i, double rows, double own, double squares) {
      variance[i] += (squares + rows * (own - mean[i]) * (own - mean[i])) * share;
    });
    for (Index i = 0; i < cols_from(col); ++i) {
      of_channels(memory)[image * x_.extent(2) + col + i] = {mean[i], variance[i]};
    }
  }

  void pool(const Memory& memory, Index first) const {
    const std::span channels(of_channels(memory) + first, width_);
    const double share = 1 / static_cast<double>(width_);
    Moments group{};
    for (const Moments& own : channels) {
      group.mean += own.mean * share;
    }
    for (const Moments& own : channels) {
      group.variance += (own.variance + (own.mean - group.mean) * (own.mean - group.mean)) * share;
    }
    const auto factor = static_cast<float>(1 / std::sqrt(group.variance + eps_));
    std::fill_n(reinterpret_cast<float*>(memory[means_]) + first, width_,
                static_cast<float>(group.mean));
    std::fill_n(reinterpret_cast<float*>(memory[factors_]) + first, width_, factor);
  }

  float eps_;
  Index width_; // Of a group.
  View x_;
  View means_;
  View factors_;
  Index down_;
  Index across_;
  int threads_;
};

} // namespace

OperatorPtr make_channel_moments(const Cpu& cpu, float eps, Index groups, const View& x,
                                 const View& means, const View& factors) {
  require(x.rank() == 3 && x.dense_rows(), "the input is (batch, pixels, channels)");
  require(groups > 0 && x.extent(2) % groups == 0, "groups divide the channels");
  for (const View& result : {means, factors}) {
    require(result.type == DType::float32 && result.is_standard() &&
                result.elements == x.extent(0) * x.extent(2),
            "each channel of each image has a dense float32 result");
  }
  return std::make_shared<ChannelMoments>(cpu, eps, groups, x, means, factors);
}

} // namespace tilework
