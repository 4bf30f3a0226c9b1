// Copies, conversions, activations and broadcasting arithmetic, over any strides.
//
// A work-item makes one piece of a row of the output. An operand that is DENSE along the row is
// read with one load, and any other is gathered.
#include "common/epilogue.cl"

#define COMBINE_first(x, y) (x)
#define COMBINE_add(x, y) (x + y)
#define COMBINE_subtract(x, y) (x - y)
#define COMBINE_multiply(x, y) (x * y)
#define COMBINE_divide(x, y) (x / y)
#define COMBINE_maximum MAXIMUM
#define COMBINE_minimum MINIMUM

typedef struct {
  Divisor extent;          // Of the first, which runs along the row, in pieces.
  int x, y, out, residual; // Strides.
} Axis;

typedef struct {
  int pieces;
  Axis axes[RANK]; // From the innermost.
} Loops;

DEFINE_GATHER(gather_x, X_TYPE, STEP)
DEFINE_GATHER(gather_y, Y_TYPE, STEP)

kernel WORK_GROUP(GROUP, 1) void elementwise(TENSOR(x), TENSOR(y), Loops loops, OUTPUT_PARAMETERS) {
  const Output output = OUTPUT_ARGUMENTS;
  if (get_global_id(0) >= loops.pieces) {
    return;
  }
  const Axis row = loops.axes[0];
  Division at = divide(get_global_id(0), row.extent);
  const int column = at.remainder * STEP;
  int x_at = column * row.x, y_at = column * row.y;
  Place place = {.exists = true};
  UNROLL for (int i = 1; i < RANK; ++i) {
    const Axis axis = loops.axes[i];
    at = divide(at.quotient, axis.extent);
    x_at += at.remainder * axis.x;
    y_at += at.remainder * axis.y;
    place.out += at.remainder * axis.out;
    place.residual += at.remainder * axis.residual;
  }

  const global X_TYPE* from_x = ELEMENTS(X_TYPE, x) + x_at;
  const global Y_TYPE* from_y = ELEMENTS(Y_TYPE, y) + y_at;
  const Piece x = DENSE_X ? LOAD_ALIGNED(X_TYPE, STEP, from_x) : gather_x(from_x, row.x, STEP);
  const Piece y = DENSE_Y ? LOAD_ALIGNED(Y_TYPE, STEP, from_y) : gather_y(from_y, row.y, STEP);
  finish_piece(output, place, column, FUNCTION(x, y));
}
