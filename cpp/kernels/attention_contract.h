// The softmax of attention, a page of keys at a time.
//
// Each page gives every query a partial result that depends on no other page. Partials merge in
// the order of their pages, and a hidden key changes no bit of one. So a query's result is the same
// whoever computes the pages, and whichever hidden keys are skipped.
#pragma once

#include "kernels/contract.h"

namespace tilework {

inline constexpr Index kPageKeys = 256;
// A row of scores has room for a multiple of this many, and for a vector more.
inline constexpr Index kScoreGroup = 64;
// A mask up to this hides a key from any query that has a score above half of it.
inline constexpr float kHidingMask = -0x1p120F;

// One row of the scores. Its terms start at key 0, and are null if absent.
struct Query {
  Range visible;
  Source mask;  // Added.
  Source where; // Bytes. Then a score is replaced where they are not 0,
  Source with;  // by this.
};

// For each of a block of queries. Its arrays are readable and writable in whole vectors.
struct Partial {
  float* peaks;  // The largest score, which the weights are relative to.
  float* totals; // Of the weights.
  float* values; // A row of their weighted sums. In a merged partial, of their weighted means.
  Index stride;
};

struct PageScores {
  const Query* queries;
  Index rows;
  Index first_key; // That of column 0.
  Range cols;      // The others count as hidden.
  float* scores;
  Index stride;
};

struct AttentionKernels {
  // Those of `keys`, less any run at either end that the masks hide from all the queries.
  Range (*unmasked)(const Query* queries, Index rows, Range keys);
  // Makes the weights for at least `cols`, in runs of four, with their peaks and totals. It spoils
  // the scores, which `weights` may be.
  void (*weigh)(const PageScores& page, const Destination& weights, const Partial& to);
  void (*merge)(const Partial& page, const Partial& merged, Index rows, Index cols);
};

} // namespace tilework
