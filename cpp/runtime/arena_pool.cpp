#include "runtime/arena_pool.h"

#include <algorithm>

namespace tilework {

ArenaPool::Arena ArenaPool::take(Index bytes, const void* owner) {
  // An arena far too large does not count as fitting: using it would keep it alive.
  const auto fits = [&](const Idle& idle) {
    return bytes <= idle.size() && !is_oversized(idle.size(), bytes);
  };
  Arena arena;
  if (const auto found = std::ranges::find_if(idle_, fits); found != idle_.end()) {
    arena = std::move(found->arena);
    idle_.erase(found);
  } else {
    std::erase_if(idle_, [&](const Idle& idle) { return idle.size() < bytes; });
  }

  Index held = 0;
  for (Idle& idle : idle_) {
    held += idle.size();
    idle.passed_over = held > kKeptBytes ? idle.passed_over + 1 : 0;
  }
  std::erase_if(idle_, [](const Idle& idle) { return idle.passed_over > kPatience; });
  // Room to grow costs no memory until it is touched, and spares a longer input the page faults.
  const Index roomy = greater(bytes, lesser(2 * bytes, kKeptBytes));
  return arena.buffer ? std::move(arena) : Arena{std::make_unique<Buffer>(roomy), owner};
}

void ArenaPool::give_back(Arena arena) { idle_.insert(idle_.begin(), Idle{std::move(arena)}); }

void ArenaPool::release(const void* owner) {
  std::erase_if(idle_, [&](const Idle& idle) { return idle.arena.owner == owner; });
}

Index ArenaPool::idle_bytes() const {
  Index bytes = 0;
  for (const Idle& idle : idle_) {
    bytes += idle.size();
  }
  return bytes;
}

} // namespace tilework
