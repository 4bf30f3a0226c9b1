// The activation functions. ACTIVATION names the one that a shader applies. Each reaches its limit
// in the far tails, where GLSL's own tanh may not.
uniform vec4 numbers; // The factors of the sum and of the residual, and the two parameters.
#define A numbers.z
#define B numbers.w

vec4 below(vec4 x, float edge, vec4 under, vec4 otherwise) {
  return mix(otherwise, under, lessThan(x, vec4(edge)));
}

vec4 confined(vec4 x, float least, float most) {
  return below(-x, -most, vec4(most), below(x, least, vec4(least), x));
}

vec4 apply_identity(vec4 x) { return x; }
vec4 apply_relu(vec4 x) { return below(x, 0.0, vec4(0.0), x); }
vec4 apply_bounded_relu(vec4 x) { return confined(x, 0.0, A); }
vec4 apply_lu_bounded_relu(vec4 x) { return confined(confined(x, B, max(A, B)), min(A, B), A); }
vec4 apply_leaky_relu(vec4 x) { return below(x, 0.0, A * x, x); }
vec4 apply_linear(vec4 x) { return A * x + B; }
vec4 apply_abs(vec4 x) { return abs(x); }
vec4 apply_square(vec4 x) { return x * x; }
vec4 apply_sqrt(vec4 x) { return sqrt(x); }
vec4 apply_exp(vec4 x) { return exp(x); }
vec4 apply_log(vec4 x) { return log(x); }
vec4 apply_hard_swish(vec4 x) { return x * confined(x / 6.0 + 0.5, 0.0, 1.0); }

vec4 apply_logistic(vec4 x) {
  vec4 e = exp(-abs(x));
  return below(x, 0.0, e, vec4(1.0)) / (1.0 + e);
}

vec4 apply_swish(vec4 x) { return x * apply_logistic(A * x); }
vec4 apply_gelu_tanh(vec4 x) { return x * apply_logistic(x * (1.59576912 + 0.0713548163 * x * x)); }

// tanh(log(1 + e)) is n / (n + 2), for n = e (e + 2). It is 1 well before n would overflow.
vec4 apply_mish(vec4 x) {
  vec4 e = exp(min(x, 20.0)), n = e * (e + 2.0);
  return x * (n / (n + 2.0));
}

// exp(x) - 1 without cancellation, for x <= 0.
vec4 expm1_negative(vec4 x) {
  vec4 series = x * (1.0 + x / 2.0 * (1.0 + x / 3.0 * (1.0 + x / 4.0 * (1.0 + x / 5.0))));
  return below(x, -0.125, exp(x) - 1.0, series);
}

vec4 apply_elu(vec4 x) { return below(x, 0.0, A * expm1_negative(x), x); }

vec4 apply_tanh(vec4 x) {
  vec4 t = expm1_negative(-2.0 * abs(B * x));
  return -A * sign(B * x) * t / (t + 2.0);
}

// log(1 + e) is 2 atanh(e / (2 + e)).
vec4 apply_soft_relu(vec4 x) {
  vec4 e = exp(-abs(x));
  vec4 s = e / (2.0 + e);
  vec4 series = vec4(0.0);
  for (int power = 13; power > 0; power -= 2) {
    series = series * s * s + 2.0 / float(power);
  }
  return apply_relu(x) + s * series;
}

// 2 Phi(-t), by the fit in cpp/simd/math.h.
vec4 normal_tails(vec4 t) {
  t = min(t, 16.0);
  vec4 high = -2.77300598e-4 + t * (-5.22932241e-5 + t * (1.11961681e-5 - t * 6.47563354e-7));
  return exp(t * (-0.797889173 +
                  t * (-0.318256855 + t * (-0.0365335606 + t * (0.00512433937 + t * high)))));
}

vec4 apply_gelu(vec4 x) { return apply_relu(x) - 0.5 * min(abs(x), 16.0) * normal_tails(abs(x)); }

// Near 0, where 1 - tails would cancel, by its Taylor series.
vec4 apply_erf(vec4 x) {
  vec4 term = 1.12837917 * x;
  vec4 near = term;
  for (int n = 1; n < 9; ++n) {
    term *= -x * x / float(n);
    near += term / float(2 * n + 1);
  }
  return below(abs(x), 0.9, near, sign(x) * (1.0 - normal_tails(abs(x) * 1.41421356)));
}

// NaN passes through. It is told by its bits, since a compiler may assume that there is none.
vec4 activate(vec4 x) {
  return mix(ACTIVATION(x), x, greaterThan(floatBitsToUint(x) & 0x7FFFFFFFu, uvec4(0x7F800000u)));
}

#undef A
#undef B
