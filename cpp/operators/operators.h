// Every operator of the CPU back end. Images are views with the axes (batch, height, width,
// channels) and evenly spaced pixels; a volume has its slices after the batch. Each function checks
// its shapes and throws if they disagree.
#pragma once

#include <memory>
#include <string>

#include "operators/output.h"
#include "operators/weights.h"
#include "operators/windows.h"

namespace tilework {

using OperatorPtr = std::shared_ptr<Operator>;

// Between views of one shape, with any strides and types.
OperatorPtr make_copy(const Cpu& cpu, const View& from, const View& to);

// Operands are broadcast to the output's shape. The output has no scale or bias.
OperatorPtr make_unary(const Cpu& cpu, const View& x, const Output& output);
OperatorPtr make_binary(const Cpu& cpu, BinaryKind kind, const View& a, const View& b,
                        const Output& output);

// To bytes: round(x / scale) + zero_point. The scale is broadcast, and the zero point is a float32.
OperatorPtr make_look_up(const Cpu& cpu, const View& x, const View& table, const View& to);
OperatorPtr make_quantize(const Cpu& cpu, const View& x, const View& scale, const View& zero_point,
                          const View& to);

// `to` gets the scale and the zero point with which uint8 spans all of x, and 0.
OperatorPtr make_choose_quantization(const Cpu& cpu, const View& x, const View& to);

// Along the last axis.
OperatorPtr make_softmax(const Cpu& cpu, const View& x, const View& to);

OperatorPtr make_normalize(const Cpu& cpu, bool centre, float eps, const View& x,
                           const Output& output);

// (outer, terms, inner) to (outer, inner).
OperatorPtr make_reduce(const Cpu& cpu, ReduceKind kind, const View& x, const View& to);

OperatorPtr make_pool(const Cpu& cpu, PoolKind kind, const Window& window, const View& x,
                      const View& to);

// a is (..., M, K). `batches` gives the weights' extent along each of a's axes before M: the same
// as a's, or 1.
OperatorPtr make_matmul(const Cpu& cpu, const GemmKernel& kernel, const View& a,
                        const WeightsPtr& weights, const Dims& batches, const Output& output);

// The weights have a batch for each group, and K runs over the taps and then the channels.
OperatorPtr make_gemm_convolution(const Cpu& cpu, const GemmKernel& kernel, const Window& window,
                                  const View& x, const WeightsPtr& weights, const Output& output);

// The weights are one matrix with every group's columns, in a format of the direct kernel.
OperatorPtr make_direct_convolution(const Cpu& cpu, const Window& window, Index groups,
                                    const View& x, const WeightsPtr& weights, const Output& output);

// A 1x1 convolution whose result is never whole in memory. `terms` is its output for one pixel.
struct Expansion {
  const GemmKernel* kernel;
  View x;
  WeightsPtr weights;
  Output terms;
};

OperatorPtr make_expanded_depthwise(const Cpu& cpu, const Expansion& expansion,
                                    const Window& window, const WeightsPtr& filters,
                                    const Output& output);

// The weights have a matrix for each group and position, as `Weights` transforms them.
// `filters` are the same as a GEMM convolution on the FP32 `plain_kernel` takes them.
// A tile on integers takes no plain kernel or filters.
OperatorPtr make_winograd_convolution(const Cpu& cpu, const GemmKernel& kernel,
                                      const WinogradKernel& tile, const Window& window,
                                      const View& x, const WeightsPtr& weights,
                                      const GemmKernel* plain_kernel, const WeightsPtr& filters,
                                      const Output& output);

// ONNX's Resize along one axis of `size` elements, by the scale numerator / denominator.
enum class ResizeMode : std::uint8_t { nearest, linear, cubic };
enum class Rounding : std::uint8_t { round_prefer_floor, round_prefer_ceil, floor, ceil };
enum class Coordinates : std::uint8_t {
  half_pixel,
  half_pixel_symmetric,
  pytorch_half_pixel,
  align_corners,
  asymmetric,
  tf_half_pixel_for_nn,
  tf_crop_and_resize,
};

struct Resizing {
  Index size;
  double numerator;
  double denominator;
  std::array<double, 2> crop;
  ResizeMode mode;
  Coordinates coordinates;
  Rounding rounding;
  double cubic_a;
  bool exclude_outside;
  bool antialias;
  float fill;
};

// A table of `Tap`s is int32, with the axes (results, taps of each, 2).
inline bool holds_taps(const View& table) {
  return table.type == DType::int32 && table.rank() == 3 && table.extent(2) == 2 &&
         table.elements != 0 && table.is_standard();
}

OperatorPtr make_resize_taps(const Cpu& cpu, const Resizing& how, const View& to);

// Changes the middle of (outer, length, inner).
OperatorPtr make_resample(const Cpu& cpu, const View& x, const View& taps, const View& to);

struct RoiSampling {
  ReduceKind kind; // The mean or the maximum.
  float scale;
  Index samples; // Along each side of a bin; 0 for about one a pixel.
  bool half_pixel;
  std::string label;
};

// `regions` holds (left, top, right, bottom), and `images` says whose each one is.
OperatorPtr make_roi_align(const Cpu& cpu, const RoiSampling& how, const View& x,
                           const View& regions, const View& images, const View& to);

// Lists the boxes that each class of each image keeps, from the best, and fills up with -1.
// `thresholds` holds the overlap and the score that must not, and must, be passed.
OperatorPtr make_suppression(const Cpu& cpu, bool centred, const View& boxes, const View& scores,
                             const View& thresholds, const View& to);

// The rest take any type of element, and any strides.

// Operands have the output's shape. It computes in the type that holds `computing`.
OperatorPtr make_map(const Cpu& cpu, MapFunction function, DType computing,
                     const std::vector<View>& operands, const View& to);

// These two run along the last axis. The second gives positions, from the best.
OperatorPtr make_scan(const Cpu& cpu, MapFunction function, ScanKind kind, const View& x,
                      const View& to);
OperatorPtr make_top_k(const Cpu& cpu, bool largest, bool last_wins, bool nan_wins, const View& x,
                       const View& to);

OperatorPtr make_range(std::int64_t start, std::int64_t step, const View& to);

// Pairs each item (what is gathered, or scattered) with an element of the data.
struct Indexing {
  Dims walked;       // For each axis of the items, the data's that moves with it, or -1.
  Dims indexed;      // The data's other axes.
  View indices;      // The items' axes, and then one for the indexed axes.
  std::string label; // For the error that an index out of range raises.
};

OperatorPtr make_gather(const Cpu& cpu, const Indexing& how, const View& data, const View& to);
// An element becomes function(element, update), or with `copy` the update.
OperatorPtr make_scatter(const Cpu& cpu, const Indexing& how, MapFunction function,
                         const View& updates, const View& data);

// `to` is (axes of x, true flags).
OperatorPtr make_nonzero(const View& x, const View& to);

} // namespace tilework
