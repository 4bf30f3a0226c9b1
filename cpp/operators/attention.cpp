// softmax(scale * Q K^T + mask) V, on the GEMM engine.
//
// K and V are packed once a run. A task takes a block of one head's queries through both products,
// so only that block's scores ever exist, in the thread's cache.
#include <algorithm>
#include <cmath>

#include "core/check.h"
#include "operators/block_product.h"
#include "operators/loop_nest.h"
#include "operators/operators.h"

namespace tilework {
namespace {

enum Operand : std::uint8_t { kOut, kQueries, kKeys, kMask };
enum FillOperand : std::uint8_t { kWhere = 1, kWith };

LoopNest head_loops(const View& q, const Weights& keys, const Dims& batches,
                    const std::optional<View>& mask, const View& to) {
  const Dims strides = keys.batch_strides(batches, to);
  return {to.shape,
          to.rank() - 2,
          {&to.strides, &q.strides, &strides, mask ? &mask->strides : nullptr}};
}

// They number the heads as `head_loops` do, since the first operand sets the order.
LoopNest fill_loops(const std::optional<AttentionFill>& fill, const View& to) {
  return {
      to.shape,
      to.rank() - 2,
      {&to.strides, fill ? &fill->where.strides : nullptr, fill ? &fill->with.strides : nullptr}};
}

class Attention final : public ProductOperator {
public:
  Attention(const Cpu& cpu, const GemmKernel& kernel, const AttentionRules& rules, const View& q,
            const WeightsPtr& keys, const WeightsPtr& values, const Dims& batches,
            const std::optional<View>& mask, const View& to)
      : ProductOperator(cpu), rules_(rules), q_(q), mask_(mask), to_(to),
        heads_(head_loops(q, *keys, batches, mask, to)), fills_(fill_loops(rules.fill, to)),
        block_rows_(choose_block_rows(cpu, kernel, q.extent(-2), keys->cols(), heads_.turns())),
        scoring_(cpu, kernel, keys, block_rows_, footprint_),
        mixing_(cpu, kernel, values, block_rows_, footprint_),
        score_stride_(staggered(keys->cols(), DType::float32)),
        scores_at_(
            footprint_.scratch.add(checked_product(block_rows_, score_stride_, sizeof(float)))),
        spare_at_(footprint_.scratch.add(score_stride_ * Index{sizeof(float)})) {
    footprint_.reads(q);
    footprint_.writes(to);
    if (mask) {
      footprint_.reads(*mask);
    }
    if (rules.fill) {
      footprint_.reads(rules.fill->where, true);
      footprint_.reads(rules.fill->with);
    }
  }

  void run(const Memory& memory) const override {
    const std::byte* keys = scoring_.prepare(memory);
    const std::byte* values = mixing_.prepare(memory);
    const Index queries = q_.extent(-2);
    const Index blocks = ceil_div(queries, block_rows_);
    const double products = static_cast<double>(q_.elements + to_.elements) *
                            static_cast<double>(mixing_.weights().depth());
    constexpr double kProductsPerCycle = 16;
    run_in_parallel(threads_for(cpu_, products / kProductsPerCycle), heads_.turns() * blocks,
                    [&](Tasks& tasks) {
                      while (const auto task = tasks.claim()) {
                        const Index first = *task % blocks * block_rows_;
                        attend(memory, *task / blocks,
                               {first, lesser(first + block_rows_, queries)}, keys, values,
                               memory.scratch(tasks));
                      }
                    });
  }

private:
  // How many keys a query sees.
  Index visible(Index query) const {
    const Index keys = scoring_.weights().cols();
    return rules_.causal_offset ? std::clamp<Index>(query + *rules_.causal_offset + 1, 0, keys)
                                : keys;
  }

  void attend(const Memory& memory, Index turn, Range rows, const std::byte* keys,
              const std::byte* values, std::byte* scratch) const {
    const Offsets head = heads_.offsets(turn);
    const auto source = [&](const View& view, Operand operand) {
      const Source matrix{advance(memory[view], view.type, head[operand]), view.type,
                          view.stride(-2), view.stride(-1)};
      return offset(matrix, rows.begin, 0);
    };
    scoring_.load(scratch, source(q_, kQueries), rows.size());
    auto* scores = reinterpret_cast<float*>(scratch + scores_at_);
    Epilogue epilogue;
    epilogue.alpha = rules_.scale;
    epilogue.residual = mask_ ? source(*mask_, kMask) : Source{};
    epilogue.out = {scores, DType::float32, score_stride_};
    scoring_.multiply(scratch, rows.size(), keys, head[kKeys], {0, visible(rows.end - 1)},
                      epilogue);
    if (rules_.fill) {
      fill(memory, *rules_.fill, fills_.offsets(turn), rows, scores);
    }

    const Index alike = rules_.causal_offset ? 1 : rows.size();
    for (Index r = 0; r < rows.size(); r += alike) {
      weigh(scores, {r, r + alike}, visible(rows.begin + r), scratch);
    }
    epilogue = {};
    epilogue.out = {advance(memory[to_], to_.type, head[kOut]), to_.type, to_.stride(-2)};
    epilogue.out = offset(epilogue.out, rows.begin, 0);
    mixing_.multiply(scratch, rows.size(), values, head[kKeys], {0, to_.extent(-1)}, epilogue);
  }

  void fill(const Memory& memory, const AttentionFill& how, const Offsets& head, Range rows,
            float* scores) const {
    for (Index r = rows.begin; r < rows.end; ++r) {
      const auto row_of = [&](const View& view, FillOperand operand) {
        return Strided{advance(memory[view], view.type, head[operand] + r * view.stride(-2)),
                       view.type, view.stride(-1)};
      };
      const Strided row{scores + (r - rows.begin) * score_stride_, DType::float32, 1};
      const std::array operands{row_of(how.where, kWhere), row_of(how.with, kWith), row};
      cpu_.kernels->typed->map(MapFunction::where, DType::float32, operands.data(), row,
                               visible(r));
    }
  }

  // Turns rows of `count` scores into rows of the second product's A.
  void weigh(const float* scores, Range rows, Index count, std::byte* scratch) const {
    if (count > 0) {
      cpu_.kernels->softmax({scores + rows.begin * score_stride_, DType::float32, score_stride_},
                            offset(mixing_.a(scratch), rows.begin, 0), rows.size(), count,
                            reinterpret_cast<float*>(scratch + spare_at_));
    }
    for (Index r = rows.begin; r < rows.end; ++r) {
      const bool zeroed = count > 0 && is_guarded(scores + r * score_stride_, count,
                                                  offset(mixing_.a(scratch), r, 0));
      mixing_.end_row(scratch, r, zeroed ? 0 : count);
    }
  }

  // A row that fails is NaN throughout.
  bool is_guarded(const float* scores, Index count, const Destination& weights) const {
    float first = 0;
    if (rules_.guard != AttentionGuard::none) {
      cpu_.kernels->copy({weights.data, weights.type}, {&first}, 1, 1);
    }
    const auto masked = [](float score) { return score == -INFINITY; };
    return std::isnan(first) &&
           (rules_.guard == AttentionGuard::nan || std::all_of(scores, scores + count, masked));
  }

  AttentionRules rules_;
  View q_;
  std::optional<View> mask_;
  View to_;
  LoopNest heads_;
  LoopNest fills_;
  Index block_rows_;
  BlockProduct scoring_;
  BlockProduct mixing_;
  Index score_stride_;
  Index scores_at_;
  Index spare_at_;
};

} // namespace

OperatorPtr make_attention(const Cpu& cpu, const GemmKernel& kernel, const AttentionRules& rules,
                           const View& q, const WeightsPtr& keys, const WeightsPtr& values,
                           const Dims& batches, const std::optional<View>& mask, const View& to) {
  const auto ends_in = [&](const View& view, Index cols) {
    return view.rank() == to.rank() && view.extent(-1) == cols &&
           std::equal(to.shape.begin(), to.shape.end() - 1, view.shape.begin());
  };
  require(to.rank() >= 2 && to.elements != 0 && to.dense_rows() && ends_in(to, values->cols()) &&
              ends_in(q, keys->depth()) && keys->cols() == values->depth() &&
              keys->batches() == values->batches(),
          "the shapes of attention agree");
  require(kernel.sum_type == DType::float32, "attention multiplies floats");
  require(!mask ||
              (ends_in(*mask, keys->cols()) && (mask->stride(-1) == 0 || mask->stride(-1) == 1)),
          "a mask has a dense or repeated row for each query");
  require(!rules.fill ||
              (ends_in(rules.fill->where, keys->cols()) && ends_in(rules.fill->with, keys->cols())),
          "a fill has the shape of the scores");
  return std::make_shared<Attention>(cpu, kernel, rules, q, keys, values, batches, mask, to);
}

} // namespace tilework
