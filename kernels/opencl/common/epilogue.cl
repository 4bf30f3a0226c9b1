// What every kernel does with its sums while they are still in registers:
//
//   out = activation(alpha * scale[channel] * sum + bias[channel] + beta * residual)
//
// It works on pieces of STEP columns. The host picks the widest STEP that divides the row and keeps
// every piece aligned, so a block at the edge stores just the pieces that exist.
//
// `finish` only loads and `store` only stores. A kernel finishes a whole block before it stores any
// of it, which lets all the loads be in flight at once.
#pragma once

#include "common/activation.cl"
#include "common/matrices.cl"
#include "common/overlap.cl"

typedef struct {
  int rows, columns;
  Matrices out, residual;
  float alpha, beta;
  float a, b; // Of the activation.
} Epilogue;

typedef struct {
  global OUT_TYPE* out;
  const global float *scale, *bias;
  const global RESIDUAL_TYPE* residual;
  Epilogue terms;
} Output;

#define OUTPUT_PARAMETERS                                                                          \
  TENSOR(out), TENSOR(scale), TENSOR(bias), TENSOR(residual), Epilogue epilogue
#define OUTPUT_ARGUMENTS                                                                           \
  {ELEMENTS(OUT_TYPE, out), ELEMENTS(float, scale), ELEMENTS(float, bias),                         \
   ELEMENTS(RESIDUAL_TYPE, residual), epilogue}

// The start of a row in each tensor.
typedef struct {
  int out, residual, channel;
  bool exists;
} Place;

// A convolution's groups are batches that lie side by side in the channels.
INLINE Place place_of(Output output, int batch, int row) {
  const Epilogue terms = output.terms;
  const int nearest = min(row, terms.rows - 1);
  return (Place){row_offset(terms.out, batch, nearest), row_offset(terms.residual, batch, nearest),
                 GROUPED ? batch * terms.columns : 0, row < terms.rows};
}

// For the first rows alone: L2 serves the requests for one line in turn.
INLINE void prefetch_column_terms(Output output, Place place, int column) {
  const int at = place.channel + min(column, output.terms.columns - 1);
  if (HAS_SCALE) {
    prefetch_line(output.scale + at);
  }
  if (HAS_BIAS) {
    prefetch_line(output.bias + at);
  }
}

DEFINE_GATHER(gather_residual, RESIDUAL_TYPE, STEP)

// A kernel may start its sums from this instead, and then sets RESIDUAL_FIRST.
INLINE Piece residual_at(Output output, Place place, int column) {
  const global RESIDUAL_TYPE* row = output.residual + place.residual;
  const int at = min(column, output.terms.columns - STEP), stride = output.terms.residual.column;
  return DENSE_RESIDUAL ? LOAD_ALIGNED(RESIDUAL_TYPE, STEP, row + at)
                        : gather_residual(row + at * stride, stride, STEP);
}

// Turns `count` sums, from `column` on, into results.
INLINE void finish(Output output, Place place, int column, float* sums, const int count) {
  const Epilogue terms = output.terms;
  UNROLL for (int i = 0; i < count; i += STEP) {
    const int at = min(column + i, terms.columns - STEP);
    Piece x, factor = terms.alpha;
    UNROLL for (int lane = 0; lane < STEP; ++lane) { LANE(x, lane) = sums[i + lane]; }
#if HAS_SCALE
    factor *= LOAD_ALIGNED(F32, STEP, output.scale + place.channel + at);
#endif
#if HAS_BIAS
    x = x * factor + LOAD_ALIGNED(F32, STEP, output.bias + place.channel + at);
#else
    x *= factor;
#endif
#if HAS_RESIDUAL && !RESIDUAL_FIRST
    // By name, as on the CPU. A compiler could otherwise fuse the scale with this sum.
    x = fma((Piece)terms.beta, residual_at(output, place, at), x);
#endif
    x = ACTIVATION(x, terms.a, terms.b);
    UNROLL for (int lane = 0; lane < STEP; ++lane) { sums[i + lane] = LANE(x, lane); }
  }
}

INLINE void store(Output output, Place place, int column, const float* results, const int count) {
  UNROLL for (int i = 0; i < count; i += STEP) {
    Piece x;
    UNROLL for (int lane = 0; lane < STEP; ++lane) { LANE(x, lane) = results[i + lane]; }
    if (place.exists & (column + i < output.terms.columns)) {
      STORE_ALIGNED(OUT_TYPE, STEP, output.out + place.out + column + i, x);
    }
  }
}

INLINE void finish_piece(Output output, Place place, int column, Piece sums) {
  finish(output, place, column, (float*)&sums, STEP);
  store(output, place, column, (float*)&sums, STEP);
}
