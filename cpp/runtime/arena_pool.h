#pragma once

#include <memory>
#include <vector>

#include "runtime/buffer.h"

namespace tilework {

// Arenas that wait between runs, so that a run allocates nothing and finds its memory in cache.
// Each concurrent run takes its own. Callers serialise access.
class ArenaPool {
public:
  std::unique_ptr<Buffer> take(Index bytes);
  void give_back(std::unique_ptr<Buffer> arena);
  void clear() { idle_.clear(); }

private:
  struct Idle {
    std::unique_ptr<Buffer> arena;
    int passed_over = 0;
  };
  std::vector<Idle> idle_;
};

} // namespace tilework
