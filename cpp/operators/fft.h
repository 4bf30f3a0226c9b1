// The fast Fourier transform of any length, in float64.
#pragma once

#include <complex>
#include <vector>

#include "core/function_ref.h"
#include "core/types.h"

namespace tilework {

// Several signals side by side, so that the inner loops vectorise: element i of signal s lies at
// i * count + s.
struct Signals {
  double* real;
  double* imaginary;

  // Between two of these, a forward transform is a backward one.
  Signals swapped() const { return {imaginary, real}; }
};

// Stockham's self-sorting passes, one for each small factor of the length. A length with a large
// prime factor becomes a convolution with a chirp (Bluestein), padded to one that has none.
class Fft {
public:
  explicit Fft(Index length);

  // The elements that each signal needs room for.
  Index capacity() const { return std::ssize(roots_); }

  // Transforms x forwards, and gives whichever of the two buffers holds the result. It leaves out
  // its remaining passes once `cancelled` says so.
  Signals transform(Signals x, Signals spare, Index count, FunctionRef<bool()> cancelled) const;

private:
  void run_passes(Signals& x, Signals& spare, Index count, FunctionRef<bool()> cancelled) const;

  Index length_;
  std::vector<std::complex<double>> roots_; // Of unity, clockwise.
  std::vector<std::complex<double>> chirp_; // These two are empty without Bluestein.
  std::vector<std::complex<double>> chirp_spectrum_;
};

} // namespace tilework
