#include "kernels/vector_kernels.h"

#include "kernels/pack.h"

namespace tilework::TW_ISA {

extern const VectorKernels kVectorKernels;
constinit const VectorKernels kVectorKernels = {
    .copy = copy,
    .gather_windows = gather_windows,
    .unary = unary,
    .binary = binary,
    .softmax = softmax,
    .normalize = normalize,
    .look_up = look_up,
    .rotary = rotary,
    .blend = blend,
    .sample_pixels = sample_pixels,
    .sample_planes = sample_planes,
    .reduce_rows = reduce_rows,
    .reduce_columns = reduce_columns,
    .extend_bounds = extend_bounds,
    .largest_magnitudes = largest_magnitudes,
    .extreme_positions = extreme_positions,
    .pool = pool,
    .cell = cell,
    .direct = direct,
    .direct_in_pairs = direct_in_pairs,
    .depthwise = depthwise,
    .direct_pixels = kDirectPixels,
    .direct_float32 = kPlainFormat<float, kDirectVectors>,
    .direct_float16 = kPlainFormat<Half, kDirectVectors>,
    .direct_bfloat16 = kPlainFormat<BFloat16, kDirectVectors, 2, true>,
    .winograd = kWinograd,
    .integer_winograd = &kIntegerWinograd,
    .typed = &kTyped,
    .attention = &kAttention,
    .row_winograd = kRowWinograd,
    .formula = formula,
};

} // namespace tilework::TW_ISA
