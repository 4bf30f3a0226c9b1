// Packs A or B, in the layout of common/packing.cl. A work-item writes one piece of a line.
//
// Here a "row" is a row of A or a column of B, and a block is ROWS of them by K0. A value that is
// finite stays finite in a narrower type. With INVERSE, the elements go the other way.
#include "common/matrices.cl"
#include "common/packing.cl"

#define LINES (ALONG_K ? ROWS : K0)
#define LENGTH (ALONG_K ? K0 : ROWS)

typedef struct {
  Matrices matrices; // Their columns are the depths of a tap. Taps lie next to each other.
  int rows, taps, depth;
  Divisor padded_depth, steps;
  int pieces;   // Of one batch.
  int is_dense; // Whether a piece along K is an aligned vector.
} Source;

DEFINE_GATHER(gather_depths, SOURCE_TYPE, PIECE)

// A tensor core leaves a work-item with 2 neighbours out of every 8 columns. With the columns of B
// in this order, the 8 that it has out of every 32 are neighbours in the result.
INLINE int fragment_order(int row) { return row & ~30 | (row & 6) << 2 | (row & 24) >> 2; }

kernel WORK_GROUP(GROUP, 1) void pack(TENSOR(from), TENSOR(to), Source source) {
  const int piece = get_global_id(0), batch = get_global_id(1);
  if (piece >= source.pieces) {
    return;
  }
  const uint within = (uint)piece % (ACROSS * LINES * LENGTH / PIECE) * PIECE;
  const Division step = divide((uint)piece / (ACROSS * LINES * LENGTH / PIECE), source.steps);
  const uint nth_line = within / LENGTH;
  const int line = INTERLEAVED ? nth_line / ACROSS : nth_line % LINES;
  const int block = step.quotient * ACROSS + (INTERLEAVED ? nth_line % ACROSS : nth_line / LINES);
  int start = within % LENGTH, row = block * ROWS;
#if FOR_TENSOR_CORES
  start ^= line % 8 * 8; // The swizzle of common/tensor_cores.cl.
  row += fragment_order(line);
#else
  row += ALONG_K ? line : start;
#endif
  const Division k = divide(step.remainder * K0 + (ALONG_K ? start : line), source.padded_depth);
  const Matrices matrices = source.matrices;
  global SOURCE_TYPE* from =
      ELEMENTS(SOURCE_TYPE, from) + k.quotient + k.remainder * matrices.column;

  global PACKED_TYPE* to = ELEMENTS(PACKED_TYPE, to) + (batch * source.pieces + piece) * PIECE;
  const bool inside = row < source.rows && k.quotient < source.taps && k.remainder < source.depth;

#if INVERSE
  FLOAT(PIECE) x = LOAD_ALIGNED(PACKED_TYPE, PIECE, to);
  const int count = ALONG_K ? source.depth - k.remainder : source.rows - row;
  for (int i = 0; inside && i < min(count, PIECE); ++i) {
    const int at = ALONG_K ? row_offset(matrices, batch, row) + i * matrices.column
                           : row_offset(matrices, batch, row + i);
    STORE_ALIGNED(SOURCE_TYPE, 1, from + at, LANE(x, i));
  }
#else
  FLOAT(PIECE) x = 0;
  if (inside) {
#if ALONG_K
    from += row_offset(matrices, batch, row);
    x = source.is_dense ? LOAD_ALIGNED(SOURCE_TYPE, PIECE, from)
                        : gather_depths(from, matrices.column, source.depth - k.remainder);
#else
    UNROLL for (int i = 0; i < PIECE; ++i) {
      if (row + i < source.rows) {
        LANE(x, i) = LOAD(SOURCE_TYPE, 1, from + row_offset(matrices, batch, row + i));
      }
    }
#endif
  }
  const float largest = JOIN(LARGEST_, PACKED_TYPE);
  x = fabs(x) > largest && fabs(x) < INFINITY ? copysign((FLOAT(PIECE))largest, x) : x;
  STORE_ALIGNED(PACKED_TYPE, PIECE, to, x);
#endif
}
