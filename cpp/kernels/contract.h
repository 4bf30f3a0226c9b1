// What operators hand to kernels. Plain data only: both baseline code and each ISA include this.
//
// A kernel is stateless. It neither allocates nor starts threads, computes in FP32 whatever the
// storage types, and gives each element the same bits however the work is cut into calls.
// Strides count elements.
#pragma once

#include "core/types.h"
#include "kernels/typed_contract.h"
#include "kernels/weight_format.h"

namespace tilework {

// A matrix to read. Unless a kernel says more, `step` is 1, or 0 to repeat one value along a row.
struct Source {
  const void* data = nullptr;
  DType type = DType::float32;
  Index row_stride = 0;
  Index step = 1;
  Quantization quantization = {}; // Of 8-bit elements, which only kernels that say so take.
};

// A matrix to write, dense along its rows.
struct Destination {
  void* data = nullptr;
  DType type = DType::float32;
  Index row_stride = 0;
  Quantization quantization = {}; // Values round to nearest even, and saturate.
};

TW_SHARED Source offset(Source matrix, Index row, Index col) {
  matrix.data = advance(matrix.data, matrix.type, row * matrix.row_stride + col * matrix.step);
  return matrix;
}

TW_SHARED Destination offset(Destination matrix, Index row, Index col) {
  matrix.data = advance(matrix.data, matrix.type, row * matrix.row_stride + col);
  return matrix;
}

enum class ActivationKind : std::uint8_t {
  clamp,      // min(a, max(b, x)): the identity and the three bounded rectifiers.
  leaky_relu, // x, or a x below 0
  linear,     // a x + b
  abs,
  square,
  sqrt,
  logistic,
  tanh, // a tanh(b x)
  soft_relu,
  elu, // x, or a (exp(x) - 1) below 0
  hard_swish,
  swish, // x logistic(a x)
  mish,  // x tanh(soft_relu(x))
  gelu_tanh,
  exp,
  log,
  erf,
  gelu,
  // Only recurrent cells have these three.
  hard_sigmoid,     // a x + b, held to [0, 1]
  softsign,         // x / (1 + |x|)
  thresholded_relu, // x above a, or else 0
  // For results that fast math rounds to BF16.
  coarse_swish,
  coarse_gelu_tanh,
  coarse_gelu,
};

struct Activation {
  ActivationKind kind = ActivationKind::clamp;
  float a = __builtin_inff();
  float b = -__builtin_inff();
};

// out = ramp(activation(alpha * scale[col] * sum + bias[col] + beta * residual)), in its own type.
// Absent terms are null. `residual` may be the very matrix that `out` is. Either may be quantised.
// An integer microkernel also takes an `out` of int32, which gets the bare sums.
struct Epilogue {
  float alpha = 1;
  float beta = 1;
  const float* scale = nullptr;
  const float* bias = nullptr;
  Source residual;
  Activation activation;
  Destination out;
  // A microkernel on 8-bit operands starts each sum at -zero_point * column_sums[col].
  const std::int32_t* column_sums = nullptr;
  int zero_point = 0;
  // If its type is a byte, the value is rounded as if stored there before the residual is added.
  Destination rounding = {};
  // A line for each column, after the activation: rows of slopes below 0 and above, and offsets.
  const float* ramp = nullptr;
  Index ramp_stride = 0;
};

struct Ranking {
  bool largest;
  bool last_wins; // Among equals.
  bool nan_wins;  // Among the smallest. It is the largest anyway.
};

// How a window slides along one axis of an image.
struct WindowAxis {
  Index input = 1;
  Index output = 1;
  Index kernel = 1;
  Index stride = 1;
  Index dilation = 1;
  Index pad_before = 0;
  Index pad_after = 0;

  // The input position under the first tap; negative in the padding.
  TW_SHARED Index origin(Index position) const { return position * stride - pad_before; }

  // How many inputs lie under `outputs` neighbouring windows.
  TW_SHARED Index span(Index outputs) const {
    return (outputs - 1) * stride + (kernel - 1) * dilation + 1;
  }

  // The taps of one window that fall on positions in [begin, end).
  TW_SHARED Range taps_within(Index position, Index begin, Index end) const {
    const Index skipped = greater(begin - origin(position), 0);
    const Index reach = greater(end - origin(position), 0);
    const Index last = lesser(dilation == 1 ? reach : ceil_div(reach, dilation), kernel);
    return {lesser(dilation == 1 ? skipped : ceil_div(skipped, dilation), last), last};
  }
};

// The images of the input that lie under one image of the output.
struct Slices {
  Range taps;  // Of the window along z: those that miss the padding.
  Index first; // The image under the first of those.
};

// A batch of channels-last images under a sliding window. Row p of `pixels` is pixel p, counted
// through columns, rows and images. A volume is a stack of images, its slices, and z runs across
// them. A plain image is a volume of one slice, and a matrix one image row under a 1x1 window.
struct Windows {
  Source pixels;
  Index channels = 0;
  WindowAxis y;
  WindowAxis x;
  WindowAxis z = {};

  TW_SHARED Index slice_taps() const { return y.kernel * x.kernel; }
  TW_SHARED Index taps() const { return z.kernel * slice_taps(); }
  TW_SHARED Index pixel(Index image, Index row, Index column) const {
    return (image * y.input + row) * x.input + column;
  }
  // The elements between two taps along z.
  TW_SHARED Index slice_stride() const { return pixel(z.dilation, 0, 0) * pixels.row_stride; }

  TW_SHARED Slices under(Index image) const {
    const Index slice = image % z.output;
    const Range taps = z.taps_within(slice, 0, z.input);
    return {taps, image / z.output * z.input + z.origin(slice) + taps.begin * z.dilation};
  }
};

// Walks output pixels in memory order.
struct PixelCursor {
  Index image;
  Index row;
  Index column;
  Slices slices;

  TW_SHARED PixelCursor(const Windows& windows, Index pixel)
      : image(pixel / (windows.x.output * windows.y.output)),
        row(pixel / windows.x.output % windows.y.output), column(pixel % windows.x.output),
        slices(windows.under(image)) {}

  TW_SHARED void step(const Windows& windows) {
    if (++column == windows.x.output) {
      column = 0;
      if (++row == windows.y.output) {
        row = 0;
        slices = windows.under(++image);
      }
    }
  }
};

enum class BinaryKind : std::uint8_t { add, subtract, multiply, divide, maximum, minimum };
enum class ReduceKind : std::uint8_t { sum, mean, maximum, minimum };
enum class PoolKind : std::uint8_t { maximum, average, average_with_padding };

// A row of the input with its weight. A negative row stands for ones.
struct Tap {
  std::int32_t row = -1;
  float weight = 0;
};

// A row of no weight is not read, since it may hold a NaN.
TW_SHARED constexpr Tap weighted(Index row, float weight) {
  return weight == 0 ? Tap{} : Tap{static_cast<std::int32_t>(row), weight};
}

// Which input channel a lane of output channels reads for one weight.
enum class LaneInput : std::uint8_t {
  own,        // Depthwise: lane i reads channel i.
  shared,     // Wide groups: every lane of the panel reads the same channel.
  per_vector, // Groups of whole vectors: every lane of a vector reads the same channel.
  permuted,   // Small groups: a vector's channels lie within one vector of the input.
  gathered,   // Any other grouping.
};

// One row of output pixels for one panel of output channels.
struct DirectRow {
  // FP32 pixels with their padding written out, from the first tap of the first window. They
  // reach far enough for `count` rounded up to whole tiles, and for a vector read at any channel.
  const float* input;
  Index pixel_stride;
  Index line_stride;
  Index slice_stride;
  Index slices; // One for each tap along z that misses the padding. `weights` start at the first.
  const Windows* windows;
  const float* weights; // [tap][group_depth][panel width]
  Index group_depth;
  LaneInput lane_input;
  const std::uint32_t* channels; // For each lane of the panel, the first channel of its group.
  Index count;
  Index cols;
  const Epilogue* epilogue;
  Index row;
  Index col;
};

// A patch of output pixels for one panel of a depthwise convolution, which reads the image where it
// lies. Its windows are 3 or 5 wide, 1 or 2 apart and not dilated along the row.
struct DepthwiseRows {
  const Windows* windows; // Their pixels may be quantised.
  Index image;            // Of the output.
  Range rows;
  Range columns;
  const void* weights; // [tap][panel width], in FP32 unless the kernel is for bytes.
  Index col;
  Index cols;
  const Epilogue* epilogue;

  TW_SHARED static bool serves(const WindowAxis& x) {
    return (x.kernel == 3 || x.kernel == 5) && x.stride <= 2 && x.dilation == 1;
  }
};

// See attention_contract.h.
struct AttentionKernels;
// See cell_contract.h.
enum class CellStage : std::uint8_t;
struct CellRow;
// See winograd_contract.h, row_winograd_contract.h and formula_contract.h.
struct WinogradKernel;
struct RowWinogradKernel;
struct FormulaBlock;
// See rotary_contract.h.
struct RotaryRows;
// See sample_contract.h.
struct Sampling;
struct Points;

// Everything but the matrix inner loops, for one ISA.
struct VectorKernels {
  // Converts and rearranges: `from` may have any strides. Either may be quantised.
  void (*copy)(const Source& from, const Destination& to, Index rows, Index cols);
  // Writes the window of each output pixel as one row of `to`, zero-filled to its stride. Quantised
  // pixels become 8-bit or 16-bit integers with the zero point of `to`, and keep their scale.
  void (*gather_windows)(const Windows& windows, Range pixels, const Destination& to);

  // These three cover `rows` x `cols` from the origin of their operands and of the epilogue. The
  // operands of the first two may be quantised.
  void (*unary)(const Source& x, const Epilogue& epilogue, Index rows, Index cols);
  void (*binary)(BinaryKind kind, const Source& a, const Source& b, const Epilogue& epilogue,
                 Index rows, Index cols);
  void (*softmax)(const Source& x, const Destination& to, Index rows, Index cols, float* scratch);

  // Gives each row a mean square of 1, and if `centre` is set first a mean of 0.
  void (*normalize)(const Source& x, bool centre, float eps, const Epilogue& epilogue, Index rows,
                    Index cols);

  // to[i] = table[from[i]], which may be in place.
  void (*look_up)(const std::uint8_t* table, const std::uint8_t* from, std::uint8_t* to,
                  Index count);

  void (*rotary)(const RotaryRows& block);

  // Each row of `to` is the sum or the maximum of its own `count` taps of x, at least one.
  void (*blend)(ReduceKind kind, const Source& x, const Tap* taps, Index count,
                const Destination& to, Index rows, Index cols);

  // Interpolate at points. The first reads channels-last pixels, and writes a row for each point.
  // The second reads a plane for each channel, and writes a row for each of those.
  void (*sample_pixels)(const Sampling& how, const Points& points, float* to, Index row_stride);
  void (*sample_planes)(const Sampling& how, const Points& points, float* to, Index row_stride);

  // One row of results: for the rows of x, or for its columns. Either may be quantised.
  void (*reduce_rows)(ReduceKind kind, const Source& x, const Destination& to, Index rows,
                      Index cols);
  void (*reduce_columns)(ReduceKind kind, const Source& x, const Destination& to, Index rows,
                         Index cols);
  // Widens [bounds[0], bounds[1]] until it holds every value but NaN.
  void (*extend_bounds)(const float* values, Index count, float* bounds);
  // For each row, the bits of its largest magnitude as FP32. NaN counts as the largest.
  void (*largest_magnitudes)(const Source& x, std::uint32_t* to, Index rows, Index cols);
  // Where in each row its first in rank is. Rows are shorter than 2^32, and may have any step.
  void (*extreme_positions)(const Ranking& ranking, const Source& x, std::int64_t* to,
                            Index to_stride, Index rows, Index cols);

  // Row p of `to` is output pixel p. Either may be quantised.
  void (*pool)(PoolKind kind, const Windows& windows, Range pixels, const Destination& to);

  const float* (*cell)(CellStage stage, const CellRow& row); // Gives what the next product reads.

  void (*direct)(const DirectRow& row);
  // In BF16, where a float holds two channels, and a depth counts those pairs. It may be null.
  void (*direct_in_pairs)(const DirectRow& row);
  void (*depthwise)(const DepthwiseRows& rows);
  int direct_pixels; // The pixels in a tile of those three.
  WeightFormat direct_float32;
  WeightFormat direct_float16;
  WeightFormat direct_bfloat16;

  const WinogradKernel* winograd; // kWinogradKernels of them.
  const WinogradKernel* integer_winograd;
  const TypedKernels* typed;
  const AttentionKernels* attention;
  const RowWinogradKernel* row_winograd; // kRowWinogradKernels of them.
  void (*formula)(const FormulaBlock& block);
};

} // namespace tilework
