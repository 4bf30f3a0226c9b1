// A formula over strided tensors that broadcast. Copies and conversions are formulas of no terms.
//
// A work-item makes one piece of a row of the output. The values are numbered, and the host lists
// them in two macros:
//   OPERANDS(X)  X(number, type, layout, dense), where `layout` picks strides from the loops
//   TERMS        UNARY(number, function, x) and BINARY(number, function, x, y)
#include "common/activation.cl"
#include "common/loops.cl"

// Each term is rounded, as it would be in a step of its own.
#pragma OPENCL FP_CONTRACT OFF

#define COMBINE_add(x, y) (x + y)
#define COMBINE_subtract(x, y) (x - y)
#define COMBINE_multiply(x, y) (x * y)
#define COMBINE_divide(x, y) QUOTIENT(STEP, x, y)
#define COMBINE_maximum MAXIMUM
#define COMBINE_minimum MINIMUM

// In PoCL's vector forms of these, one large lane costs the others their accuracy.
#define DEFINE_BY_LANES(name, function)                                                            \
  INLINE Piece name(Piece x) {                                                                     \
    UNROLL for (int i = 0; i < STEP; ++i) { LANE(x, i) = function(LANE(x, i)); }                   \
    return x;                                                                                      \
  }
DEFINE_BY_LANES(sines, sin)
DEFINE_BY_LANES(cosines, cos)
#define APPLY_sin(x, a, b) sines(x)
#define APPLY_cos(x, a, b) cosines(x)
#define APPLY_atan(x, a, b) atan(x)

DEFINE_GATHER(gather_F32, F32, STEP)
DEFINE_GATHER(gather_F16, F16, STEP)
DEFINE_GATHER(gather_BF16, BF16, STEP)

// The parameters of activations are arguments, so that more steps share a program.
typedef struct {
  float a, b;
} Parameters;

typedef struct {
  Parameters of[LAST + 1];
} Values;

#define PARAMETER(n, ...) TENSOR(x##n),
#define READ(n, type, layout, dense)                                                               \
  const global type* from##n = ELEMENTS(type, x##n) + at.s##layout;                                \
  const Piece value##n = dense                                                                     \
                             ? LOAD_ALIGNED(type, STEP, from##n)                                   \
                             : gather_##type(from##n, loops.axes[0].strides[layout] / STEP, STEP);
#define UNARY(n, function, x)                                                                      \
  const Piece value##n = APPLY_##function(value##x, values.of[n].a, values.of[n].b);
#define BINARY(n, function, x, y) const Piece value##n = COMBINE_##function(value##x, value##y);

kernel WORK_GROUP(GROUP, 1) void elementwise(TENSOR(out), OPERANDS(PARAMETER) Loops loops,
                                             Values values) {
  if (get_global_id(0) < loops.items) {
    const int4 at = offsets_in(loops);
    OPERANDS(READ)
    TERMS
    STORE_ALIGNED(OUT_TYPE, STEP, ELEMENTS(OUT_TYPE, out) + at.s0, JOIN(value, LAST));
  }
}
