// Operators whose addresses come from a tensor: every kind of gather and scatter, and NonZero.
#include <algorithm>
#include <atomic>
#include <cstring>
#include <span>

#include "core/check.h"
#include "operators/loop_nest.h"
#include "operators/operators.h"

namespace tilework {
namespace {

enum Operand : std::uint8_t { kItems, kData, kIndices };

// How the data moves as the items' axes are walked.
Dims walking_strides(const Indexing& how, const View& data, const View& items) {
  require(std::ssize(how.walked) == items.rank(), "each axis of the items is accounted for");
  Dims strides(items.rank());
  Dims used = how.indexed;
  for (int axis = 0; axis < items.rank(); ++axis) {
    if (const Index walked = how.walked[axis]; walked >= 0) {
      require(walked < data.rank() && items.extent(axis) <= data.shape[walked],
              "a walked axis stays within the data");
      strides[axis] = data.strides[walked];
      used.push_back(walked);
    }
  }
  std::ranges::sort(used);
  require(std::ssize(used) == data.rank() && std::ranges::adjacent_find(used) == used.end() &&
              (used.empty() || (used.front() == 0 && used.back() == data.rank() - 1)),
          "each axis of the data is walked or indexed");
  return strides;
}

Blocks blocks_for(const Cpu& cpu, const Indexing& how, const View& data, const View& items) {
  const Dims& shape = how.indices.shape;
  require(how.indices.type == DType::int64 && how.indices.rank() == items.rank() + 1 &&
              std::equal(items.shape.begin(), items.shape.end(), shape.begin()) &&
              shape.back() == std::ssize(how.indexed) && data.type == items.type,
          "each item has an int64 index for each indexed axis, and the data's type");
  const Dims strides = walking_strides(how, data, items);
  LoopNest nest(items.shape, items.rank(), {&items.strides, &strides, &how.indices.strides});
  const Loop cols = nest.take_innermost();
  const Loop rows = nest.take_innermost();
  return {cpu, nest, rows, cols, 1, 1};
}

// An axis of the data that indices choose along.
struct IndexedAxis {
  Index extent;
  Index stride;
};

std::vector<IndexedAxis> indexed_axes(const Indexing& how, const View& data) {
  std::vector<IndexedAxis> axes;
  for (const Index axis : how.indexed) {
    axes.push_back({data.shape[axis], data.strides[axis]});
  }
  return axes;
}

// Calls `body` with the size of an element as a constant, so that copying one is a single move.
template <class Body> void with_size_of(DType type, Body body) {
  switch (size_of(type)) {
  // NOLINTBEGIN(bugprone-branch-clone): the types differ.
  case 1:
    return body(std::integral_constant<Index, 1>{});
  case 2:
    return body(std::integral_constant<Index, 2>{});
  case 4:
    return body(std::integral_constant<Index, 4>{});
  default:
    return body(std::integral_constant<Index, 8>{});
    // NOLINTEND(bugprone-branch-clone)
  }
}

// Without a function it gathers. A scatter runs on one thread, since indices may repeat.
class Indexed final : public CpuOperator {
public:
  Indexed(const Cpu& cpu, const Indexing& how, std::optional<MapFunction> scatter, const View& data,
          const View& items)
      : CpuOperator(cpu), how_(how), scatter_(scatter), data_(data), items_(items),
        blocks_(blocks_for(scatter ? cpu.with_one_thread() : cpu, how, data, items)),
        axes_(indexed_axes(how, data)) {
    footprint_.takes_any_type = true;
    footprint_.reads(how.indices);
    footprint_.reads(scatter ? items : data);
    footprint_.writes(scatter ? data : items);
  }

  void run(const Memory& memory) const override {
    Fault fault;
    blocks_.run([&](const Blocks::Block& block, const Tasks&) { move(memory, block, fault); });
    if (fault.found) {
      throw index_error(how_.label, fault.index, fault.extent);
    }
  }

private:
  struct Fault {
    std::atomic<bool> found = false;
    Index index = 0;
    Index extent = 0;

    [[gnu::cold]] void record(Index bad_index, Index its_extent) {
      if (!found.exchange(true)) {
        index = bad_index;
        extent = its_extent;
      }
    }
  };

  // A run of items under one index moves at once, if it is long enough to pay for a kernel's call.
  void move(const Memory& memory, const Blocks::Block& block, Fault& fault) const {
    constexpr Index kShortestRun = 8;
    const Offsets& across = blocks_.cols().strides;
    const Index run = across[kIndices] == 0 && block.cols >= kShortestRun ? block.cols : 1;
    const MapFunction function = scatter_.value_or(MapFunction::copy);
    const DType type = data_.type;
    const auto pair_up = [&](auto visit) { walk(memory, block, run, fault, visit); };
    const bool is_dense = across[kData] == 1 && across[kItems] == 1;

    if (function == MapFunction::copy && (run == 1 || is_dense)) {
      const auto copy = [&](auto bytes) {
        if (scatter_) {
          pair_up([=](void* data, const void* item) { std::memcpy(data, item, bytes); });
        } else {
          pair_up([=](const void* data, void* item) { std::memcpy(item, data, bytes); });
        }
      };
      run == 1 ? with_size_of(type, copy) : copy(run * size_of(type));
    } else if (function == MapFunction::add && run == 1 && type == DType::float32) {
      pair_up([](void* data, const void* item) {
        *static_cast<float*>(data) += *static_cast<const float*>(item);
      });
    } else {
      pair_up([&](void* data_at, void* item_at) {
        const Strided data{data_at, type, across[kData]};
        const Strided item{item_at, type, across[kItems]};
        const std::array operands{scatter_ && function == MapFunction::copy ? item : data, item};
        cpu_.kernels->typed->map(function, computing_type(type), operands.data(),
                                 scatter_ ? data : item, run);
      });
    }
  }

  // Visits every `run`th item of a block's rows, with its element of the data.
  template <class Visit>
  void walk(const Memory& memory, const Blocks::Block& block, Index run, Fault& fault,
            Visit visit) const {
    // Everything that the loops read is a local, which no store through the pointers can change.
    const auto along = [&](auto axes) {
      const Offsets down = blocks_.rows().strides;
      const Offsets across = blocks_.cols().strides;
      const Index bytes = size_of(data_.type);
      const Index next_component = how_.indices.strides.back();
      for (Index row = 0; row < block.rows; ++row) {
        const auto first = [&](const View& view, Operand x) {
          return advance(memory[view], view.type, block.at[x] + row * down[x]);
        };
        auto* const data = static_cast<std::byte*>(first(data_, kData));
        auto* const items = static_cast<std::byte*>(first(items_, kItems));
        const auto* const indices = reinterpret_cast<std::int64_t*>(first(how_.indices, kIndices));
        for (Index col = 0, cols = block.cols; col < cols; col += run) {
          const std::int64_t* component = indices + col * across[kIndices];
          Index offset = col * across[kData];
          for (const auto [extent, stride] : axes) {
            const Index index = *component;
            const Index position = index < 0 ? index + extent : index;
            if (static_cast<std::uint64_t>(position) >= static_cast<std::uint64_t>(extent)) {
              return fault.record(index, extent);
            }
            offset += position * stride;
            component += next_component;
          }
          visit(data + offset * bytes, items + col * across[kItems] * bytes);
        }
      }
    };
    axes_.size() == 1 ? along(std::array{axes_[0]}) : along(std::span(axes_));
  }

  Indexing how_;
  std::optional<MapFunction> scatter_;
  View data_;
  View items_;
  Blocks blocks_;
  std::vector<IndexedAxis> axes_;
};

class NonZero final : public Operator {
public:
  NonZero(const View& x, const View& to) : x_(x), to_(to) {
    footprint_.takes_any_type = true;
    footprint_.reads(x);
    footprint_.writes(to);
  }

  // The count was taken from the same flags, but another thread may since have changed an input.
  void run(const Memory& memory) const override {
    const std::byte* flags = memory[x_];
    auto* to = reinterpret_cast<std::int64_t*>(memory[to_]);
    const std::byte* next = flags;
    for (Index found = 0; found < to_.extent(1); ++found) {
      next = std::find_if(next, flags + x_.elements, [](std::byte x) { return x != std::byte{}; });
      Index position = next == flags + x_.elements ? 0 : next++ - flags;
      for (int axis = x_.rank() - 1; axis >= 0; --axis) {
        to[axis * to_.stride(0) + found * to_.stride(1)] = position % x_.extent(axis);
        position /= x_.extent(axis);
      }
    }
  }

private:
  View x_;
  View to_;
};

} // namespace

OperatorPtr make_gather(const Cpu& cpu, const Indexing& how, const View& data, const View& to) {
  return std::make_shared<Indexed>(cpu, how, std::nullopt, data, to);
}

OperatorPtr make_scatter(const Cpu& cpu, const Indexing& how, MapFunction function,
                         const View& updates, const View& data) {
  require(operand_count(function) <= 2 && updates.elements != 0, "a scatter combines two values");
  return std::make_shared<Indexed>(cpu, how, function, data, updates);
}

OperatorPtr make_nonzero(const View& x, const View& to) {
  require(x.type == DType::boolean && x.elements != 0 && x.is_standard(), "flags are dense");
  require(to.type == DType::int64 && to.rank() == 2 && to.extent(0) == x.rank(),
          "positions are int64, with a row for each axis");
  return std::make_shared<NonZero>(x, to);
}

} // namespace tilework
