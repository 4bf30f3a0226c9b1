#include "core/check.h"
#include "operators/loop_nest.h"
#include "operators/operators.h"

namespace tilework {
namespace {

enum Operand : std::uint8_t { kOut, kA, kB, kResidual };

Blocks blocks_for(const Cpu& cpu, const View& a, const View& b, const Output& output) {
  const View& out = output.view;
  require(a.shape == out.shape && b.shape == out.shape && out.elements != 0,
          "operands have the output's shape");
  require(!output.scale && !output.bias && !output.ramp,
          "element-wise outputs have no scale, bias or ramp");
  return elementwise_blocks(
      cpu,
      {out.shape, out.rank(), {&out.strides, &a.strides, &b.strides, output.residual_strides()}});
}

// Without a kind, b is unused.
class Elementwise final : public CpuOperator {
public:
  Elementwise(const Cpu& cpu, std::optional<BinaryKind> kind, const View& a, const View& b,
              const Output& output, std::optional<View> zero_point = std::nullopt)
      : CpuOperator(cpu), kind_(kind), a_(a), b_(b), output_(output),
        zero_point_(std::move(zero_point)), blocks_(blocks_for(cpu, a, b, output)) {
    footprint_.reads_floats_or_bytes(a);
    footprint_.reads_floats_or_bytes(b);
    if (zero_point_) {
      footprint_.reads(*zero_point_);
    }
    output.declare(footprint_);
  }

  void run(const Memory& memory) const override {
    const Offsets& down = blocks_.rows().strides;
    const Offsets& across = blocks_.cols().strides;
    blocks_.run([&](const Blocks::Block& block, const Tasks&) {
      const auto source = [&](const View& view, Operand operand) {
        return memory.source(view, block.at[operand], down[operand], across[operand]);
      };
      Epilogue epilogue = output_.epilogue(memory, {down[kOut], down[kResidual], across[kResidual]},
                                           block.at[kOut], block.at[kResidual]);
      if (zero_point_) {
        epilogue.out.quantization.zero_point = read_zero_point(memory, *zero_point_);
      }
      if (kind_) {
        cpu_.kernels->binary(*kind_, source(a_, kA), source(b_, kB), epilogue, block.rows,
                             block.cols);
      } else {
        cpu_.kernels->unary(source(a_, kA), epilogue, block.rows, block.cols);
      }
    });
  }

private:
  std::optional<BinaryKind> kind_;
  View a_;
  View b_;
  Output output_;
  std::optional<View> zero_point_; // The output's, if a run computes it.
  Blocks blocks_;
};

class LookUp final : public CpuOperator {
public:
  LookUp(const Cpu& cpu, const View& x, const View& table, const View& to)
      : CpuOperator(cpu), x_(x), table_(table), to_(to),
        blocks_(elementwise_blocks(cpu, {to.shape, to.rank(), {&to.strides, &x.strides}})) {
    footprint_.reads(x, true);
    footprint_.reads(table, true);
    footprint_.writes(to, true);
  }

  void run(const Memory& memory) const override {
    blocks_.run([&](const Blocks::Block& block, const Tasks&) {
      for (Index r = 0; r < block.rows; ++r) {
        const auto row = [&](const View& view, Operand operand) {
          return reinterpret_cast<std::uint8_t*>(memory[view]) + block.at[operand] +
                 r * blocks_.rows().strides[operand];
        };
        cpu_.kernels->look_up(reinterpret_cast<const std::uint8_t*>(memory[table_]), row(x_, kA),
                              row(to_, kOut), block.cols);
      }
    });
  }

private:
  View x_;
  View table_;
  View to_;
  Blocks blocks_;
};

} // namespace

OperatorPtr make_look_up(const Cpu& cpu, const View& x, const View& table, const View& to) {
  require(is_byte(x.type) && is_byte(to.type) && table.type == to.type && table.elements == 256 &&
              table.is_standard() && x.shape == to.shape && x.strides == to.strides,
          "a table has a byte for each byte, and its input lies as its output does");
  return std::make_shared<LookUp>(cpu, x, table, to);
}

OperatorPtr make_unary(const Cpu& cpu, const View& x, const Output& output) {
  return std::make_shared<Elementwise>(cpu, std::nullopt, x, x, output);
}

OperatorPtr make_binary(const Cpu& cpu, BinaryKind kind, const View& a, const View& b,
                        const Output& output) {
  return std::make_shared<Elementwise>(cpu, kind, a, b, output);
}

OperatorPtr make_quantize(const Cpu& cpu, const View& x, const View& scale, const View& zero_point,
                          const View& to) {
  require(is_byte(to.type) && zero_point.type == DType::float32 && zero_point.elements == 1,
          "quantising makes bytes, with one float32 as their zero point");
  const Output output(to, 1, {}, {}, 1, {}, {}, {});
  return std::make_shared<Elementwise>(cpu, BinaryKind::divide, x, scale, output, zero_point);
}

} // namespace tilework
