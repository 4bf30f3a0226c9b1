#include "operators/gather_columns.h"

#include "core/check.h"
#include "operators/index_fault.h"

namespace tilework {
namespace {

// It unpacks a column's whole panel, which lies on the same cache lines.
class GatherColumns final : public CpuOperator {
public:
  GatherColumns(const Cpu& cpu, WeightsPtr weights, const View& indices, std::string label,
                const View& to)
      : CpuOperator(cpu), weights_(std::move(weights)), indices_(indices), to_(to),
        label_(std::move(label)) {
    footprint_.reads(indices, true);
    footprint_.writes(to);
    footprint_.scratch.add(weights_->stretch_floats() * Index{sizeof(float)});
  }

  void run(const Memory& memory) const override {
    const Index extent = weights_->cols();
    IndexFault fault;
    constexpr double kCyclesPerElement = 4;
    const int threads = threads_for(cpu_, kCyclesPerElement * static_cast<double>(to_.elements));
    run_in_parallel(threads, to_.extent(0), [&](Tasks& tasks) {
      auto* stretch = reinterpret_cast<float*>(memory.scratch(tasks));
      while (const auto row = tasks.claim()) {
        const Index index = index_at(memory, *row);
        if (index < -extent || index >= extent) {
          fault.record(extent);
        } else {
          const Index col = index < 0 ? index + extent : index;
          weights_->read_columns({col, col + 1}, memory.destination(to_, *row * to_.stride(0), 0),
                                 stretch);
        }
      }
    });
    fault.rethrow(label_);
  }

private:
  Index index_at(const Memory& memory, Index row) const {
    const void* index = advance(memory[indices_], indices_.type, row * indices_.stride(0));
    return indices_.type == DType::int32 ? *static_cast<const std::int32_t*>(index)
                                         : *static_cast<const std::int64_t*>(index);
  }

  WeightsPtr weights_;
  View indices_;
  View to_;
  std::string label_;
};

} // namespace

OperatorPtr make_gather_columns(const Cpu& cpu, const WeightsPtr& weights, const View& indices,
                                const std::string& label, const View& to) {
  require(weights->data() != nullptr && weights->batches() == 1, "one matrix is gathered from");
  require(indices.rank() == 1 && (indices.type == DType::int32 || indices.type == DType::int64),
          "the indices are a vector of int32 or int64");
  require(to.shape == Dims{indices.extent(0), weights->depth()} && to.dense_rows(),
          "the result has a dense row for each index");
  return std::make_shared<GatherColumns>(cpu, weights, indices, label, to);
}

} // namespace tilework
