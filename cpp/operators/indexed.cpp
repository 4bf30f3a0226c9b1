// Operators whose addresses come from a tensor: every kind of gather and scatter, and NonZero.
#include <algorithm>
#include <bit>
#include <span>

#include "core/check.h"
#include "operators/index_fault.h"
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
  // Rows that share their indices share the work of checking them.
  constexpr Index kSharingRows = 16;
  const Loop sharing = nest.take(
      [&](const Loop& loop) { return cols.strides[kIndices] != 0 && loop.strides[kIndices] == 0; });
  const Loop rows = sharing.extent > 1 ? sharing : nest.take_innermost();
  return {cpu, nest, rows, cols, lesser(sharing.extent, kSharingRows), 1};
}

using Unsigned = std::uint64_t;

// Whether all indices are in range; negative ones count from the end. With no branch and no
// comparison, the loop vectorises for any CPU.
template <class Offset>
bool to_offsets(const std::int64_t* indices, Index step, Unsigned extent, std::span<Index> offsets,
                Offset offset) {
  constexpr int kSignBit = 63;
  Unsigned margins = 0;
  for (Index i = 0; i < std::ssize(offsets); ++i) {
    const Unsigned index = indices[i * step];
    const Unsigned position = index + (extent & -(index >> kSignBit));
    margins |= position | (extent - 1 - position);
    offsets[i] = static_cast<Index>(offset(offsets[i], position));
  }
  return margins >> kSignBit == 0;
}

// Item i belongs to the element of the data at i * data_step + offsets[i].
struct Pairs {
  void* data;
  Index data_step;
  std::span<const Index> offsets;
  void* items;
  Index item_step;
};

using MoveElements = void (*)(Pairs);

template <class T, auto kMove> void move_each(Pairs pairs) {
  T* const data = static_cast<T*>(pairs.data);
  T* const items = static_cast<T*>(pairs.items);
  const Index count = std::ssize(pairs.offsets);
#pragma GCC unroll 4
  for (Index i = 0; i < count; ++i) {
    kMove(data[i * pairs.data_step + pairs.offsets[i]], items[i * pairs.item_step]);
  }
}

template <class Bits> MoveElements copying(bool scatters) {
  return scatters ? move_each<Bits, [](Bits& x, Bits item) { x = item; }>
                  : move_each<Bits, [](Bits x, Bits& item) { item = x; }>;
}

template <class T> MoveElements combining(MapFunction function) {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, Unsigned, T>;
  switch (function) {
  case MapFunction::add:
    return move_each<Wrapping, [](Wrapping& x, Wrapping y) { x += y; }>;
  case MapFunction::multiply:
    return move_each<Wrapping, [](Wrapping& x, Wrapping y) { x *= y; }>;
  case MapFunction::maximum:
    return move_each<T, [](T& x, T y) { x = (x > y || x != x) ? x : y; }>;
  case MapFunction::minimum:
    return move_each<T, [](T& x, T y) { x = (x < y || x != x) ? x : y; }>;
  default:
    return nullptr;
  }
}

// Null for the rarer types' arithmetic, which is left to the typed kernel.
MoveElements element_mover(std::optional<MapFunction> scatter, DType type) {
  if (scatter && scatter != MapFunction::copy) {
    return type == DType::float32 ? combining<float>(*scatter)
           : type == DType::int64 ? combining<std::int64_t>(*scatter)
                                  : nullptr;
  }
  constexpr std::array kBySize{copying<std::uint8_t>, copying<std::uint16_t>,
                               copying<std::uint32_t>, copying<std::uint64_t>};
  return kBySize.at(std::countr_zero(static_cast<unsigned>(size_of(type))))(scatter.has_value());
}

// Without a function it gathers. A scatter runs on one thread, since indices may repeat.
class Indexed final : public CpuOperator {
public:
  Indexed(const Cpu& cpu, const Indexing& how, std::optional<MapFunction> scatter, const View& data,
          const View& items)
      : CpuOperator(cpu), how_(how), scatter_(scatter), data_(data), items_(items),
        blocks_(blocks_for(scatter ? cpu.with_one_thread() : cpu, how, data, items)),
        move_elements_(element_mover(scatter, data.type)) {
    footprint_.takes_any_type = true;
    footprint_.reads(how.indices);
    footprint_.reads(scatter ? items : data);
    footprint_.writes(scatter ? data : items);
  }

  void run(const Memory& memory) const override {
    IndexFault fault;
    blocks_.run([&](const Blocks::Block& block, const Tasks&) {
      const Loop rows{block.rows, blocks_.rows().strides};
      const Loop cols{block.cols, blocks_.cols().strides};
      if (cols.strides[kIndices] == 0) {
        move(memory, block.at, rows, cols, cols.extent >= kShortestRun, fault);
      } else {
        move(memory, block.at, cols, rows, false, fault);
      }
    });
    fault.rethrow(how_.label);
  }

private:
  static constexpr Index kShortestRun = 8; // That pays for a call of the typed kernel.
  static constexpr Index kMostOffsets = 512;

  // Turns indices into offsets `along` one loop, and moves items for each turn of the `other`: one
  // by one, or in whole runs along it.
  void move(const Memory& memory, const Offsets& corner, const Loop& along, const Loop& other,
            bool in_runs, IndexFault& fault) const {
    std::array<Index, kMostOffsets> buffer{};
    for (Index first = 0; first < along.extent; first += kMostOffsets) {
      const std::span offsets(buffer.data(), lesser(kMostOffsets, along.extent - first));
      for (Index turn = 0; turn < (in_runs ? 1 : other.extent); ++turn) {
        const auto address = [&](const View& view, Operand x) {
          const Index at = corner[x] + first * along.strides[x] + turn * other.strides[x];
          return advance(memory[view], view.type, at);
        };
        const auto* indices = static_cast<const std::int64_t*>(address(how_.indices, kIndices));
        const bool has_new_indices = turn == 0 || other.strides[kIndices] != 0;
        if (has_new_indices && !locate(indices, along.strides[kIndices], offsets, fault)) {
          return;
        }
        const Pairs pairs{address(data_, kData), along.strides[kData], offsets,
                          address(items_, kItems), along.strides[kItems]};
        if (in_runs || move_elements_ == nullptr) {
          move_runs(pairs, in_runs ? other : Loop{});
        } else {
          move_elements_(pairs);
        }
      }
    }
  }

  // False if an index is out of range.
  bool locate(const std::int64_t* indices, Index step, std::span<Index> offsets,
              IndexFault& fault) const {
    for (const Index axis : how_.indexed) {
      const Index extent = data_.shape[axis];
      const auto stride = static_cast<Unsigned>(data_.strides[axis]);
      const auto check = [&](auto offset) {
        return to_offsets(indices, step, extent, offsets, offset);
      };
      const bool fit = axis != how_.indexed.front()
                           ? check([=](Unsigned sum, Unsigned at) { return sum + at * stride; })
                       : stride == 1 ? check([](Unsigned, Unsigned at) { return at; })
                                     : check([=](Unsigned, Unsigned at) { return at * stride; });
      if (!fit) {
        Index index = *indices;
        for (Index i = 1; i < std::ssize(offsets) && -extent <= index && index < extent; ++i) {
          index = indices[i * step];
        }
        fault.record(extent);
        return false;
      }
      indices += how_.indices.strides.back();
    }
    return true;
  }

  void move_runs(const Pairs& pairs, const Loop& run) const {
    const MapFunction function = scatter_.value_or(MapFunction::copy);
    const DType type = data_.type;
    for (Index i = 0; i < std::ssize(pairs.offsets); ++i) {
      const Index offset = i * pairs.data_step + pairs.offsets[i];
      const Strided data{advance(pairs.data, type, offset), type, run.strides[kData]};
      const Strided item{advance(pairs.items, type, i * pairs.item_step), type,
                         run.strides[kItems]};
      const std::array operands{scatter_ && function == MapFunction::copy ? item : data, item};
      cpu_.kernels->typed->map(function, computing_type(type), operands.data(),
                               scatter_ ? data : item, run.extent);
    }
  }

  Indexing how_;
  std::optional<MapFunction> scatter_;
  View data_;
  View items_;
  Blocks blocks_;
  MoveElements move_elements_;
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
