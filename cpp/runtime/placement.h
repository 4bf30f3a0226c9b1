// Lays out a program's tensors in arenas for one set of sizes, by how long each one lives.
#pragma once

#include <deque>
#include <list>
#include <memory>
#include <optional>
#include <unordered_map>

#include "runtime/view.h"

namespace tilework {

// All that does not depend on the sizes. Its parts name each other, and the sizes, by number.
struct PlacementTable {
  using Numbers = std::vector<int>;

  struct Geometry {
    Numbers shape;
    Numbers order;   // Of the axes in memory, from the outermost in.
    Numbers strides; // None if it is dense.
  };
  struct Tensor {
    int geometry;
    Index element_bytes;
    int arena; // Negative if it has memory of its own, or is a view.
  };
  struct Step {
    int arena;
    Numbers results;
    Numbers born;         // The owners that get their memory now.
    Numbers overwritable; // Operands whose place the first result may take, and their owners.
    Numbers owners;
    Numbers dying;
  };
  struct Arena {
    Index alignment;
    Index largest_buffer; // Only a buffer's first block may pass it.
  };

  // Throws unless every number is in range.
  PlacementTable(int sizes, std::vector<Geometry> geometries, std::vector<Tensor> tensors,
                 std::vector<Step> steps, std::vector<Arena> arenas);

  int sizes;
  std::vector<Geometry> geometries;
  std::vector<Tensor> tensors;
  std::vector<Step> steps;
  std::vector<Arena> arenas;
};

// Of one buffer. It prefers the memory freed last, which is the likeliest to be in cache.
class FreeList {
public:
  // Nothing if the buffer would pass the limit.
  std::optional<Range> take(Index bytes, Index limit);
  void give_back(Range block);
  Index size() const { return size_; }

private:
  using Blocks = std::list<Range>; // From the one freed last.
  using ByEdge = std::unordered_map<Index, Blocks::iterator>;

  Range remove(Blocks::iterator block);

  Blocks free_;
  ByEdge starting_;
  ByEdge ending_;
  Index size_ = 0;
};

class Placement {
public:
  struct Block {
    int arena = 0;
    int buffer = 0;
    Range bytes{};
  };
  struct Extents {
    Dims shape;
    Dims strides;
    Index elements = 1;

    bool operator==(const Extents&) const = default;
  };

  Placement(std::shared_ptr<const PlacementTable> table, Dims sizes);

  // Ends the current step, and places the next one's results. Throws std::overflow_error if one is
  // too large.
  const PlacementTable::Step& next_step();
  // It lives until the end of the step.
  Block scratch(Index bytes);

  const Extents& extents(int geometry);
  const Block& block(int tensor) const { return blocks_.at(tensor); }
  Dims buffer_sizes(int arena) const;

private:
  const Extents& extents_of(int tensor) { return extents(table_->tensors[tensor].geometry); }
  Block take(int arena, Index bytes);
  void give_back(const Block& block);

  std::shared_ptr<const PlacementTable> table_;
  Dims sizes_;
  std::vector<std::optional<Extents>> extents_;
  std::vector<std::deque<FreeList>> arenas_;
  std::vector<Block> blocks_;
  std::vector<Block> ending_; // With the current step, in the order that they are freed.
  std::size_t steps_ = 0;
};

} // namespace tilework
