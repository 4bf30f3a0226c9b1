// Copies, conversions, activations and broadcasting arithmetic, over any strides.
//
// A work-item makes one piece of a row of the output. An operand that is DENSE along the row is
// read with one load, and any other is gathered.
#include "common/epilogue.cl"
#include "common/loops.cl"

#define COMBINE_first(x, y) (x)
#define COMBINE_add(x, y) (x + y)
#define COMBINE_subtract(x, y) (x - y)
#define COMBINE_multiply(x, y) (x * y)
#define COMBINE_divide(x, y) QUOTIENT(STEP, x, y)
#define COMBINE_maximum MAXIMUM
#define COMBINE_minimum MINIMUM

DEFINE_GATHER(gather_x, X_TYPE, STEP)
DEFINE_GATHER(gather_y, Y_TYPE, STEP)

kernel WORK_GROUP(GROUP, 1) void elementwise(TENSOR(x), TENSOR(y), int x_step, int y_step,
                                             Loops loops, OUTPUT_PARAMETERS) {
  const Output output = OUTPUT_ARGUMENTS;
  if (get_global_id(0) >= loops.items) {
    return;
  }
  const int4 at = offsets_in(loops);
  const global X_TYPE* from_x = ELEMENTS(X_TYPE, x) + at.s1;
  const global Y_TYPE* from_y = ELEMENTS(Y_TYPE, y) + at.s2;
  const Piece x = DENSE_X ? LOAD_ALIGNED(X_TYPE, STEP, from_x) : gather_x(from_x, x_step, STEP);
  const Piece y = DENSE_Y ? LOAD_ALIGNED(Y_TYPE, STEP, from_y) : gather_y(from_y, y_step, STEP);
  finish_piece(output, (Place){.out = at.s0, .residual = at.s3, .exists = true}, 0, FUNCTION(x, y));
}
