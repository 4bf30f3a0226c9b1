// Operators whose addresses come from a tensor: every kind of gather and scatter, and NonZero.
#include <algorithm>
#include <atomic>
#include <cstring>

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

// Without a function it gathers. A scatter runs on one thread, since indices may repeat.
class Indexed final : public CpuOperator {
public:
  Indexed(const Cpu& cpu, const Indexing& how, std::optional<MapFunction> scatter, const View& data,
          const View& items)
      : CpuOperator(cpu), how_(how), scatter_(scatter), data_(data), items_(items),
        blocks_(blocks_for(scatter ? cpu.with_one_thread() : cpu, how, data, items)) {
    footprint_.takes_any_type = true;
    footprint_.reads(how.indices);
    footprint_.reads(scatter ? items : data);
    footprint_.writes(scatter ? data : items);
  }

  void run(const Memory& memory) const override {
    Fault fault;
    const Offsets& down = blocks_.rows().strides;
    const Offsets& across = blocks_.cols().strides;
    const auto* indices = reinterpret_cast<const std::int64_t*>(memory[how_.indices]);
    blocks_.run([&](const Blocks::Block& block, const Tasks&) {
      // A run of items under one index moves at once.
      const Index run = across[kIndices] == 0 ? block.cols : 1;
      for (Index row = 0; row < block.rows; ++row) {
        for (Index col = 0; col < block.cols; col += run) {
          const auto at = [&](Operand x) { return block.at[x] + row * down[x] + col * across[x]; };
          if (const auto offset = locate(indices + at(kIndices), fault)) {
            move({advance(memory[data_], data_.type, at(kData) + *offset), data_.type,
                  across[kData]},
                 {advance(memory[items_], items_.type, at(kItems)), items_.type, across[kItems]},
                 run);
          }
        }
      }
    });
    if (fault.found) {
      throw index_error(how_.label, fault.index, fault.extent);
    }
  }

private:
  struct Fault {
    std::atomic<bool> found = false;
    Index index = 0;
    Index extent = 0;
  };

  // Negative indices count from the end.
  std::optional<Index> locate(const std::int64_t* components, Fault& fault) const {
    Index offset = 0;
    for (const Index axis : how_.indexed) {
      const Index index = *components;
      const Index extent = data_.shape[axis];
      if (index < -extent || index >= extent) {
        if (!fault.found.exchange(true)) {
          fault.index = index;
          fault.extent = extent;
        }
        return std::nullopt;
      }
      offset += (index < 0 ? index + extent : index) * data_.strides[axis];
      components += how_.indices.strides.back();
    }
    return offset;
  }

  void move(Strided data, Strided item, Index count) const {
    const MapFunction function = scatter_.value_or(MapFunction::copy);
    const Strided& to = scatter_ ? data : item;
    const std::array operands{scatter_ && function == MapFunction::copy ? item : data, item};
    if (function == MapFunction::copy && count == 1) {
      copy_element(to.data, operands[0].data, size_of(to.type));
    } else {
      cpu_.kernels->typed->map(function, computing_type(to.type), operands.data(), to, count);
    }
  }

  static void copy_element(void* to, const void* from, Index bytes) {
    bytes == 4 ? std::memcpy(to, from, 4) : std::memcpy(to, from, bytes);
  }

  Indexing how_;
  std::optional<MapFunction> scatter_;
  View data_;
  View items_;
  Blocks blocks_;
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
