#include "operators/rotary.h"

#include <algorithm>

#include "core/check.h"
#include "kernels/rotary_contract.h"
#include "operators/loop_nest.h"

namespace tilework {
namespace {

enum Operand : std::uint8_t { kTo, kFrom, kAngles };

class Rotary final : public CpuOperator {
public:
  Rotary(const Cpu& cpu, bool interleaved, const View& x, const View& cos, const View& sin,
         const View& to)
      : CpuOperator(cpu), interleaved_(interleaved), x_(x), cos_(cos), sin_(sin), to_(to),
        blocks_(whole_rows(cpu, x, to, &cos.strides)) {
    footprint_.reads(x);
    footprint_.reads(cos);
    footprint_.reads(sin);
    footprint_.writes(to);
  }

  void run(const Memory& memory) const override {
    const Offsets& down = blocks_.rows().strides;
    const auto* cos = reinterpret_cast<const float*>(memory[cos_]);
    const auto* sin = reinterpret_cast<const float*>(memory[sin_]);
    blocks_.run([&](const Blocks::Block& block, const Tasks&) {
      cpu_.kernels->rotary({.x = memory.source(x_, block.at[kFrom], down[kFrom]),
                            .to = memory.destination(to_, block.at[kTo], down[kTo]),
                            .rows = block.rows,
                            .cols = block.cols,
                            .turning = cos_.extent(-1),
                            .interleaved = interleaved_,
                            .cos = cos + block.at[kAngles],
                            .sin = sin + block.at[kAngles],
                            .angles_stride = down[kAngles]});
    });
  }

private:
  bool interleaved_;
  View x_;
  View cos_;
  View sin_;
  View to_;
  Blocks blocks_;
};

} // namespace

OperatorPtr make_rotary(const Cpu& cpu, bool interleaved, const View& x, const View& cos,
                        const View& sin, const View& to) {
  require(x.rank() > 0 && x.shape == to.shape && x.type == to.type && x.dense_rows() &&
              to.dense_rows(),
          "a rotation keeps the shape and type of dense rows");
  require(cos.shape == sin.shape && cos.strides == sin.strides && cos.type == DType::float32 &&
              sin.type == DType::float32 && cos.dense_rows(),
          "cosines and sines are dense rows of float32 that lie alike");
  require(cos.rank() == x.rank() &&
              std::equal(x.shape.begin(), x.shape.end() - 1, cos.shape.begin()) &&
              cos.extent(-1) <= x.extent(-1) && cos.extent(-1) % 2 == 0,
          "each row has angles for whole pairs");
  return std::make_shared<Rotary>(cpu, interleaved, x, cos, sin, to);
}

} // namespace tilework
