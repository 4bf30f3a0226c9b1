// Attention on the tensor cores of sm_80 and later. Q, K and V are all of B_TYPE.
//
// Each of the four warps has 16 queries, and four lanes share each of them. Scores leave the first
// product in the very registers in which the second wants its weights. The next keys and values
// arrive by cp.async meanwhile. DEPTH and COLUMNS are those of the keys and values, rounded up
// to 16.
#include "common/attention.cl"
#include "common/mma.cl"

#define QUERIES KEYS
// An odd number of chunks to a row frees ldmatrix of bank conflicts.
#define PITCH(elements) (2 * (elements) + 16)
#define K_BYTES (KEYS * PITCH(DEPTH))
#define STAGE_BYTES (K_BYTES + KEYS * PITCH(COLUMNS))

// Starts to copy KEYS rows from `first` on, with zeros past `rows` and past `length`.
INLINE void fetch(uint to, const global B_TYPE* matrix, int stride, int first, int rows, int length,
                  const int padded) {
  UNROLL for (int i = 0; i < KEYS * padded / 8; i += GROUP) {
    const uint nth = i + get_local_id(0), row = nth / (padded / 8), start = nth % (padded / 8) * 8;
    const bool exists = (first + row < rows) & (start < length);
    const int offset = exists ? (first + row) * stride + start : 0;
    copy_chunk(to + row * PITCH(padded) + 2 * start, matrix + offset, exists);
  }
}

INLINE void fetch_stage(uint stage, Attention attention, const global B_TYPE* k,
                        const global B_TYPE* v, int first) {
  fetch(stage, k, attention.k.row, first, attention.keys, attention.depth, DEPTH);
  fetch(stage + K_BYTES, v, attention.v.row, first, attention.keys, attention.value_columns,
        COLUMNS);
  close_copies();
}

INLINE float2 masks_at(Attention attention, Masks masks, Query query, int key) {
  if (DENSE_MASK) {
    return LOAD_ALIGNED(MASK_TYPE, 2,
                        masks.mask + (query.mask_offset + min(key, attention.keys - 2)));
  }
  return (float2)(mask_at(attention, masks, query, key), mask_at(attention, masks, query, key + 1));
}

// Adds a stage's share to the sums. `whole` says that each of the warp's queries sees all its keys.
INLINE void attend(float sums[COLUMNS / 2], Query queries[2], const uint4 q[DEPTH / 16], uint stage,
                   Attention attention, Masks masks, int first, const bool whole) {
  const uint lane = get_local_id(0) % 32;
  const uint k_row = stage + (lane / 16 * 8 + lane % 8) * PITCH(DEPTH) + lane / 8 % 2 * 16;
  const uint v_row = stage + K_BYTES + lane % 16 * PITCH(COLUMNS) + lane / 16 * 16;

  float scores[KEYS / 2] = {0};
  UNROLL for (int j = 0; j < KEYS / 16; ++j) {
    if (whole || first + 16 * j < attention.keys) {
      UNROLL for (int d = 0; d < DEPTH / 16; ++d) {
        const uint4 k = load_matrices(k_row + 16 * j * PITCH(DEPTH) + 32 * d);
        multiply_16x8x16(scores + 8 * j, q[d], k.lo);
        multiply_16x8x16(scores + 8 * j + 4, q[d], k.hi);
      }
    }
  }

  UNROLL for (int r = 0; r < 2; ++r) {
    float largest = -INFINITY;
    UNROLL for (int j = 0; j < KEYS / 8; ++j) {
      const int key = first + 8 * j + lane % 4 * 2;
      float2 terms = HAS_MASK ? masks_at(attention, masks, queries[r], key) : 0;
      UNROLL for (int i = 0; i < 2; ++i) {
        float* score = scores + 4 * j + 2 * r + i;
        *score = *score * attention.scale + LANE(terms, i);
        *score = filled(attention, masks, queries[r], key + i, *score);
        *score = whole || key + i < queries[r].seen ? *score : -INFINITY;
        largest = fmax(largest, *score);
      }
    }
    largest = fmax(largest, from_lane_across(largest, 1));
    const float factor = raise_largest(queries + r, fmax(largest, from_lane_across(largest, 2)));
    UNROLL for (int c = 0; c < COLUMNS / 4; ++c) { sums[c / 2 * 4 + 2 * r + c % 2] *= factor; }
  }

  UNROLL for (int j = 0; j < KEYS / 16; ++j) {
    if (whole || first + 16 * j < attention.keys) {
      float8 weights;
      UNROLL for (int i = 0; i < 8; ++i) {
        LANE(weights, i) = weigh(attention, queries + i / 2 % 2, scores[8 * j + i]);
      }
      const uint4 pairs = as_uint4(NARROW(B_TYPE, 8, weights));
      UNROLL for (int c = 0; c < COLUMNS / 16; ++c) {
        const uint4 v = load_transposed_matrices(v_row + 16 * j * PITCH(COLUMNS) + 32 * c);
        multiply_16x8x16(sums + 8 * c, pairs, v.lo);
        multiply_16x8x16(sums + 8 * c + 4, pairs, v.hi);
      }
    }
  }
}

kernel WORK_GROUP(GROUP, 1) void attention_mma(ATTENTION_PARAMETERS, Divisor blocks) {
  local uchar memory[2 * STAGE_BYTES] __attribute__((aligned(128)));
  const Output output = OUTPUT_ARGUMENTS;
  const Division at = divide(get_group_id(0), blocks);
  const int batch = at.quotient, top = at.remainder * QUERIES;
  const uint lane = get_local_id(0) % 32, strip = get_local_id(0) / 32 * 16;
  const global B_TYPE* k = ELEMENTS(B_TYPE, k) + batch_offset(attention.k, batch);
  const global B_TYPE* v = ELEMENTS(B_TYPE, v) + batch_offset(attention.v, batch);

  // The queries pass through the second stage.
  const uint stages = address_of(memory);
  fetch(stages + STAGE_BYTES, ELEMENTS(B_TYPE, q) + batch_offset(attention.q, batch),
        attention.q.row, top, epilogue.rows, attention.depth, DEPTH);
  close_copies();
  fetch_stage(stages, attention, k, v, 0);
  Query queries[2] = {query_at(attention, output, batch, top + strip + lane / 4),
                      query_at(attention, output, batch, top + strip + lane / 4 + 8)};
  const int seen_by_all = query_at(attention, output, batch, top + strip).seen;
  AWAIT_COPIES_BUT(1);
  barrier(CLK_LOCAL_MEM_FENCE);
  uint4 q[DEPTH / 16];
  UNROLL for (int d = 0; d < DEPTH / 16; ++d) {
    const uint row = stages + STAGE_BYTES + (strip + lane % 16) * PITCH(DEPTH);
    q[d] = load_matrices(row + lane / 16 * 16 + 32 * d);
  }

  float sums[COLUMNS / 2] = {0};
  const Masks masks = MASK_ARGUMENTS;
  for (int first = 0, slot = 0; first < attention.keys; first += KEYS, slot ^= 1) {
    AWAIT_COPIES_BUT(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (first + KEYS < attention.keys) {
      fetch_stage(stages + (slot ^ 1) * STAGE_BYTES, attention, k, v, first + KEYS);
    }
    if (top + strip >= epilogue.rows) {
      continue;
    }
    if (first + KEYS <= seen_by_all) {
      attend(sums, queries, q, stages + slot * STAGE_BYTES, attention, masks, first, true);
    } else {
      attend(sums, queries, q, stages + slot * STAGE_BYTES, attention, masks, first, false);
    }
  }

  UNROLL for (int r = 0; r < 2; ++r) {
    const float total = queries[r].total + from_lane_across(queries[r].total, 1);
    const float factor = final_factor(queries[r], total + from_lane_across(total, 2));
    const Place place = place_of(output, batch, top + strip + lane / 4 + 8 * r);
    UNROLL for (int c = 0; c < COLUMNS / 8; ++c) {
      const float results[2] = {sums[4 * c + 2 * r] * factor, sums[4 * c + 2 * r + 1] * factor};
      store(output, place, 8 * c + lane % 4 * 2, results, 2);
    }
  }
}
