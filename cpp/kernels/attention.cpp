// The softmax of attention. See attention_contract.h.
#include "kernels/attention_contract.h"
#include "kernels/rows.h"
#include "kernels/vector_kernels.h"
#include "simd/any_lane.h"
#include "simd/coarse_math.h"

namespace tilework::TW_ISA {
namespace {

constexpr int kGroupVectors = 4;
constexpr Index kGroup = Index{kGroupVectors} * kLanes;
using Group = Lockstep<kGroupVectors>;
static_assert(kScoreGroup % kGroup == 0);

TW_INLINE Group load_group(const float* from) {
  Group group;
  TW_UNROLL
  for (int i = 0; i < kGroupVectors; ++i) {
    group.vectors[i] = load(from + Index{i} * kLanes);
  }
  return group;
}

template <class Combine> TW_INLINE Vec across_group(const Group& group, Combine combine) {
  const Vec* x = group.vectors;
  return combine(combine(x[0], x[1]), combine(x[2], x[3]));
}

// factor * exp(score - peak). Under a peak of -infinity that is 0, and not NaN.
template <class Fraction = Exp2Fraction, class V>
TW_INLINE V relative_exp(V score, Vec peak, float factor = 1) {
  const Vec origin = peak == splat(-kInfinity) ? Vec{} : peak;
  return exp2_negative<Fraction>(
      each([origin](Vec x) { return (x - origin) * 1.44269504F; }, score), factor);
}

Range unmasked(const Query* queries, Index rows, Range keys) {
  with_type(queries->mask.type, [&]<class T>(T) {
    const auto hides = [&](Index first, Index count) {
      Vec highest = splat(-kInfinity);
      for (Index r = 0; r < rows; ++r) {
        highest =
            maximum(highest, load(static_cast<const T*>(queries[r].mask.data) + first, count));
      }
      return !any_lane(!(keep_first(highest, count, splat(kHidingMask)) <= splat(kHidingMask)));
    };
    const auto step = [&] { return lesser(kLanes, keys.size()); };
    while (step() > 0 && hides(keys.end - step(), step())) {
      keys.end -= step();
    }
    while (step() > 0 && hides(keys.begin, step())) {
      keys.begin += step();
    }
  });
  return keys;
}

// It may run over into the scores that follow.
void apply_terms(const Query& query, Index key, Index count, float* scores) {
  if (query.mask.data != nullptr) {
    read_vectors(offset(query.mask, 0, key), 1, count, [scores](Index, Index v, Vec mask) {
      store(scores + v * kLanes, load(scores + v * kLanes) + mask);
    });
  }
  if (query.where.data != nullptr) {
    Vec with[kPageKeys / kLanes];
    read_vectors(offset(query.with, 0, key), 1, count, [&](Index, Index v, Vec x) { with[v] = x; });
    read_vectors(offset(query.where, 0, key), 1, count, [&](Index, Index v, Vec where) {
      store(scores + v * kLanes, where != Vec{} ? with[v] : load(scores + v * kLanes));
    });
  }
}

// A vector of rows at a time, so that they are combined across lanes together.
void weigh_rows(const PageScores& page, Range rows, const Destination& weights, const Partial& to) {
  const Range cols{page.cols.begin / kGroup * kGroup, round_up(page.cols.end, kGroup)};
  const Vec hidden = splat(-kInfinity);
  for (Index r = rows.begin; r < rows.end; ++r) {
    const Query& query = page.queries[r];
    float* scores = page.scores + r * page.stride;
    const Index begin =
        lesser(greater(query.visible.begin - page.first_key, page.cols.begin), page.cols.end);
    const Index end = greater(lesser(query.visible.end - page.first_key, page.cols.end), begin);
    if (begin < end) {
      apply_terms(query, page.first_key + begin, end - begin, scores + begin);
    }
    for (Index col = cols.begin; col < begin; col += kLanes) {
      store(scores + col, hidden, begin - col);
    }
    for (Index col = end; col < cols.end; col += kLanes) {
      store(scores + col, hidden);
    }
  }

  // It may lose a NaN, which the exponentials meet again.
  const auto larger = [](Vec a, Vec b) TW_INLINE_LAMBDA { return at_least(a, b); };
  Vec of_rows[kLanes] = {};
  for (Index r = rows.begin; r < rows.end; ++r) {
    const float* scores = page.scores + r * page.stride;
    Vec peak = hidden;
    for (Index col = cols.begin; col < cols.end; col += kGroup) {
      peak = larger(peak, across_group(load_group(scores + col), larger));
    }
    of_rows[r - rows.begin] = peak;
  }
  store(to.peaks + rows.begin, across_each(of_rows, larger));

  const auto add = [](Vec a, Vec b) TW_INLINE_LAMBDA { return a + b; };
  with_type(weights.type, [&]<class T>(T) {
    using Fraction =
        std::conditional_t<std::same_as<T, BFloat16>, coarse::Exp2Fraction, Exp2Fraction>;
    for (Index r = rows.begin; r < rows.end; ++r) {
      const float* scores = page.scores + r * page.stride;
      T* row = static_cast<T*>(weights.data) + r * weights.row_stride;
      const Vec peak = splat(to.peaks[r]);
      Vec total{};
      for (Index col = cols.begin; col < cols.end; col += kGroup) {
        // A page's weights add up to at most 1, so that no sum of finite values overflows.
        const Group group =
            relative_exp<Fraction>(load_group(scores + col), peak, 1.0F / kPageKeys);
        TW_UNROLL
        for (int i = 0; i < kGroupVectors; i += 2) {
          store_pair(row + col + Index{i} * kLanes, group.vectors[i], group.vectors[i + 1]);
        }
        total += across_group(group, add);
      }
      of_rows[r - rows.begin] = total;
    }
  });
  store(to.totals + rows.begin, across_each(of_rows, add));
}

void weigh(const PageScores& page, const Destination& weights, const Partial& to) {
  for (Index row = 0; row < page.rows; row += kLanes) {
    weigh_rows(page, {row, lesser(row + kLanes, page.rows)}, weights, to);
  }
}

void merge(const Partial& page, const Partial& merged, Index rows, Index cols) {
  for (Index row = 0; row < rows; row += kLanes) {
    const Vec old_peak = load(merged.peaks + row);
    const Vec new_peak = load(page.peaks + row);
    const Vec peak = at_least(old_peak, new_peak);
    const Vec old_weight = load(merged.totals + row) * relative_exp(old_peak, peak);
    const Vec new_weight = relative_exp(new_peak, peak);
    const Vec total = fma(load(page.totals + row), new_weight, old_weight);
    store(merged.peaks + row, peak);
    store(merged.totals + row, total);

    const Vec divisor = total == Vec{} ? splat(1.0F) : total;
    float shares[2][kLanes];
    store(shares[0], old_weight / divisor);
    store(shares[1], new_weight / divisor);
    for (Index r = 0; r < lesser(kLanes, rows - row); ++r) {
      const float* sums = page.values + (row + r) * page.stride;
      float* means = merged.values + (row + r) * merged.stride;
      const Vec old_share = splat(shares[0][r]);
      const Vec new_share = splat(shares[1][r]);
      for (Index col = 0; col < cols; col += kLanes) {
        store(means + col, fma(load(sums + col), new_share, load(means + col) * old_share));
      }
    }
  }
}

} // namespace

constinit const AttentionKernels kAttention = {unmasked, weigh, merge};

} // namespace tilework::TW_ISA
