// Interpolation at arbitrary points of a signal, an image or a volume.
#pragma once

#include "kernels/contract.h"

namespace tilework {

inline constexpr int kMostSampledAxes = 3;
inline constexpr Index kLongestSampledAxis = Index{1} << 23; // Positions are floats.

enum class SampleMode : std::uint8_t { nearest, linear, cubic };

// What lies outside the image.
enum class SamplePadding : std::uint8_t { zeros, border, reflection };

// Coordinates count pixels, or run from -1 to 1 between the centres of the outermost pixels or
// between their outer edges. Those are also where a reflection turns.
enum class SampleUnits : std::uint8_t { pixels, centres, edges };

struct SampleRules {
  SampleMode mode;
  SamplePadding padding;
  SampleUnits units;
};

// One image of 1 to 2^31 - 1 pixels.
struct Sampling {
  SampleRules rules;
  int axes;
  Index sizes[kMostSampledAxes]; // From the outermost.
  const float* image;
  Index channels;
  Index stride;       // Between pixels, or between planes.
  const float* zeros; // A pixel of them. Planes need none.
};

// An infinite coordinate lies outside. NaN gives NaN, and so does the reflection of an infinity.
struct Points {
  const float* coordinates[kMostSampledAxes]; // Of each point, along each axis.
  const float* gains;                         // Null, or a factor for each point.
  Index count;
};

} // namespace tilework
