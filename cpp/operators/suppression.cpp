// Non-maximum suppression. Each class of each image is a task.
#include <algorithm>
#include <span>

#include "core/check.h"
#include "operators/operators.h"

namespace tilework {
namespace {

struct Box {
  float top;
  float left;
  float bottom;
  float right;

  // From two opposite corners, or from the centre and the size.
  static Box from(const float* x, bool centred) {
    if (centred) {
      return {x[1] - x[3] / 2, x[0] - x[2] / 2, x[1] + x[3] / 2, x[0] + x[2] / 2};
    }
    return {std::min(x[0], x[2]), std::min(x[1], x[3]), std::max(x[0], x[2]), std::max(x[1], x[3])};
  }

  float area() const { return (bottom - top) * (right - left); }

  // Whether the intersection, over the union, passes the threshold.
  bool overlaps(const Box& other, float threshold) const {
    const float height = std::min(bottom, other.bottom) - std::max(top, other.top);
    const float width = std::min(right, other.right) - std::max(left, other.left);
    const float shared = height * width;
    return height > 0 && width > 0 && shared / (area() + other.area() - shared) > threshold;
  }
};

struct Candidate {
  float score;
  Index box;

  // Of equal scores, the first box is the better.
  bool operator<(const Candidate& other) const {
    return score != other.score ? score < other.score : box > other.box;
  }
};

class Suppression final : public CpuOperator {
public:
  Suppression(const Cpu& cpu, bool centred, const View& boxes, const View& scores,
              const View& thresholds, const View& to)
      : CpuOperator(cpu), centred_(centred), boxes_(boxes), scores_(scores),
        thresholds_(thresholds), to_(to) {
    footprint_.takes_any_type = true;
    for (const View* view : {&boxes, &scores, &thresholds}) {
      require(view->type == DType::float32 && view->is_standard(), "operands are dense float32");
      footprint_.reads(*view);
    }
    footprint_.writes(to);
    footprint_.scratch.add(checked_product(scores.extent(2), sizeof(Candidate)));
    kept_at_ = footprint_.scratch.add(checked_product(to.extent(2), sizeof(Box)));
  }

  void run(const Memory& memory) const override {
    run_in_parallel(threads_for(cpu_, static_cast<double>(scores_.elements)),
                    to_.extent(0) * to_.extent(1), [&](Tasks& tasks) {
                      while (const auto task = tasks.claim()) {
                        select(memory, *task, tasks);
                      }
                    });
  }

private:
  void select(const Memory& memory, Index task, const Tasks& tasks) const {
    std::byte* scratch = memory.scratch(tasks);
    const auto floats = [&](const View& view) {
      return reinterpret_cast<const float*>(memory[view]);
    };
    const Index count = scores_.extent(2);
    const float* scores = floats(scores_) + task * count;
    const float* boxes = floats(boxes_) + task / to_.extent(1) * count * 4;
    const float most_overlap = floats(thresholds_)[0];
    const float least_score = floats(thresholds_)[1];

    auto* const first = reinterpret_cast<Candidate*>(scratch);
    Candidate* last = first;
    for (Index box = 0; box < count; ++box) {
      if (const float score = scores[box]; score > least_score) {
        *last++ = {score, box};
      }
    }
    // A heap, since the list is often full long before the candidates run out.
    std::make_heap(first, last);
    const std::span chosen(reinterpret_cast<std::int64_t*>(memory[to_]) + task * to_.extent(2),
                           to_.extent(2));
    std::ranges::fill(chosen, -1);
    auto* const kept = reinterpret_cast<Box*>(scratch + kept_at_);
    for (std::size_t found = 0; found < chosen.size() && last != first;) {
      // Its time grows with the square of the boxes.
      if (constexpr Index kBatch = 256; (last - first) % kBatch == 0 && tasks.cancelled()) {
        return;
      }
      std::pop_heap(first, last--);
      const Box box = Box::from(boxes + 4 * last->box, centred_);
      if (std::none_of(kept, kept + found,
                       [&](const Box& x) { return box.overlaps(x, most_overlap); })) {
        kept[found] = box;
        chosen[found++] = last->box;
      }
    }
  }

  bool centred_;
  View boxes_;
  View scores_;
  View thresholds_;
  View to_;
  Index kept_at_;
};

} // namespace

OperatorPtr make_suppression(const Cpu& cpu, bool centred, const View& boxes, const View& scores,
                             const View& thresholds, const View& to) {
  require(scores.rank() == 3 && boxes.shape == Dims{scores.extent(0), scores.extent(2), 4} &&
              thresholds.shape == Dims{2},
          "each box has four numbers, and a score for each class");
  require(to.type == DType::int64 && to.rank() == 3 && to.is_standard() &&
              to.extent(0) == scores.extent(0) && to.extent(1) == scores.extent(1),
          "each class of each image has a dense list of int64");
  return std::make_shared<Suppression>(cpu, centred, boxes, scores, thresholds, to);
}

} // namespace tilework
