#pragma once

#include <optional>
#include <string>

#include "operators/operators.h"

namespace tilework {

// What becomes of a row of weights that softmax leaves NaN: it stays, it is zeroed if every score
// was -infinity, or it is zeroed.
enum class AttentionGuard : std::uint8_t { none, masked, nan };

struct AttentionRules {
  float scale;
  std::optional<Index> causal_offset; // Query i sees the keys up to i plus this, after the past,
  std::optional<Index> window;        // and no more than this many.
  AttentionGuard guard;
  // A query whose mask hides all that it sees gets the mean of all values, as it would if the
  // causal rule were part of a mask of the lowest float.
  bool even_if_hidden;
};

// Replaces scores, after the mask is added.
struct AttentionFill {
  View where;
  View with;
};

// The mask and the fill have a row for each query, of one column or of at least one for each key.
struct AttentionTensors {
  View q; // (heads..., group, queries, key features). A group shares its keys and values.
  View k; // (heads..., keys, key features), where an axis of one head broadcasts.
  View v; // (heads..., keys, value features), with the same heads.
  std::optional<View> mask;
  std::optional<AttentionFill> fill;
  View to; // (heads..., group, queries, value features)
};

// Keys and values that outlast a run. Those of the run are appended to them.
struct KvCache {
  View bytes; // As `KvPages::of_cache` takes.
  View past;  // How many positions each head of k holds already, as int64.
  std::string label;
};

OperatorPtr make_attention(const Cpu& cpu, const GemmKernel& kernel, const AttentionRules& rules,
                           const AttentionTensors& tensors, const std::optional<KvCache>& cache);

} // namespace tilework
