// The activation functions.
#pragma once

#include "common/division.cl"
#include "common/special_functions.cl"

typedef FLOAT(STEP) Piece;

// A result of 16 bits hides the errors of cheaper forms, which stay under a fifth of its last
// place.
#define ROUGH (sizeof(OUT_TYPE) == 2)

// The comparisons are written so that NaN passes through.
INLINE Piece clamp_activation(Piece x, float a, float b) {
  x = x < b ? (Piece)b : x;
  return x > a ? (Piece)a : x;
}

INLINE Piece logistic(Piece x) {
  if (!(PTX && ROUGH)) {
    return 1 / (1 + exp(-x));
  }
  UNROLL for (int i = 0; i < STEP; ++i) {
    LANE(x, i) = quick_reciprocal(1 + quick_exp2(-M_LOG2E_F * LANE(x, i)));
  }
  return x;
}

// log2 of Phi(-t), by minimax fits on [0, 6] that weigh it as GELU does. Past 6 they fall steadily.
INLINE Piece log2_normal_tail(Piece t) {
  // clang-format off
  if (ROUGH) {
    return -1.00012231f + t * (-1.14916873f + t * (-0.464130044f + t * (-0.0482324325f +
           t * (5.82617382e-3f + t * -3.20417457e-4f))));
  }
  return -1 + t * (-1.15111075f + t * (-0.459147586f + t * (-0.0527067867f + t * (7.39285900e-3f +
         t * (-4.00060198e-4f + t * (-7.54431751e-5f + t * (1.61526562e-5f + t * -9.34236440e-7f)))))));
  // clang-format on
}

// x * Phi(x) = max(x, 0) - |x| * Phi(-|x|).
INLINE Piece gelu(Piece x) {
  const Piece t = fmin(fabs(x), 16);
  Piece tail = log2_normal_tail(t);
  UNROLL for (int i = 0; i < STEP; ++i) { LANE(tail, i) = quick_exp2(LANE(tail, i)); }
  return (x < 0 ? (Piece)0 : x) - t * tail;
}

// tanh(log(1 + e)) is n / (n + 2), for n = e (e + 2). It is 1 well before n would overflow.
INLINE Piece mish(Piece x) {
  const Piece e = exp(fmin(x, 20)), n = e * (e + 2);
  return x * (n / (n + 2));
}

#define APPLY_identity(x, a, b) (x)
#define APPLY_relu(x, a, b) (x < 0 ? (Piece)0 : x)
#define APPLY_bounded_relu(x, a, b) clamp_activation(x, a, 0)
#define APPLY_lu_bounded_relu(x, a, b) clamp_activation(x, a, b)
#define APPLY_leaky_relu(x, a, b) (x < 0 ? a * x : x)
#define APPLY_linear(x, a, b) (a * x + b)
#define APPLY_abs(x, a, b) fabs(x)
#define APPLY_square(x, a, b) (x * x)
#define APPLY_sqrt(x, a, b) ROOT(STEP, x)
#define APPLY_logistic(x, a, b) logistic(x)
#define APPLY_tanh(x, a, b) (a * tanh(b * x))
#define APPLY_soft_relu(x, a, b) ((x < 0 ? (Piece)0 : x) + log1p(exp(-fabs(x))))
#define APPLY_elu(x, a, b) (x < 0 ? a * expm1(x) : x)
#define APPLY_hard_swish(x, a, b) (x * clamp_activation(x * (1.0f / 6) + 0.5f, 1, 0))
#define APPLY_swish(x, a, b) (x * logistic(a * x))
#define APPLY_mish(x, a, b) mish(x)
#define APPLY_gelu(x, a, b) gelu(x)
#define APPLY_gelu_tanh(x, a, b) (x * logistic(x * (1.5957691f + 0.071354816f * x * x)))
#define APPLY_exp(x, a, b) exp(x)
#define APPLY_log(x, a, b) log(x)
#define APPLY_erf(x, a, b) erf(x)
