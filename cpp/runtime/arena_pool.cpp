#include "runtime/arena_pool.h"

#include <algorithm>

namespace tilework {

std::unique_ptr<Buffer> ArenaPool::take(Index bytes) {
  // An arena far too large does not count as fitting: using it would keep it alive.
  const auto fits = [&](const Idle& idle) {
    return bytes <= idle.arena->size() && !is_oversized(idle.arena->size(), bytes);
  };
  std::unique_ptr<Buffer> arena;
  if (const auto found = std::ranges::find_if(idle_, fits); found != idle_.end()) {
    arena = std::move(found->arena);
    idle_.erase(found);
  } else {
    std::erase_if(idle_, [&](const Idle& idle) { return idle.arena->size() < bytes; });
  }

  Index held = 0;
  for (Idle& idle : idle_) {
    held += idle.arena->size();
    idle.passed_over = held > kKeptBytes ? idle.passed_over + 1 : 0;
  }
  std::erase_if(idle_, [](const Idle& idle) { return idle.passed_over > kPatience; });
  // Room to grow costs no memory until it is touched, and spares a longer input the page faults.
  const Index roomy = greater(bytes, lesser(2 * bytes, kKeptBytes));
  return arena ? std::move(arena) : std::make_unique<Buffer>(roomy);
}

void ArenaPool::give_back(std::unique_ptr<Buffer> arena) {
  idle_.insert(idle_.begin(), Idle{std::move(arena)});
}

} // namespace tilework
