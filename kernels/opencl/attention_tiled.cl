// Attention in plain OpenCL C, through tiles in local memory.
//
// A TEAM of work-items shares 4 queries. Each member scores 4 keys of a block for them, and then
// sums 4 of every 64 columns of the values. COLUMNS is their number, rounded up to 64.
#include "common/attention.cl"

#define TEAM (KEYS / 4)
#define QUERIES (GROUP / TEAM * 4)
#define PIECES 8 // Of 4 depths, in a tile of Q or K.

// With an odd pitch, against bank conflicts.
typedef float4 TileRow[PIECES + 1];

// Rows past `rows` repeat the last one.
#define FILL(tile, height, type, matrix, stride, first, rows)                                      \
  for (int nth = get_local_id(0); nth < height * PIECES; nth += GROUP) {                           \
    const int row = min(first + nth / PIECES, rows - 1), at = start + nth % PIECES * 4;            \
    tile[nth / PIECES][nth % PIECES] =                                                             \
        at < attention.depth ? LOAD_ALIGNED(type, 4, matrix + (row * stride + at)) : 0;            \
  }

INLINE void add_products(float scores[4][4], const local TileRow* q, const local TileRow* k) {
  UNROLL for (int piece = 0; piece < PIECES; ++piece) {
    UNROLL for (int j = 0; j < 4; ++j) {
      const float4 key = k[j * TEAM][piece];
      UNROLL for (int r = 0; r < 4; ++r) {
        const float4 query = q[r][piece];
        scores[r][j] += query.x * key.x;
        scores[r][j] += query.y * key.y;
        scores[r][j] += query.z * key.z;
        scores[r][j] += query.w * key.w;
      }
    }
  }
}

INLINE float largest_of(float16 x) {
  const float4 four = fmax(fmax(x.lo.lo, x.lo.hi), fmax(x.hi.lo, x.hi.hi));
  return fmax(fmax(four.x, four.y), fmax(four.z, four.w));
}

INLINE float sum_of(float16 x) { return dot(x.lo.lo + x.lo.hi + (x.hi.lo + x.hi.hi), (float4)1); }

kernel WORK_GROUP(GROUP, 1) void attention_tiled(ATTENTION_PARAMETERS, Divisor blocks) {
  local TileRow q_tile[QUERIES], k_tile[KEYS];
  local float weights[QUERIES][KEYS + 4] __attribute__((aligned(16)));
  local float16 by_member[QUERIES];
  const Output output = OUTPUT_ARGUMENTS;
  const Masks masks = MASK_ARGUMENTS;
  const Division block = divide(get_group_id(0), blocks);
  const int batch = block.quotient, top = block.remainder * QUERIES;
  const int member = get_local_id(0) % TEAM, ours = get_local_id(0) / TEAM * 4;
  const global Q_TYPE* q = ELEMENTS(Q_TYPE, q) + batch_offset(attention.q, batch);
  const global K_TYPE* k = ELEMENTS(K_TYPE, k) + batch_offset(attention.k, batch);
  const global V_TYPE* v = ELEMENTS(V_TYPE, v) + batch_offset(attention.v, batch);

  Query queries[4];
  UNROLL for (int r = 0; r < 4; ++r) {
    queries[r] = query_at(attention, output, batch, top + ours + r);
  }
  float4 sums[4][COLUMNS / 64] = {0};

  for (int first = 0; first < attention.keys; first += KEYS) {
    float scores[4][4] = {0};
    for (int start = 0; start < attention.depth; start += 4 * PIECES) {
      FILL(q_tile, QUERIES, Q_TYPE, q, attention.q.row, top, epilogue.rows)
      FILL(k_tile, KEYS, K_TYPE, k, attention.k.row, first, attention.keys)
      barrier(CLK_LOCAL_MEM_FENCE);
      add_products(scores, q_tile + ours, k_tile + member);
      barrier(CLK_LOCAL_MEM_FENCE);
    }

    UNROLL for (int r = 0; r < 4; ++r) {
      float largest = -INFINITY;
      UNROLL for (int j = 0; j < 4; ++j) {
        const int key = first + j * TEAM + member;
        const float score =
            scores[r][j] * attention.scale + mask_at(attention, masks, queries[r], key);
        scores[r][j] =
            key < queries[r].seen ? filled(attention, masks, queries[r], key, score) : -INFINITY;
        largest = fmax(largest, scores[r][j]);
      }
      ((local float*)(by_member + ours + r))[member] = largest;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL for (int r = 0; r < 4; ++r) {
      const float factor = raise_largest(queries + r, largest_of(by_member[ours + r]));
      UNROLL for (int c = 0; c < COLUMNS / 64; ++c) { sums[r][c] *= factor; }
      UNROLL for (int j = 0; j < 4; ++j) {
        weights[ours + r][j * TEAM + member] = weigh(attention, queries + r, scores[r][j]);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const int count = min(attention.keys - first, KEYS);
#pragma unroll 2
    for (int key = 0; key < count; key += 4) {
      UNROLL for (int c = 0; c < COLUMNS / 64; ++c) {
        const int column = min(64 * c + 4 * member, attention.value_columns - 4);
        float4 values[4];
        UNROLL for (int j = 0; j < 4; ++j) {
          const int offset = (first + min(key + j, count - 1)) * attention.v.row + column;
          values[j] = LOAD_ALIGNED(V_TYPE, 4, v + offset);
          values[j] = key + j < count ? values[j] : 0;
        }
        UNROLL for (int r = 0; r < 4; ++r) {
          float4 four = *(const local float4*)&weights[ours + r][key];
          UNROLL for (int j = 0; j < 4; ++j) { sums[r][c] += LANE(four, j) * values[j]; }
        }
      }
    }
  }

  UNROLL for (int r = 0; r < 4; ++r) {
    ((local float*)(by_member + ours + r))[member] = queries[r].total;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL for (int r = 0; r < 4; ++r) {
    const float factor = final_factor(queries[r], sum_of(by_member[ours + r]));
    const Place place = place_of(output, batch, top + ours + r);
    UNROLL for (int c = 0; c < COLUMNS / 64; ++c) {
      const float4 results = sums[r][c] * factor;
      store(output, place, 64 * c + 4 * member, (const float*)&results, 4);
    }
  }
}
