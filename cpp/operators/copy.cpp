#include "core/check.h"
#include "operators/loop_nest.h"
#include "operators/operators.h"

namespace tilework {
namespace {

enum Operand : std::uint8_t { kTo, kFrom };

// Columns run where the destination is dense, and rows where the source is, if that differs.
Blocks blocks_for(const Cpu& cpu, const View& from, const View& to) {
  LoopNest nest(to.shape, to.rank(), {&to.strides, &from.strides});
  const Loop cols = nest.take([](const Loop& loop) { return loop.strides[kTo] == 1; });
  Loop rows = nest.take([](const Loop& loop) { return loop.strides[kFrom] == 1; });
  const bool transposes = rows.extent > 1;
  rows = transposes ? rows : nest.take_rows(cols.extent);
  constexpr Index kSourceRunBytes = 256;
  return {cpu, nest, rows, cols, transposes ? kSourceRunBytes / size_of(from.type) : 1, 1};
}

class Copy final : public CpuOperator {
public:
  Copy(const Cpu& cpu, const View& from, const View& to)
      : CpuOperator(cpu), from_(from), to_(to), blocks_(blocks_for(cpu, from, to)) {
    footprint_.reads_floats_or_bytes(from);
    footprint_.writes_floats_or_bytes(to);
  }

  void run(const Memory& memory) const override {
    const Offsets& down = blocks_.rows().strides;
    blocks_.run([&](const Blocks::Block& block, const Tasks&) {
      const Source from =
          memory.source(from_, block.at[kFrom], down[kFrom], blocks_.cols().strides[kFrom]);
      const Destination to = memory.destination(to_, block.at[kTo], down[kTo]);
      cpu_.kernels->copy(from, to, block.rows, block.cols);
    });
  }

private:
  View from_;
  View to_;
  Blocks blocks_;
};

} // namespace

OperatorPtr make_copy(const Cpu& cpu, const View& from, const View& to) {
  require(from.shape == to.shape && to.elements != 0, "a copy keeps the shape");
  // A cast to plain integers truncates and wraps, which quantising does not.
  const bool takes = is_vector_float(to.type) || to.is_quantized || to.type == from.type;
  if (!takes || !(is_vector_float(from.type) || is_byte(from.type))) {
    // A value rounds once, on its way into a float, and otherwise on its way out.
    const bool to_float = is_vector_float(to.type) || to.type == DType::float64;
    return make_map(cpu, MapFunction::copy, to_float ? to.type : from.type, {from}, to);
  }
  return std::make_shared<Copy>(cpu, from, to);
}

} // namespace tilework
