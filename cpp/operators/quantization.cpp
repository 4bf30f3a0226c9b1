// Chooses a tensor's scale and zero point in each run, as ONNX's DynamicQuantizeLinear does.
#include <algorithm>
#include <cmath>

#include "core/check.h"
#include "operators/operators.h"

namespace tilework {
namespace {

class ChooseQuantization final : public CpuOperator {
public:
  ChooseQuantization(const Cpu& cpu, const View& x, const View& to)
      : CpuOperator(cpu), x_(x), to_(to),
        parts_(threads_for(cpu, static_cast<double>(x.elements) / 4)) {
    footprint_.reads(x);
    footprint_.writes(to);
    footprint_.workspace.add(parts_ * kCacheLine);
  }

  void run(const Memory& memory) const override {
    const auto bounds_of = [&](Index part) {
      return reinterpret_cast<float*>(memory.workspace + part * kCacheLine);
    };
    run_in_parallel(parts_, parts_, [&](Tasks& tasks) {
      while (const auto part = tasks.claim()) {
        const Range own = share(x_.elements, parts_, *part);
        std::fill_n(bounds_of(*part), 2, 0.0F);
        cpu_.kernels->extend_bounds(reinterpret_cast<const float*>(memory[x_]) + own.begin,
                                    own.size(), bounds_of(*part));
      }
    });
    float* bounds = bounds_of(0);
    for (Index part = 1; part < parts_; ++part) {
      cpu_.kernels->extend_bounds(bounds_of(part), 2, bounds);
    }
    const float step = (bounds[1] - bounds[0]) / 255;
    auto* results = reinterpret_cast<float*>(memory[to_]);
    results[0] = step > 0 ? step : 1;
    results[1] = std::nearbyint(std::min(255.0F, 0 - bounds[0] / results[0]));
  }

private:
  View x_;
  View to_;
  int parts_;
};

} // namespace

OperatorPtr make_choose_quantization(const Cpu& cpu, const View& x, const View& to) {
  require(x.type == DType::float32 && x.is_standard() && to.type == DType::float32 &&
              to.elements == 2 && to.is_standard(),
          "a quantisation is two floats, chosen for dense floats");
  return std::make_shared<ChooseQuantization>(cpu, x, to);
}

} // namespace tilework
