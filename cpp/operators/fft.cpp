#include "operators/fft.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numbers>
#include <span>

namespace tilework {
namespace {

using Complex = std::complex<double>;

// Without the library's care for infinities, which no compiler vectorises.
TW_INLINE Complex times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

TW_INLINE Complex quarter_turned(Complex x) { return {x.imag(), -x.real()}; }

// exp(-2 pi i k / n), exact on the axes.
Complex root_of_unity(Index k, Index n) {
  const double within_quadrant = static_cast<double>(4 * k % n) / static_cast<double>(n);
  Complex root = std::polar(1.0, -std::numbers::pi / 2 * within_quadrant);
  for (Index quadrant = 4 * k / n; quadrant > 0; --quadrant) {
    root = quarter_turned(root);
  }
  return root;
}

template <std::size_t P> using Points = std::array<Complex, P>;

// The transform of P points. With an odd P, points i and P - i share their cosine and sine.
template <std::size_t P> TW_INLINE Points<P> butterfly(const Points<P>& x, const Points<P>& roots) {
  if constexpr (P == 2) {
    return {x[0] + x[1], x[0] - x[1]};
  } else if constexpr (P == 4) {
    const Complex odd = quarter_turned(x[1] - x[3]);
    return {(x[0] + x[2]) + (x[1] + x[3]), x[0] - x[2] + odd, (x[0] + x[2]) - (x[1] + x[3]),
            x[0] - x[2] - odd};
  } else {
    Points<P> y{x[0]};
    TW_UNROLL
    for (std::size_t k = 1; k <= P / 2; ++k) {
      Complex even = x[0];
      Complex odd;
      TW_UNROLL
      for (std::size_t i = 1; i <= P / 2; ++i) {
        even += (x[i] + x[P - i]) * roots[i * k % P].real();
        odd += (x[i] - x[P - i]) * roots[i * k % P].imag();
      }
      y[0] += x[k] + x[P - k];
      y[k] = even - quarter_turned(odd);
      y[P - k] = even + quarter_turned(odd);
    }
    return y;
  }
}

// Splits each of `count` signals of `length` elements into P, which lie side by side in their turn.
template <std::size_t P>
void split(Signals from, Signals to, Index length, Index count, std::span<const Complex> roots) {
  const Index part = length / Index{P};
  const Index root_step = std::ssize(roots) / length;
  const auto powers_of = [&](Index j) {
    Points<P> powers;
    for (Index k = 0; k < Index{P}; ++k) {
      powers[k] = roots[j * k * root_step];
    }
    return powers;
  };
  const Points<P> own_roots = powers_of(part);
  for (Index j = 0; j < part; ++j) {
    const Points<P> twiddles = powers_of(j);
#ifndef __clang__
#pragma GCC ivdep
#endif
    for (Index s = 0; s < count; ++s) {
      Points<P> x;
      TW_UNROLL
      for (Index i = 0; i < Index{P}; ++i) {
        const Index at = (j + i * part) * count + s;
        x[i] = {from.real[at], from.imaginary[at]};
      }
      const Points<P> y = butterfly(x, own_roots);
      TW_UNROLL
      for (Index k = 0; k < Index{P}; ++k) {
        const Complex turned = k == 0 ? y[k] : times(y[k], twiddles[k]);
        const Index at = (j * Index{P} + k) * count + s;
        to.real[at] = turned.real();
        to.imaginary[at] = turned.imag();
      }
    }
  }
}

struct Radix {
  Index points;
  decltype(&split<2>) pass;
};

constexpr Radix kRadices[] = {
    {4, split<4>}, {2, split<2>}, {3, split<3>}, {5, split<5>}, {7, split<7>}};

bool has_only_small_factors(Index length) {
  for (const Radix& radix : kRadices) {
    while (length % radix.points == 0) {
      length /= radix.points;
    }
  }
  return length == 1;
}

void multiply(Signals x, Index count, std::span<const Complex> factors) {
  for (Index i = 0; i < std::ssize(factors); ++i) {
    for (Index at = i * count; at < (i + 1) * count; ++at) {
      const Complex product = times({x.real[at], x.imaginary[at]}, factors[i]);
      x.real[at] = product.real();
      x.imaginary[at] = product.imag();
    }
  }
}

} // namespace

Fft::Fft(Index length)
    : length_(length),
      roots_(has_only_small_factors(length) ? length : std::bit_ceil<std::size_t>(2 * length - 1)) {
  const Index size = capacity();
  for (Index k = 0; k < size; ++k) {
    roots_[k] = root_of_unity(k, size);
  }
  if (size == length) {
    return;
  }
  std::vector<double> buffer(4 * size);
  Signals filter{buffer.data(), &buffer[size]};
  Signals spare{&buffer[2 * size], &buffer[3 * size]};
  for (Index k = 0, square = 0; k < length; square = (square + 2 * k + 1) % (2 * length), ++k) {
    chirp_.push_back(root_of_unity(square, 2 * length));
    for (const Index at : {k, (size - k) % size}) {
      filter.real[at] = chirp_[k].real();
      filter.imaginary[at] = -chirp_[k].imag();
    }
  }
  run_passes(filter, spare, 1, [] { return false; });
  for (Index k = 0; k < size; ++k) {
    chirp_spectrum_.push_back(Complex{filter.real[k], filter.imaginary[k]} /
                              static_cast<double>(size));
  }
}

Signals Fft::transform(Signals x, Signals spare, Index count, FunctionRef<bool()> cancelled) const {
  if (chirp_.empty()) {
    run_passes(x, spare, count, cancelled);
    return x;
  }
  multiply(x, count, chirp_);
  for (double* part : {x.real, x.imaginary}) {
    std::fill(part + length_ * count, part + capacity() * count, 0);
  }
  run_passes(x, spare, count, cancelled);
  multiply(x, count, chirp_spectrum_);
  x = x.swapped();
  run_passes(x, spare, count, cancelled);
  multiply(x.swapped(), count, chirp_);
  return x.swapped();
}

void Fft::run_passes(Signals& x, Signals& spare, Index count, FunctionRef<bool()> cancelled) const {
  Index length = capacity();
  for (const auto [points, pass] : kRadices) {
    for (; length % points == 0 && !cancelled(); length /= points, count *= points) {
      pass(x, spare, length, count, roots_);
      std::swap(x, spare);
    }
  }
}

} // namespace tilework
