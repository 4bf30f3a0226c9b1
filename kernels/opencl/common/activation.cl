// The activation functions. ACTIVATION names the one that a program applies.
#pragma once

#include "common/division.cl"

typedef FLOAT(STEP) Piece;

// The comparisons are written so that NaN passes through.
INLINE Piece clamp_activation(Piece x, float a, float b) {
  x = x < b ? (Piece)b : x;
  return x > a ? (Piece)a : x;
}

#define logistic(x) (1 / (1 + exp(-(x))))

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
#define APPLY_gelu(x, a, b) (0.5f * x * erfc(-M_SQRT1_2_F * x))
#define APPLY_gelu_tanh(x, a, b) (x * logistic(x * (1.5957691f + 0.071354816f * x * x)))
#define APPLY_exp(x, a, b) exp(x)
#define APPLY_log(x, a, b) log(x)
#define APPLY_erf(x, a, b) erf(x)

INLINE Piece activate(Piece x, float a, float b) { return ACTIVATION(x, a, b); }
