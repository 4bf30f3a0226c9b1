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

  struct Arena {
    std::unique_ptr<Buffer> buffer;
    const void* owner = nullptr; // Whom it was made for. Anyone may take it.
  };

  Arena take(Index bytes, const void* owner);
  void give_back(Arena arena);
  // Frees the idle arenas that were made for the owner.
  void release(const void* owner);
  Index idle_bytes() const;

private:
  struct Idle {
    Arena arena;
    int passed_over = 0;

    Index size() const { return arena.buffer->size(); }
  };
  std::vector<Idle> idle_;
};

} // namespace tilework
