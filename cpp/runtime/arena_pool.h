#pragma once

#include <memory>
#include <vector>

#include "runtime/buffer.h"

namespace tilework {

// Arenas that wait between runs, so that a run allocates nothing and finds its memory in cache.
// Each concurrent run takes its own. Callers serialise access.
class ArenaPool {
public:
  // Idle arenas beyond this many bytes are freed once kPatience runs in a row did without them.
  static constexpr Index kKeptBytes = Index{64} << 20;
  static constexpr int kPatience = 2;

  static bool is_oversized(Index bytes, Index needed) {
    return bytes > greater(4 * needed, kKeptBytes);
  }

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
