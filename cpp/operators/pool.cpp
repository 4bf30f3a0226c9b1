#include "core/check.h"
#include "operators/operators.h"

namespace tilework {
namespace {

class Pool final : public CpuOperator {
public:
  Pool(const Cpu& cpu, PoolKind kind, const Window& window, const View& x, const View& to)
      : CpuOperator(cpu), kind_(kind), x_(x), to_(to), windows_(windows_between(window, x, to)),
        to_stride_(to.row_stride()) {
    require(x.extent(-1) == to.extent(-1), "pooling keeps the channels");
    footprint_.reads_floats_or_bytes(x);
    footprint_.writes_floats_or_bytes(to);
  }

  void run(const Memory& memory) const override {
    constexpr Index kTaskReads = 32768;
    const Index pixels = to_.elements / windows_.channels;
    const Index count =
        ceil_div(pixels, greater(kTaskReads / windows_.taps() / windows_.channels, 1));
    const Windows windows = at_address(windows_, memory[x_]);
    run_in_parallel(cpu_.threads, count, [&](Tasks& tasks) {
      while (const auto task = tasks.claim()) {
        cpu_.kernels->pool(kind_, windows, share(pixels, count, *task),
                           memory.destination(to_, 0, to_stride_));
      }
    });
  }

private:
  PoolKind kind_;
  View x_;
  View to_;
  Windows windows_;
  Index to_stride_;
};

} // namespace

OperatorPtr make_pool(const Cpu& cpu, PoolKind kind, const Window& window, const View& x,
                      const View& to) {
  return std::make_shared<Pool>(cpu, kind, window, x, to);
}

} // namespace tilework
