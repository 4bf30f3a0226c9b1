// Winograd's F(4x4, 3x3) on bytes, with exact sums. Its points are 0, 1, -1, 2, -2 and infinity.
//
// A transformed input is at most 100 x 255, and fits 16 bits. The filter's transform has
// fractions, so it is taken 24 times along each axis, and a tile comes out 576 = 9 x 64 times too
// large. That may wrap round 32 bits, but 9 has an inverse there. What is left is 64 times the
// sum, which is therefore right if it is below 2^25.
#include "kernels/vector_kernels.h"
#include "kernels/winograd_outputs.h"
#include "kernels/winograd_tiles.h"

namespace tilework::TW_ISA {
namespace {

constexpr int kSide = 6;
constexpr Index kChannels = 2 * kLanes;
using Shorts = std::uint16_t __attribute__((vector_size(sizeof(Vec))));

// The last row would take filters past 16 bits, so `to_outputs` has the rest of its factor.
constexpr float kFilterTransform[kSide * 3] = {
    6,  0,  0,  // 0
    -4, -4, -4, // 1
    -4, 4,  -4, // -1
    1,  2,  4,  // 2
    1,  -2, 4,  // -2
    0,  0,  6,  // Infinity
};

TW_INLINE void to_positions(const Shorts (&d)[kSide], Shorts (&out)[kSide]) {
  const Shorts even[] = {d[4] - 4 * d[2], d[4] - d[2]};
  const Shorts odd[] = {d[3] - 4 * d[1], d[3] - d[1]};
  out[0] = even[1] + 4 * (d[0] - d[2]);
  out[1] = even[0] + odd[0];
  out[2] = even[0] - odd[0];
  out[3] = even[1] + 2 * odd[1];
  out[4] = even[1] - 2 * odd[1];
  out[5] = d[5] - d[3] - 4 * odd[1];
}

struct IntegerTile {
  using Sum = Bits;
  static constexpr int M = 4;
  static constexpr int N = kSide;
  static constexpr int kVectors = kRegisters / 8;
  static constexpr Bytes kBytes = Bytes::adds_and_writes;

  TW_INLINE static void to_outputs(const Bits (&m)[N], Bits (&out)[M]) {
    const Bits even[] = {m[1] + m[2], m[3] + m[4]};
    const Bits odd[] = {m[1] - m[2], 2 * (m[3] - m[4])};
    out[0] = even[0] + even[1] + m[0];
    out[1] = odd[0] + odd[1];
    out[2] = even[0] + 4 * even[1];
    out[3] = odd[0] + 4 * (odd[1] + m[5]);
  }

  TW_INLINE static Vec value(Bits sum) {
    constexpr std::uint32_t kNinth = 0x38E38E39;
    static_assert(9 * kNinth == 1);
    return from_integers(sum * kNinth) * (1.0F / 64);
  }
};

template <class T>
TW_INLINE void transform_channels(const T* const (&pixels)[kSide][kSide], Index channel,
                                  int zero_point, std::int16_t* to, Index position_stride) {
  Shorts halfway[kSide][kSide];
  for (int x = 0; x < kSide; ++x) {
    Shorts column[kSide];
    TW_UNROLL
    for (int y = 0; y < kSide; ++y) {
      column[y] = __builtin_bit_cast(Shorts, load_pairs(pixels[y][x] + channel));
    }
    to_positions(column, halfway[x]);
    halfway[x][1] += static_cast<std::uint16_t>(6 * zero_point); // The others cancel a constant.
  }
  for (int y = 0; y < kSide; ++y) {
    Shorts row[kSide];
    Shorts positions[kSide];
    TW_UNROLL
    for (int x = 0; x < kSide; ++x) {
      row[x] = halfway[x][y];
    }
    to_positions(row, positions);
    TW_UNROLL
    for (int x = 0; x < kSide; ++x, to = stepped(to, position_stride)) {
      __builtin_memcpy(to, &positions[x], sizeof(Shorts));
    }
  }
}

// The last vector of channels overlaps the one before. Weights are zero past them.
void transform_input(const Tiles& tiles, Range which, const void* padding, const Destination& to,
                     Index position_stride, Index /*depth*/) {
  const Index channels = tiles.windows.channels;
  const int zero_point = tiles.windows.pixels.quantization.zero_point;
  auto* row = static_cast<std::int16_t*>(to.data);
  const auto transform = [&]<class T>(const T* zero_points) {
    for_each_input_tile<kSide>(tiles, which, zero_points, [&](const auto& pixels) TW_INLINE_LAMBDA {
      for (Index done = 0; done < channels; done += kChannels) {
        const Index channel = lesser(done, channels - kChannels);
        transform_channels(pixels, channel, zero_point, row + channel, position_stride);
      }
      row += to.row_stride;
    });
  };
  if (tiles.windows.pixels.type == DType::int8) {
    transform(static_cast<const std::int8_t*>(padding));
  } else {
    transform(static_cast<const std::uint8_t*>(padding));
  }
}

} // namespace

constinit const WinogradKernel kIntegerWinograd = {
    .outputs = IntegerTile::M,
    .taps = 3,
    .filter_transform = kFilterTransform,
    .scales = nullptr,
    .transform_input = transform_input,
    .transform_output = OutputTransform<IntegerTile>::run,
    .fewest_channels = kChannels,
};

} // namespace tilework::TW_ISA
