// A product of which each row keeps only some columns, as for the scores of relative positions.
//
// A task makes the columns that a block of rows asks for, from the least to the greatest, and picks
// from them while they are in cache.
#include "operators/gathered_product.h"

#include "core/check.h"
#include "operators/block_product.h"
#include "operators/index_fault.h"
#include "operators/loop_nest.h"

namespace tilework {
namespace {

enum Operand : std::uint8_t { kOut, kA, kWeights, kIndices };

using Column = std::uint32_t;

LoopNest matrix_loops(const View& a, const Weights& weights, const Dims& batches,
                      const View& indices, const View& to) {
  const Dims strides = weights.batch_strides(batches, to);
  return {to.shape, to.rank() - 2, {&to.strides, &a.strides, &strides, &indices.strides}};
}

class GatheredProduct final : public ProductOperator {
public:
  GatheredProduct(const Cpu& cpu, const GemmKernel& kernel, const View& a,
                  const WeightsPtr& weights, const Dims& batches, const View& indices,
                  std::string label, const View& to)
      : ProductOperator(cpu, kernel.hooks), a_(a), indices_(indices), to_(to),
        label_(std::move(label)), matrices_(matrix_loops(a, *weights, batches, indices, to)),
        block_rows_(
            choose_block_rows(cpu, kernel, to.extent(-2), weights->cols(), matrices_.turns())),
        product_(cpu, kernel, weights, block_rows_, footprint_),
        sum_stride_(staggered(weights->cols(), DType::float32)),
        sums_at_(footprint_.scratch.add(checked_product(block_rows_, sum_stride_, sizeof(float)))),
        columns_at_(
            footprint_.scratch.add(checked_product(block_rows_, to.extent(-1), sizeof(Column)))) {
    footprint_.reads(a);
    footprint_.reads(indices, true);
    footprint_.writes(to);
  }

  void run(const Memory& memory) const override {
    const std::byte* packed = product_.prepare(memory);
    const Index matrices = matrices_.turns();
    const Index cols = product_.weights().cols();
    constexpr double kProductsPerCycle = 16;
    const double cycles =
        static_cast<double>(a_.elements) * static_cast<double>(cols) / kProductsPerCycle;
    IndexFault fault;
    const Index blocks = ceil_div(to_.extent(-2), block_rows_);
    run_in_parallel(threads_for(cpu_, cycles), blocks * matrices, [&](Tasks& tasks) {
      std::byte* scratch = memory.scratch(tasks);
      // Neighbouring tasks have the same rows of other matrices, and often the same indices.
      std::optional<std::pair<Index, Index>> converted;
      std::optional<Range> wanted;
      while (const auto task = tasks.claim()) {
        const Index first = *task / matrices * block_rows_;
        const Range rows{first, lesser(first + block_rows_, to_.extent(-2))};
        const Offsets at = matrices_.offsets(*task % matrices);
        if (converted != std::pair{at[kIndices], first}) {
          converted = {at[kIndices], first};
          wanted = convert_indices(memory, at, rows, scratch, fault);
        }
        if (wanted) {
          multiply(memory, at, rows, packed, *wanted, scratch);
          pick(memory, at, rows, scratch);
        }
      }
    });
    fault.rethrow(label_);
  }

private:
  // Gives the columns that they span, unless one is out of range.
  std::optional<Range> convert_indices(const Memory& memory, const Offsets& at, Range rows,
                                       std::byte* scratch, IndexFault& fault) const {
    const Index extent = product_.weights().cols();
    const Index count = to_.extent(-1);
    const Index step = indices_.stride(-1);
    auto* columns = reinterpret_cast<Column*>(scratch + columns_at_);
    Range span{extent, 0};
    for (Index r = rows.begin; r < rows.end; ++r, columns += count) {
      const auto* indices = reinterpret_cast<const std::int64_t*>(memory[indices_]) + at[kIndices] +
                            r * indices_.stride(-2);
      for (Index j = 0; j < count; ++j) {
        const Index index = indices[j * step];
        if (index < -extent || index >= extent) {
          fault.record(extent);
          return std::nullopt;
        }
        const Index column = index < 0 ? index + extent : index;
        columns[j] = static_cast<Column>(column);
        span = {lesser(span.begin, column), greater(span.end, column + 1)};
      }
    }
    return span;
  }

  void multiply(const Memory& memory, const Offsets& at, Range rows, const std::byte* packed,
                Range cols, std::byte* scratch) const {
    const Index first = at[kA] + rows.begin * a_.stride(-2);
    product_.load(scratch, memory.source(a_, first, a_.stride(-2), a_.stride(-1)), rows.size());
    Epilogue epilogue;
    epilogue.out = {scratch + sums_at_, DType::float32, sum_stride_};
    product_.multiply(scratch, rows.size(), packed, at[kWeights], cols, epilogue);
  }

  void pick(const Memory& memory, const Offsets& at, Range rows, const std::byte* scratch) const {
    const Index count = to_.extent(-1);
    const auto* sums = reinterpret_cast<const float*>(scratch + sums_at_);
    const auto* columns = reinterpret_cast<const Column*>(scratch + columns_at_);
    for (Index r = rows.begin; r < rows.end; ++r, sums += sum_stride_, columns += count) {
      float* row = reinterpret_cast<float*>(memory[to_]) + at[kOut] + r * to_.stride(-2);
#pragma GCC unroll 4
      for (Index j = 0; j < count; ++j) {
        row[j] = sums[columns[j]];
      }
    }
  }

  View a_;
  View indices_;
  View to_;
  std::string label_;
  LoopNest matrices_;
  Index block_rows_;
  BlockProduct product_;
  Index sum_stride_;
  Index sums_at_;
  Index columns_at_;
};

} // namespace

OperatorPtr make_gathered_product(const Cpu& cpu, const GemmKernel& kernel, const View& a,
                                  const WeightsPtr& weights, const Dims& batches,
                                  const View& indices, const std::string& label, const View& to) {
  require(to.rank() >= 2 && a.rank() == to.rank() && indices.shape == to.shape &&
              std::equal(to.shape.begin(), to.shape.end() - 1, a.shape.begin()) &&
              a.extent(-1) == weights->depth() && weights->cols() <= UINT32_MAX && to.elements != 0,
          "the shapes of a gathered product agree");
  require(kernel.sum_type == DType::float32 && to.type == DType::float32 && to.dense_rows() &&
              indices.type == DType::int64,
          "a gathered product makes dense rows of float32, by int64 indices");
  return std::make_shared<GatheredProduct>(cpu, kernel, a, weights, batches, indices, label, to);
}

} // namespace tilework
