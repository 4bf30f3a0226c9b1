// Derives Winograd's F(m, r) by Cook-Toom interpolation, at compile time.
//
// The n = m + r - 1 points are 0, pairs +p and -p, and infinity; positions are in that order.
// With P(x) = (x^2 - p0^2)(x^2 - p1^2)..., and Q_k the same without its factor for p_k:
//
//   position   filter (G)       input (B^T): coefficients of    output i (A^T)   scale
//   0          g0               P(x)                            [i = 0]          1 / P(0)
//   +p_k       sum of gj p^j    x (x + p) Q_k(x)                p^i              1 / (2 p^2 Q_k(p))
//   -p_k       the same at -p   x (x - p) Q_k(x)                (-p)^i           the same
//   infinity   the last tap     x P(x)                          [i = m - 1]      1
//
// P and Q are even, so the two rows of a pair share their even and their odd half.
#pragma once

#include "core/types.h"

namespace tilework::TW_ISA {

// Points whose powers are exact in FP32, and that keep the transforms well conditioned.
template <int Pairs> inline constexpr double kPoints[Pairs] = {1};
template <> inline constexpr double kPoints<2>[2] = {0.625, 1.5};
template <> inline constexpr double kPoints<3>[3] = {0.5, 1, 2};
template <> inline constexpr double kPoints<4>[4] = {0.4375, 0.75, 1.25, 2.25};

template <int M, int R> struct CookToom {
  static constexpr int N = M + R - 1;
  static constexpr int kPairs = N / 2 - 1;
  static_assert(N % 2 == 0);

  float powers[kPairs][N]{};
  float p[kPairs + 1]{};     // Coefficients of x^0, x^2, ...; the last is 1.
  float q[kPairs][kPairs]{}; // Likewise.
  float filter_transform[N * R]{};
  float scales[N]{};

  consteval CookToom() {
    scales[0] = static_cast<float>(1 / expand(kPairs, p, 0));
    scales[N - 1] = 1;
    filter_transform[0] = 1;
    filter_transform[N * R - 1] = 1;
    for (int k = 0; k < kPairs; ++k) {
      const double point = kPoints<kPairs>[k];
      double power = 1;
      for (int i = 0; i < N; ++i, power *= point) {
        powers[k][i] = static_cast<float>(power);
      }
      for (int j = 0; j < R; ++j) {
        filter_transform[(2 * k + 1) * R + j] = powers[k][j];
        filter_transform[(2 * k + 2) * R + j] = j % 2 == 0 ? powers[k][j] : -powers[k][j];
      }
      scales[2 * k + 1] = static_cast<float>(1 / (2 * point * point * expand(k, q[k], point)));
      scales[2 * k + 2] = scales[2 * k + 1];
    }
  }

private:
  // Multiplies out the factors of all pairs but `skipped`, and returns the product at x.
  static constexpr double expand(int skipped, float* coefficients, double x) {
    double value = 1;
    int degree = 0;
    coefficients[0] = 1;
    for (int k = 0; k < kPairs; ++k) {
      if (k == skipped) {
        continue;
      }
      const double square = kPoints<kPairs>[k] * kPoints<kPairs>[k];
      value *= x * x - square;
      for (int i = ++degree; i >= 0; --i) {
        const double shifted = i > 0 ? coefficients[i - 1] : 0;
        coefficients[i] = static_cast<float>(shifted - square * coefficients[i]);
      }
    }
    return value;
  }
};

} // namespace tilework::TW_ISA
