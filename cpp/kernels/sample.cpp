// Interpolation at arbitrary points. Taps are found with a lane for each point. They are then
// summed with a lane for each channel, or for each point again if the channels are too few for
// that.
#include "kernels/sample_contract.h"
#include "kernels/vector_kernels.h"

namespace tilework::TW_ISA {
namespace {

constexpr int kMostAxisTaps = 4;
constexpr int kMostTaps = kMostAxisTaps * kMostAxisTaps * kMostAxisTaps;
constexpr std::uint32_t kOutside = 1U << 31;
constexpr float kWhole = 0x1p23F; // Floats from here on have no fraction.

// Ties go to the even side.
TW_INLINE Vec nearest(Vec x) {
  const Vec shift = from_bits((to_bits(x) & 0x80000000U) | to_bits(splat(kWhole)));
  return abs(x) < splat(kWhole) ? x + shift - shift : x;
}

TW_INLINE Vec floor(Vec x) {
  const Vec near = nearest(x);
  return near > x ? near - 1.0F : near;
}

// Keys's kernel with a = -3/4, at a distance of up to 1 and from 1 to 2.
TW_INLINE Vec cubic_near(Vec d) { return (1.25F * d - 2.25F) * d * d + 1.0F; }
TW_INLINE Vec cubic_far(Vec d) { return ((-0.75F * d + 3.75F) * d - 6.0F) * d + 3.0F; }

// For a vector of points: the pixels that they read, perhaps marked as outside, and their weights.
template <int Most> struct Taps {
  int count;
  Bits pixels[Most];
  Vec weights[Most];
};

TW_INLINE Vec in_pixels(const SampleRules& rules, Vec coordinate, float size) {
  const bool reflects = rules.padding == SamplePadding::reflection;
  // All points that are far outside are alike, unless they come back.
  Vec x = reflects ? coordinate : clamp(coordinate, splat(-2 * kWhole), splat(2 * kWhole));
  if (rules.units == SampleUnits::centres) {
    x = (x + 1.0F) * ((size - 1) / 2);
  } else if (rules.units == SampleUnits::edges) {
    x = (x + 1.0F) * (size / 2) - 0.5F;
  }
  return x;
}

TW_INLINE Bits pixel_at(const SampleRules& rules, Vec whole, float size) {
  if (rules.padding == SamplePadding::reflection) {
    const float repeated = rules.units == SampleUnits::edges || size == 1 ? 1 : 0;
    const float period = 2 * (size - 1 + repeated);
    whole -= floor(whole / period) * period;
    whole = whole < splat(size) ? whole : period - repeated - whole;
  }
  const Vec held = whole > Vec{} ? at_most(whole, splat(size - 1)) : Vec{};
  const Bits pixel = to_bits(held + kWhole) - to_bits(splat(kWhole));
  return rules.padding != SamplePadding::zeros ? pixel : held == whole ? pixel : pixel | kOutside;
}

TW_INLINE void find_axis_taps(const SampleRules& rules, Vec coordinate, float size,
                              Taps<kMostAxisTaps>& taps) {
  const Vec x = in_pixels(rules, coordinate, size);
  Vec first = rules.mode == SampleMode::nearest ? nearest(x) : floor(x);
  const Vec t = x - first;
  if (rules.mode == SampleMode::nearest) {
    taps.count = 1;
    taps.weights[0] = t * 0.0F + 1.0F; // It keeps a NaN.
  } else if (rules.mode == SampleMode::linear) {
    taps.count = 2;
    taps.weights[0] = 1.0F - t;
    taps.weights[1] = t;
  } else {
    taps.count = 4;
    taps.weights[0] = cubic_far(t + 1.0F);
    taps.weights[1] = cubic_near(t);
    taps.weights[2] = cubic_near(1.0F - t);
    taps.weights[3] = cubic_far(2.0F - t);
    first -= 1.0F;
  }
  for (int i = 0; i < taps.count; ++i, first += 1.0F) {
    taps.pixels[i] = pixel_at(rules, first, size);
  }
}

// Each axis multiplies the taps so far by its own, in place and so from the last.
void find_taps(const Sampling& how, const Points& points, Index first, Taps<kMostTaps>& taps) {
  const Index count = points.count - first;
  taps.count = 1;
  taps.pixels[0] = Bits{};
  taps.weights[0] = points.gains != nullptr ? load(points.gains + first, count) : splat(1);
  for (int axis = 0; axis < how.axes; ++axis) {
    const auto size = static_cast<std::uint32_t>(how.sizes[axis]);
    Taps<kMostAxisTaps> own;
    find_axis_taps(how.rules, load(points.coordinates[axis] + first, count),
                   static_cast<float>(size), own);
    for (int i = taps.count - 1; i >= 0; --i) {
      const Bits line = (taps.pixels[i] & ~kOutside) * size;
      const Bits outside = taps.pixels[i] & kOutside;
      const Vec weight = taps.weights[i];
      for (int j = 0; j < own.count; ++j) {
        taps.pixels[i * own.count + j] = (line + own.pixels[j]) | outside;
        taps.weights[i * own.count + j] = weight * own.weights[j];
      }
    }
    taps.count *= own.count;
  }
}

template <class T, class Vector> TW_INLINE T lane_of(const Vector& vector, Index lane) {
  T value;
  __builtin_memcpy(&value, reinterpret_cast<const std::byte*>(&vector) + lane * sizeof(T),
                   sizeof(T));
  return value;
}

// Sums `count` channels of one point, which fill at least V - 1 vectors. `Count` is that of the
// taps, or 0 for any.
template <int Count, int V>
TW_INLINE void sum_channels(const Sampling& how, const Taps<kMostTaps>& taps, Index point,
                            Index channel, Index count, float* to) {
  Vec sums[V] = {};
  for (int tap = 0; tap < (Count > 0 ? Count : taps.count); ++tap) {
    const Index pixel = lane_of<std::int32_t>(taps.pixels[tap], point);
    const float* from = (pixel < 0 ? how.zeros : how.image + pixel * how.stride) + channel;
    const Vec weight = splat(lane_of<float>(taps.weights[tap], point));
    TW_UNROLL
    for (int v = 0; v < V; ++v) {
      sums[v] = fma(weight, load(from + v * kLanes, count - v * kLanes), sums[v]);
    }
  }
  TW_UNROLL
  for (int v = 0; v < V; ++v) {
    store(to + channel + v * kLanes, sums[v], count - v * kLanes);
  }
}

TW_INLINE Vec gather(const float* plane, Bits pixels) {
  const Bits inside = pixels & ~kOutside;
  float values[kLanes];
  TW_UNROLL
  for (int lane = 0; lane < kLanes; ++lane) {
    values[lane] = plane[lane_of<std::uint32_t>(inside, lane)];
  }
  return pixels == inside ? load(values) : Vec{};
}

template <int Count>
void sample_pixels_as(const Sampling how, const Points& points, float* to, Index row_stride) {
  constexpr int kVectors = 4;
  Taps<kMostTaps> taps;
  for (Index first = 0; first < points.count; first += kLanes) {
    find_taps(how, points, first, taps);
    const Index count = lesser(kLanes, points.count - first);
    const auto sum = [&]<int V>(Index channel, Index width) TW_INLINE_LAMBDA {
      for (Index point = 0; point < count; ++point) {
        sum_channels<Count, V>(how, taps, point, channel, width, to + (first + point) * row_stride);
      }
    };
    Index channel = 0;
    for (; channel + kVectors * kLanes <= how.channels; channel += kVectors * kLanes) {
      sum.template operator()<kVectors>(channel, kVectors * kLanes);
    }
    for (; channel + kLanes <= how.channels; channel += kLanes) {
      sum.template operator()<1>(channel, kLanes);
    }
    if (channel < how.channels) {
      sum.template operator()<1>(channel, how.channels - channel);
    }
  }
}

} // namespace

void sample_pixels(const Sampling& how, const Points& points, float* to, Index row_stride) {
  const bool bilinear = how.rules.mode == SampleMode::linear && how.axes == 2;
  (bilinear ? sample_pixels_as<4> : sample_pixels_as<0>)(how, points, to, row_stride);
}

void sample_planes(const Sampling& how, const Points& points, float* to, Index row_stride) {
  Taps<kMostTaps> taps;
  for (Index first = 0; first < points.count; first += kLanes) {
    find_taps(how, points, first, taps);
    for (Index channel = 0; channel < how.channels; ++channel) {
      const float* plane = how.image + channel * how.stride;
      Vec sum{};
      for (int tap = 0; tap < taps.count; ++tap) {
        sum = fma(taps.weights[tap], gather(plane, taps.pixels[tap]), sum);
      }
      store(to + channel * row_stride + first, sum, points.count - first);
    }
  }
}

} // namespace tilework::TW_ISA
