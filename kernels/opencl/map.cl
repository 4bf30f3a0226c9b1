// A function of up to three operands of any types, over any strides. RESULT is its expression.
#include "common/loops.cl"
#include "common/typed.cl"

kernel WORK_GROUP(GROUP, 1) void map(TENSOR(out), TENSOR(x), TENSOR(y), TENSOR(z), Loops loops) {
  if (get_global_id(0) < loops.items) {
    const int4 at = offsets_in(loops);
    const Number x = READ(X, x, at.s1), y = READ(Y, y, at.s2), z = READ(Z, z, at.s3);
    const Number result = RESULT;
    WRITE(OUT, out, at.s0, result);
  }
}
