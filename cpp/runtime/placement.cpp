#include "runtime/placement.h"

#include <algorithm>

#include "core/check.h"

namespace tilework {
namespace {

constexpr Index kMostElements = Index{1} << 40;
constexpr int kMostTried = 64; // Free blocks, which keeps planning linear in the steps.

void require_below(const PlacementTable::Numbers& numbers, Index count) {
  require(std::ranges::all_of(numbers, [&](int x) { return x >= 0 && x < count; }),
          "the table's numbers are in range");
}

} // namespace

PlacementTable::PlacementTable(int sizes, std::vector<Geometry> geometries,
                               std::vector<Tensor> tensors, std::vector<Step> steps,
                               std::vector<Arena> arenas)
    : sizes(sizes), geometries(std::move(geometries)), tensors(std::move(tensors)),
      steps(std::move(steps)), arenas(std::move(arenas)) {
  for (const auto& [shape, order, strides] : this->geometries) {
    require(order.size() == shape.size() && (strides.empty() || strides.size() == shape.size()),
            "a geometry's parts have one rank");
    require_below(shape, sizes);
    require_below(strides, sizes);
    require_below(order, std::ssize(shape));
  }
  for (const Tensor& tensor : this->tensors) {
    require_below({tensor.geometry}, std::ssize(this->geometries));
    require_below({std::max(tensor.arena, 0)}, std::ssize(this->arenas));
  }
  for (const Step& step : this->steps) {
    require(!step.results.empty() && step.owners.size() == step.overwritable.size(),
            "a step has results, and an owner for each operand that it may overwrite");
    require_below({step.arena}, std::ssize(this->arenas));
    for (const Numbers* numbers :
         {&step.results, &step.born, &step.overwritable, &step.owners, &step.dying}) {
      require_below(*numbers, std::ssize(this->tensors));
    }
  }
}

std::optional<Range> FreeList::take(Index bytes, Index limit) {
  auto found = free_.begin();
  for (int tried = 1; found != free_.end() && found->size() < bytes; ++tried) {
    found = tried == kMostTried ? free_.end() : std::next(found);
  }
  if (const auto last = ending_.find(size_); found == free_.end() && last != ending_.end()) {
    found = last->second;
  }
  const Index begin = found == free_.end() ? size_ : found->begin;
  if (size_ != 0 && begin + bytes > greater(limit, size_)) {
    return std::nullopt;
  }
  if (found != free_.end()) {
    give_back({begin + bytes, remove(found).end});
  }
  size_ = greater(size_, checked_product(begin + bytes, 1));
  return Range{begin, begin + bytes};
}

void FreeList::give_back(Range block) {
  if (block.end <= block.begin) {
    return;
  }
  if (const auto before = ending_.find(block.begin); before != ending_.end()) {
    block.begin = remove(before->second).begin;
  }
  if (const auto after = starting_.find(block.end); after != starting_.end()) {
    block.end = remove(after->second).end;
  }
  free_.push_front(block);
  starting_[block.begin] = ending_[block.end] = free_.begin();
}

Range FreeList::remove(Blocks::iterator block) {
  const Range removed = *block;
  starting_.erase(removed.begin);
  ending_.erase(removed.end);
  free_.erase(block);
  return removed;
}

Placement::Placement(std::shared_ptr<const PlacementTable> table, Dims sizes)
    : table_(std::move(table)), sizes_(std::move(sizes)), extents_(table_->geometries.size()),
      arenas_(table_->arenas.size()), blocks_(table_->tensors.size()) {
  require(std::ssize(sizes_) == table_->sizes, "each size has a value");
}

const PlacementTable::Step& Placement::next_step() {
  const PlacementTable::Step& step = table_->steps.at(steps_++);
  std::ranges::for_each(ending_, [&](const Block& block) { give_back(block); });
  ending_.clear();

  const int first = step.results.front();
  const auto alike = std::ranges::find_if(
      step.overwritable, [&](int operand) { return extents_of(operand) == extents_of(first); });
  const int reused =
      alike == step.overwritable.end() ? -1 : step.owners[alike - step.overwritable.begin()];
  for (const int result : step.born) {
    const PlacementTable::Tensor& tensor = table_->tensors[result];
    const Index elements = extents_of(result).elements;
    if (result == first && reused >= 0) {
      blocks_[result] = blocks_[reused];
    } else if (tensor.arena >= 0) {
      blocks_[result] = take(tensor.arena, checked_product(elements, tensor.element_bytes));
    }
  }
  for (const int tensor : step.dying) {
    if (tensor != reused) {
      ending_.push_back(blocks_[tensor]);
    }
  }
  return step;
}

Placement::Block Placement::scratch(Index bytes) {
  require(bytes >= 0, "a scratch's size is not negative");
  const Block block = take(table_->steps.at(steps_ - 1).arena, checked_product(bytes, 1));
  return *ending_.insert(ending_.begin(), block);
}

const Placement::Extents& Placement::extents(int geometry) {
  std::optional<Extents>& known = extents_.at(geometry);
  if (!known) {
    const auto& [shape, order, strides] = table_->geometries[geometry];
    Extents made{Dims(shape.size()), Dims(shape.size())};
    Index stride = 1;
    for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
      const Index extent = made.shape[*axis] = sizes_[shape[*axis]];
      require(extent >= 0, "extents are not negative");
      made.strides[*axis] = extent == 1 ? 0 : strides.empty() ? stride : sizes_[strides[*axis]];
      if (__builtin_mul_overflow(stride, greater(extent, 1), &stride) || stride > kMostElements) {
        throw std::overflow_error("a tensor is too large");
      }
      made.elements *= extent;
    }
    known = std::move(made);
  }
  return *known;
}

Dims Placement::buffer_sizes(int arena) const {
  Dims sizes;
  std::ranges::transform(arenas_.at(arena), std::back_inserter(sizes), &FreeList::size);
  return sizes;
}

Placement::Block Placement::take(int arena, Index bytes) {
  const auto [alignment, limit] = table_->arenas[arena];
  std::deque<FreeList>& buffers = arenas_[arena];
  for (int buffer = 0;; ++buffer) {
    if (buffer == std::ssize(buffers)) {
      buffers.emplace_back();
    }
    if (const auto taken = buffers[buffer].take(round_up(bytes, alignment), limit)) {
      return {arena, buffer, *taken};
    }
  }
}

void Placement::give_back(const Block& block) {
  arenas_[block.arena].at(block.buffer).give_back(block.bytes);
}

} // namespace tilework
