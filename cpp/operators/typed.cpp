// Operators on any type of element, through the typed kernels.
#include <algorithm>
#include <array>

#include "core/check.h"
#include "operators/loop_nest.h"
#include "operators/operators.h"

namespace tilework {
namespace {

Strided strided(const Memory& memory, const View& view, Index offset, Index step) {
  return {advance(memory[view], view.type, offset), view.type, step};
}

Blocks map_blocks(const Cpu& cpu, const std::vector<View>& operands, const View& to) {
  const auto strides = [&](std::size_t i) {
    return i < operands.size() ? &operands[i].strides : nullptr;
  };
  LoopNest nest(to.shape, to.rank(), {&to.strides, strides(0), strides(1), strides(2)});
  // A kernel's call costs more than a few strided elements, such as the colours of a pixel.
  constexpr Index kShortRun = 8;
  Loop cols = nest.take_innermost();
  Loop rows = nest.take_innermost();
  if (cols.extent < kShortRun && rows.extent > cols.extent) {
    std::swap(rows, cols);
  }
  return {cpu, nest, rows, cols, kShortRun, 1};
}

class Map final : public CpuOperator {
public:
  Map(const Cpu& cpu, MapFunction function, DType computing, const std::vector<View>& operands,
      const View& to)
      : CpuOperator(cpu), function_(function), computing_(computing), operands_(operands), to_(to),
        blocks_(map_blocks(cpu, operands, to)) {
    footprint_.takes_any_type = true;
    for (const View& operand : operands) {
      require(operand.shape == to.shape, "operands have the output's shape");
      footprint_.reads(operand);
    }
    footprint_.writes(to);
  }

  void run(const Memory& memory) const override {
    blocks_.run([&](const Blocks::Block& block, const Tasks&) {
      for (Index row = 0; row < block.rows; ++row) {
        const auto run_of = [&](const View& view, std::size_t i) {
          return strided(memory, view, block.at[i] + row * blocks_.rows().strides[i],
                         blocks_.cols().strides[i]);
        };
        std::array<Strided, 3> runs;
        for (std::size_t i = 0; i < operands_.size(); ++i) {
          runs[i] = run_of(operands_[i], i + 1);
        }
        cpu_.kernels->typed->map(function_, computing_, runs.data(), run_of(to_, 0), block.cols);
      }
    });
  }

private:
  MapFunction function_;
  DType computing_;
  std::vector<View> operands_;
  View to_;
  Blocks blocks_;
};

// Takes each row of x, along the last axis and with any step, to a row of the output.
class ByRows : public CpuOperator {
public:
  ByRows(const Cpu& cpu, const View& x, const View& to)
      : CpuOperator(cpu), x_(x), to_(to), blocks_(whole_rows(cpu, x, to)) {
    footprint_.takes_any_type = true;
    footprint_.reads(x);
    footprint_.writes(to);
  }

  void run(const Memory& memory) const final {
    const Offsets& down = blocks_.rows().strides;
    blocks_.run([&](const Blocks::Block& block, const Tasks& tasks) {
      for (Index row = 0; row < block.rows; ++row) {
        run_row(strided(memory, x_, block.at[1] + row * down[1], x_.stride(-1)),
                strided(memory, to_, block.at[0] + row * down[0], to_.stride(-1)),
                memory.scratch(tasks), tasks);
      }
    });
  }

protected:
  virtual void run_row(Strided x, Strided to, std::byte* scratch, const Tasks& tasks) const = 0;

  View x_;
  View to_;

private:
  Blocks blocks_;
};

class Scan final : public ByRows {
public:
  Scan(const Cpu& cpu, MapFunction function, ScanKind kind, const View& x, const View& to)
      : ByRows(cpu, x, to), function_(function), kind_(kind) {
    require(to.extent(-1) == (kind == ScanKind::total ? 1 : x.extent(-1)),
            "a scan gives a total, or a result for each term");
  }

private:
  void run_row(Strided x, Strided to, std::byte* /*scratch*/,
               const Tasks& /*tasks*/) const override {
    cpu_.kernels->typed->scan(function_, kind_, computing_type(x.type), x, to, x_.extent(-1));
  }

  MapFunction function_;
  ScanKind kind_;
};

// It streams through a row, and holds only the best so far, in a heap with their worst on top.
class TopK final : public ByRows {
public:
  TopK(const Cpu& cpu, Ranking ranking, const View& x, const View& to)
      : ByRows(cpu, x, to), ranking_(ranking) {
    footprint_.scratch.add(checked_product(to.extent(-1), sizeof(Entry<double>)));
  }

private:
  template <class T> struct Entry {
    T value;
    Index position;
  };

  void run_row(Strided x, Strided to, std::byte* scratch, const Tasks& tasks) const override {
    with_computing_type(computing_type(x.type), [&]<class T>(T) {
      const std::span best(reinterpret_cast<Entry<T>*>(scratch), to_.extent(-1));
      select(x, best, tasks);
      for (Index i = 0; i < std::ssize(best); ++i) {
        static_cast<std::int64_t*>(to.data)[i * to.step] = best[i].position;
      }
    });
  }

  template <class T> void select(Strided x, std::span<Entry<T>> best, const Tasks& tasks) const {
    const Ranking ranking = ranking_;
    // NaN lies at one end, so that the order is total.
    const auto above = [nan_is_largest = ranking.largest || !ranking.nan_wins](T a, T b) {
      return a > b || (nan_is_largest ? a != a && b == b : a == a && b != b);
    };
    const auto better = [&](const Entry<T>& a, const Entry<T>& b) {
      if (above(b.value, a.value)) {
        return !ranking.largest;
      }
      if (above(a.value, b.value)) {
        return ranking.largest;
      }
      return ranking.last_wins ? b.position < a.position : a.position < b.position;
    };
    // A quicker test, which turns most values away.
    const auto is_worse = [&](T a, T b) { return ranking.largest ? a < b : a > b; };
    constexpr Index kBlock = 256;
    const auto stops_at = [&](Index done) {
      return done % (256 * kBlock) == kBlock && tasks.cancelled();
    };
    const DType computing = computing_type(x.type);
    std::array<T, kBlock> block;
    for (Index start = 0; start < x_.extent(-1); start += kBlock) {
      if (stops_at(start)) {
        return;
      }
      const Index count = lesser(kBlock, x_.extent(-1) - start);
      const Strided from = x.from(start);
      cpu_.kernels->typed->map(MapFunction::copy, computing, &from, {block.data(), computing, 1},
                               count);
      for (Index i = 0; i < count; ++i) {
        if (const Entry<T> entry{block[i], start + i}; entry.position < std::ssize(best)) {
          best[entry.position] = entry;
          std::ranges::push_heap(best.first(entry.position + 1), better);
        } else if (!is_worse(entry.value, best.front().value) && better(entry, best.front())) {
          std::ranges::pop_heap(best, better);
          best.back() = entry;
          std::ranges::push_heap(best, better);
        }
      }
    }
    for (Index left = std::ssize(best); left > 1 && !stops_at(left); --left) {
      std::ranges::pop_heap(best.first(left), better);
    }
  }

  Ranking ranking_;
};

// The top one of each of many rows of floats.
class ExtremePositions final : public CpuOperator {
public:
  static constexpr Index kFewestRows = 16;

  ExtremePositions(const Cpu& cpu, Ranking ranking, const View& x, const View& to, Blocks blocks)
      : CpuOperator(cpu), ranking_(ranking), x_(x), to_(to), blocks_(std::move(blocks)) {
    footprint_.takes_any_type = true;
    footprint_.reads(x);
    footprint_.writes(to);
  }

  void run(const Memory& memory) const override {
    const Offsets& down = blocks_.rows().strides;
    blocks_.run([&](const Blocks::Block& block, const Tasks&) {
      cpu_.kernels->extreme_positions(ranking_,
                                      memory.source(x_, block.at[1], down[1], x_.stride(-1)),
                                      reinterpret_cast<std::int64_t*>(memory[to_]) + block.at[0],
                                      down[0], block.rows, block.cols);
    });
  }

private:
  Ranking ranking_;
  View x_;
  View to_;
  Blocks blocks_;
};

class Sequence final : public Operator {
public:
  Sequence(std::int64_t start, std::int64_t step, const View& to)
      : start_(start), step_(step), to_(to) {
    footprint_.takes_any_type = true;
    footprint_.writes(to);
  }

  void run(const Memory& memory) const override {
    auto* to = reinterpret_cast<std::uint64_t*>(memory[to_]);
    for (Index i = 0; i < to_.elements; ++i) {
      to[i] = start_ + i * step_;
    }
  }

private:
  std::uint64_t start_;
  std::uint64_t step_;
  View to_;
};

} // namespace

OperatorPtr make_map(const Cpu& cpu, MapFunction function, DType computing,
                     const std::vector<View>& operands, const View& to) {
  require(std::ssize(operands) == operand_count(function) && to.elements != 0,
          "a function gets all its operands");
  return std::make_shared<Map>(cpu, function, computing_type(computing), operands, to);
}

OperatorPtr make_scan(const Cpu& cpu, MapFunction function, ScanKind kind, const View& x,
                      const View& to) {
  return std::make_shared<Scan>(cpu, function, kind, x, to);
}

OperatorPtr make_top_k(const Cpu& cpu, bool largest, bool last_wins, bool nan_wins, const View& x,
                       const View& to) {
  const Ranking ranking{largest, last_wins, nan_wins};
  Blocks blocks = whole_rows(cpu, x, to, nullptr, ExtremePositions::kFewestRows);
  require(to.type == DType::int64 && to.extent(-1) <= x.extent(-1),
          "the top positions are int64, and no more than the elements");
  if (to.extent(-1) == 1 && is_vector_float(x.type) && x.extent(-1) <= UINT32_MAX &&
      blocks.rows().extent >= ExtremePositions::kFewestRows) {
    return std::make_shared<ExtremePositions>(cpu, ranking, x, to, std::move(blocks));
  }
  return std::make_shared<TopK>(cpu, ranking, x, to);
}

OperatorPtr make_range(std::int64_t start, std::int64_t step, const View& to) {
  require(to.type == DType::int64 && to.rank() == 1 && to.dense_rows(), "a range is dense int64");
  return std::make_shared<Sequence>(start, step, to);
}

} // namespace tilework
