// Max and average pooling of channels-last images and volumes.
#include "kernels/mean.h"
#include "kernels/rows.h"
#include "kernels/vector_kernels.h"

namespace tilework::TW_ISA {
namespace {

// The taps of one window that lie inside the image.
template <class T> struct Patch {
  const T* first;
  Index slices;
  Index rows;
  Index columns;
  Index slice_stride;
  Index row_stride;
  Index column_stride;
  Decoder<T> decode;

  template <class Visit> TW_INLINE void for_each_tap(Visit visit) const {
    for (Index slice = 0; slice < slices; ++slice) {
      for (Index row = 0; row < rows; ++row) {
        const T* pixel = first + slice * slice_stride + row * row_stride;
        for (Index column = 0; column < columns; ++column, pixel += column_stride) {
          visit(pixel);
        }
      }
    }
  }
};

// Pools `count` channels, which fill at least V - 1 vectors.
template <bool Maximum, int V, class T>
TW_INLINE void pool_channels(const Patch<T>& patch, Index channel, Index count, Index terms,
                             const Destination& to) {
  Vec pooled[V];
  TW_UNROLL
  for (int v = 0; v < V; ++v) {
    pooled[v] = splat(Maximum ? -kInfinity : 0.0F);
  }
  const auto read = [&](const T* pixel, int v) TW_INLINE_LAMBDA {
    return patch.decode(load(pixel + channel + v * kLanes, count - v * kLanes));
  };
  patch.for_each_tap([&](const T* pixel) TW_INLINE_LAMBDA {
    TW_UNROLL
    for (int v = 0; v < V; ++v) {
      pooled[v] = Maximum ? maximum(pooled[v], read(pixel, v)) : pooled[v] + read(pixel, v);
    }
  });
  if constexpr (!Maximum) {
    const float scale = 1.0F / static_cast<float>(terms);
    TW_UNROLL
    for (int v = 0; v < V; ++v) {
      pooled[v] = without_overflow<T>(pooled[v] * scale, terms, [&](float factor) TW_INLINE_LAMBDA {
        Vec sum{};
        patch.for_each_tap([&](const T* pixel)
                               TW_INLINE_LAMBDA { sum += read(pixel, v) * factor; });
        return sum;
      });
    }
  }
  with_storage(to.type, [&]<class To>(To) TW_INLINE_LAMBDA {
    const Encoder<To> encode(to);
    TW_UNROLL
    for (int v = 0; v < V; ++v) {
      store(static_cast<To*>(to.data) + channel + v * kLanes, encode(pooled[v]),
            count - v * kLanes);
    }
  });
}

// Bytes are ordered as their values are, so the largest need not be decoded. The last vector of
// channels overlaps the one before.
template <class T> TW_INLINE void pool_bytes(const Patch<T>& patch, Index channels, T* to) {
  typedef T Lanes __attribute__((vector_size(sizeof(Vec)))); // NOLINT(modernize-use-using)
  constexpr Index kChannels = sizeof(Lanes);
  for (Index done = 0; done < channels; done += kChannels) {
    const Index channel = lesser(done, channels - kChannels);
    Lanes largest = Lanes{} + static_cast<T>(std::is_signed_v<T> ? -128 : 0);
    patch.for_each_tap([&](const T* pixel) TW_INLINE_LAMBDA {
      Lanes x;
      __builtin_memcpy(&x, pixel + channel, sizeof x);
      largest = x > largest ? x : largest;
    });
    __builtin_memcpy(to + channel, &largest, sizeof largest);
  }
}

// A window that hangs past the padding does not count the overhang.
TW_INLINE Index taps_with_padding(const WindowAxis& axis, Index position) {
  return axis.taps_within(position, -axis.pad_before, axis.input + axis.pad_after).size();
}

template <bool Maximum, class T>
TW_INLINE void pool_pixel(const Patch<T>& patch, Index channels, Index terms, bool is_ordered,
                          const Destination& pixel) {
  constexpr int kVectors = 4;
  if constexpr (Maximum && sizeof(T) == 1) {
    if (channels >= Index{sizeof(Vec)} && is_ordered) {
      pool_bytes(patch, channels, static_cast<T*>(pixel.data));
      return;
    }
  }
  Index channel = 0;
  for (; channel + kVectors * kLanes <= channels; channel += kVectors * kLanes) {
    pool_channels<Maximum, kVectors>(patch, channel, kVectors * kLanes, terms, pixel);
  }
  for (; channel < channels; channel += kLanes) {
    pool_channels<Maximum, 1>(patch, channel, channels - channel, terms, pixel);
  }
}

// It goes by runs of windows that have the same taps: all of a row that no padding cuts, or one.
template <bool Maximum, class T>
void pool_as(PoolKind kind, const Windows windows, Range pixels, const Destination to) {
  const auto& [source, channels, y, x, z] = windows;
  const bool is_ordered = holds_alike(source, to) && to.quantization.scale > 0;
  // Dense windows that are a pixel apart are pooled as one, with all their channels in a row.
  const bool joins = x.stride == 1 && source.row_stride == channels && to.row_stride == channels;
  const Index whole_until = lesser((x.input + x.pad_before - x.span(1)) / x.stride + 1, x.output);
  PixelCursor at(windows, pixels.begin);
  for (Index p = pixels.begin; p < pixels.end; at.step(windows)) {
    const Range ys = y.taps_within(at.row, 0, y.input);
    const Range xs = x.taps_within(at.column, 0, x.input);
    const Index run = xs.size() == x.kernel ? lesser(whole_until - at.column, pixels.end - p) : 1;
    const Index first = windows.pixel(at.slices.first, y.origin(at.row) + ys.begin * y.dilation,
                                      x.origin(at.column) + xs.begin * x.dilation);
    Patch<T> patch{static_cast<const T*>(source.data) + first * source.row_stride,
                   at.slices.taps.size(),
                   ys.size(),
                   xs.size(),
                   windows.slice_stride(),
                   y.dilation * x.input * source.row_stride,
                   x.dilation * source.row_stride,
                   Decoder<T>(source)};
    const Index counted = kind == PoolKind::average_with_padding
                              ? taps_with_padding(z, at.image % z.output) *
                                    taps_with_padding(y, at.row) * taps_with_padding(x, at.column)
                              : patch.slices * patch.rows * patch.columns;
    const Index together = joins ? run : 1;
    for (const Index end = p + run; p < end; p += together) {
      pool_pixel<Maximum>(patch, together * channels, greater(counted, 1), is_ordered,
                          offset(to, p, 0));
      patch.first += x.stride * source.row_stride;
    }
    at.column += run - 1;
  }
}

} // namespace

void pool(PoolKind kind, const Windows& windows, Range pixels, const Destination& to) {
  with_storage(windows.pixels.type, [&]<class T>(T) {
    if (kind == PoolKind::maximum) {
      pool_as<true, T>(kind, windows, pixels, to);
    } else {
      pool_as<false, T>(kind, windows, pixels, to);
    }
  });
}

} // namespace tilework::TW_ISA
