#include "operators/loop_nest.h"

#include <algorithm>
#include <cstdlib>

#include "core/check.h"

namespace tilework {

constexpr Index kWidestVector = 16;

LoopNest::LoopNest(const Dims& shape, int rank, std::initializer_list<const Dims*> operands) {
  std::vector<Loop> axes;
  for (int axis = rank - 1; axis >= 0; --axis) {
    if (Loop loop{shape.at(axis)}; loop.extent != 1) {
      std::ranges::transform(operands, loop.strides.begin(), [&](const Dims* strides) {
        return strides != nullptr ? strides->at(axis) : 0;
      });
      axes.push_back(loop);
    }
  }
  std::ranges::sort(axes, {}, [](const Loop& loop) { return std::abs(loop.strides[0]); });

  for (const Loop& axis : axes) {
    const auto continues = [&](Index inner, Index outer) {
      return inner * loops_.back().extent == outer;
    };
    if (!loops_.empty() && std::ranges::equal(loops_.back().strides, axis.strides, continues)) {
      loops_.back().extent *= axis.extent;
    } else {
      loops_.push_back(axis);
    }
  }
}

Loop LoopNest::take(FunctionRef<bool(const Loop&)> test) {
  const auto found = std::ranges::find_if(loops_, test);
  if (found == loops_.end()) {
    return {};
  }
  const Loop loop = *found;
  loops_.erase(found);
  return loop;
}

Loop LoopNest::take_innermost() {
  return take([](const Loop&) { return true; });
}

// Finding a block costs as much as working on a few short rows.
Loop LoopNest::take_rows(Index cols) {
  constexpr Index kSmallBlock = 256;
  const Loop rows = take([&](const Loop& loop) { return loop.extent * cols >= kSmallBlock; });
  return rows.extent > 1 ? rows : take_innermost();
}

Index LoopNest::turns() const {
  Index turns = 1;
  for (const Loop& loop : loops_) {
    turns *= loop.extent;
  }
  return turns;
}

Offsets LoopNest::offsets(Index turn) const {
  Offsets at{};
  for (const Loop& loop : loops_) {
    for (std::size_t operand = 0; operand < at.size(); ++operand) {
      at[operand] += turn % loop.extent * loop.strides[operand];
    }
    turn /= loop.extent;
  }
  return at;
}

Blocks::Blocks(const Cpu& cpu, LoopNest outer, Loop rows, Loop cols, Index least_rows,
               Index least_cols)
    : outer_(std::move(outer)), rows_(rows), cols_(cols) {
  constexpr Index kTaskElements = 8192;
  const Index height = greater(lesser(least_rows, rows.extent), 1);
  const Index width = greater(least_cols, round_up(kTaskElements / height, kWidestVector));
  block_cols_ = greater(lesser(width, cols.extent), 1);
  block_rows_ = greater(lesser(round_up(kTaskElements / block_cols_ + 1, height), rows.extent), 1);
  // An empty matrix is still one block: its reduction has a result.
  blocks_ = outer_.turns() * greater(ceil_div(rows.extent, block_rows_), 1) *
            greater(ceil_div(cols.extent, block_cols_), 1);
  tasks_ = ceil_div(blocks_, greater(kTaskElements / (block_rows_ * block_cols_), 1));
  threads_ = threads_for(cpu, static_cast<double>(tasks_) * kTaskElements / 4);
}

void Blocks::run(FunctionRef<void(const Block&, const Tasks&)> visit) const {
  const Index across = greater(ceil_div(cols_.extent, block_cols_), 1);
  const Index down = greater(ceil_div(rows_.extent, block_rows_), 1);
  // Threads part the longer side. In an image that is the pixels, as for the steps around this one.
  const bool down_first = rows_.extent < cols_.extent && block_rows_ > kWidestVector;
  run_in_parallel(threads_, tasks_, [&](Tasks& tasks) {
    while (const auto task = tasks.claim()) {
      const Range blocks = share(blocks_, tasks_, *task);
      for (Index number = blocks.begin; number < blocks.end; ++number) {
        const Index row = (down_first ? number : number / across) % down * block_rows_;
        const Index col = (down_first ? number / down : number) % across * block_cols_;
        Block block{outer_.offsets(number / (across * down)),
                    lesser(block_rows_, rows_.extent - row),
                    lesser(block_cols_, cols_.extent - col)};
        for (std::size_t operand = 0; operand < block.at.size(); ++operand) {
          block.at[operand] += row * rows_.strides[operand] + col * cols_.strides[operand];
        }
        visit(block, tasks);
      }
    }
  });
}

Blocks elementwise_blocks(const Cpu& cpu, LoopNest nest) {
  const Loop cols = nest.take([](const Loop& loop) {
    return loop.strides[0] == 1 &&
           std::ranges::all_of(loop.strides, [](Index step) { return step == 0 || step == 1; });
  });
  const Loop rows = nest.take_rows(cols.extent);
  return {cpu, nest, rows, cols, 1, 1};
}

Blocks whole_rows(const Cpu& cpu, const View& x, const View& to, const Dims* third,
                  Index least_rows) {
  require(to.rank() > 0 && x.rank() == to.rank() && to.elements != 0 &&
              std::equal(to.shape.begin(), to.shape.end() - 1, x.shape.begin()),
          "each row of the input makes a row of the output");
  LoopNest nest(to.shape, to.rank() - 1, {&to.strides, &x.strides, third});
  const Loop rows = nest.take_innermost();
  return {cpu, nest, rows, {x.extent(-1), {}}, least_rows, x.extent(-1)};
}

} // namespace tilework
