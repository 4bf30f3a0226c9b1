#pragma once

#include <array>
#include <initializer_list>

#include "runtime/operator.h"

namespace tilework {

// Element offsets into each operand of a loop nest.
using Offsets = std::array<Index, 4>;

struct Loop {
  Index extent = 1;
  Offsets strides{};
};

// The fewest loops that walk several strided operands together, in the memory order of the first.
// An operator takes the inner loops out for its kernel and numbers what remains.
class LoopNest {
public:
  // Covers the first `rank` axes of `shape`. A null operand has strides of zero.
  LoopNest(const Dims& shape, int rank, std::initializer_list<const Dims*> operands);

  // Removes the innermost loop that passes the test; a loop of one turn if there is none.
  Loop take(FunctionRef<bool(const Loop&)> test);
  Loop take_innermost();
  // The innermost loop over enough rows of that width, or else just the innermost.
  Loop take_rows(Index cols);

  Index turns() const;
  Offsets offsets(Index turn) const;

private:
  std::vector<Loop> loops_; // Innermost first.
};

// Cuts a memory-bound nest into tasks of similar size: blocks of a rows x cols matrix, for each
// turn of the outer loops.
class Blocks {
public:
  struct Block {
    Offsets at;
    Index rows;
    Index cols;
  };

  // Blocks are `least_rows` high and `least_cols` wide where the matrix is.
  Blocks(const Cpu& cpu, LoopNest outer, Loop rows, Loop cols, Index least_rows, Index least_cols);

  const Loop& rows() const { return rows_; }
  const Loop& cols() const { return cols_; }

  void run(FunctionRef<void(const Block&, const Tasks&)> visit) const;

private:
  LoopNest outer_;
  Loop rows_;
  Loop cols_;
  Index block_rows_;
  Index block_cols_;
  Index blocks_;
  Index tasks_;
  int threads_;
};

// Along their rows the first operand is dense, and each other one is dense or repeats a value.
Blocks elementwise_blocks(const Cpu& cpu, LoopNest nest);

// Blocks of whole rows of x, whose other axes are those of `to`. The operands are in this order:
// to, x, and a third if it has strides.
Blocks whole_rows(const Cpu& cpu, const View& x, const View& to, const Dims* third = nullptr,
                  Index least_rows = 1);

} // namespace tilework
