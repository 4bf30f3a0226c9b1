// What the two attention kernels share: softmax(scale * Q K^T + mask) V, with no score ever stored.
// With FILLS, a score whose `test` is true is replaced by its `fill` before the softmax.
//
// A work-group takes QUERIES queries through the keys, KEYS at a time. The weights of a query are
// relative to its largest score so far; when that grows, what has been summed shrinks to match.
// Hidden keys still multiply their values by zero, so an infinity there shows as on the CPU.
//
// Rows of Q, K and V are whole aligned vectors. The host makes padded copies of those that are not.
#pragma once

#include "common/epilogue.cl"

#define KEYS 64

typedef struct {
  int keys, depth;
  int value_columns; // With their padding.
  int visible;       // The keys that the first query sees. Each later one sees one more.
  float scale;
  float headroom; // log2 of the largest weight. Weights that add up to 1 at most cannot overflow.
  Matrices q, k, v, mask, test, fill;
} Attention;

typedef struct {
  const global MASK_TYPE* mask;
  const global uchar* test;
  const global FILL_TYPE* fill;
} Masks;

#define ATTENTION_PARAMETERS                                                                       \
  TENSOR(q), TENSOR(k), TENSOR(v), TENSOR(mask), TENSOR(test), TENSOR(fill), Attention attention,  \
      OUTPUT_PARAMETERS
#define MASK_ARGUMENTS {ELEMENTS(MASK_TYPE, mask), ELEMENTS(uchar, test), ELEMENTS(FILL_TYPE, fill)}

// Which rows of weights become zeros instead of NaN.
enum Guard { GUARD_none, GUARD_masked, GUARD_nan };

// The work-items that share a query agree on its `largest`. Each has a part of its `total`.
typedef struct {
  int seen, mask_offset, test_offset, fill_offset;
  float largest, total;
} Query;

// Queries past the edge repeat the last one. The epilogue drops their sums.
INLINE Query query_at(Attention attention, Output output, int batch, int row) {
  row = min(row, output.terms.rows - 1);
  return (Query){.seen = clamp(attention.visible + row, 0, attention.keys),
                 .mask_offset = row_offset(attention.mask, batch, row),
                 .test_offset = row_offset(attention.test, batch, row),
                 .fill_offset = row_offset(attention.fill, batch, row),
                 .largest = -INFINITY};
}

INLINE float mask_at(Attention attention, Masks masks, Query query, int key) {
  const int column = min(key, attention.keys - 1) * attention.mask.column;
  return HAS_MASK ? LOAD(MASK_TYPE, 1, masks.mask + (query.mask_offset + column)) : 0;
}

INLINE float filled(Attention attention, Masks masks, Query query, int key, float score) {
  key = min(key, attention.keys - 1);
  return FILLS && masks.test[query.test_offset + key * attention.test.column]
             ? LOAD(FILL_TYPE, 1, masks.fill + (query.fill_offset + key * attention.fill.column))
             : score;
}

// While all scores are -inf, they get no weight.
INLINE float exponent_of(Query query, float score) {
  return score - (query.largest == -INFINITY ? 0 : query.largest);
}

// A guarded row's sums are multiplied by zero in the end, so only its total may be NaN.
INLINE float guarded(float x) { return GUARD == GUARD_nan ? fmax(x, 0) : x; }

// Takes in the largest score of more keys. Gives the factor for the sums so far.
INLINE float raise_largest(Query* query, float score) {
  const float before = query->largest;
  query->largest = fmax(before, score);
  const float factor = quick_exp2(exponent_of(*query, before) * M_LOG2E_F);
  query->total *= factor;
  return guarded(factor);
}

INLINE float weigh(Attention attention, Query* query, float score) {
  const float weight = quick_exp2(exponent_of(*query, score) * M_LOG2E_F + attention.headroom);
  query->total += weight;
  return guarded(weight);
}

// What turns a query's sums into results.
INLINE float final_factor(Query query, float whole_total) {
  const bool zeroed =
      GUARD == GUARD_nan ? !(whole_total > 0) : GUARD == GUARD_masked && whole_total == 0;
  return zeroed || query.seen == 0 ? 0 : 1 / whole_total;
}
