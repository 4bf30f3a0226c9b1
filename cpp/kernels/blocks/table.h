// The schemes that every ISA has formats for, and their rows of the kernel table.
#pragma once

#include <utility>

#include "kernels/gemm/contract.h"

namespace tilework::TW_ISA {

inline constexpr BlockScheme kOtherSchemes[] = {
    {5, 32, DType::float16},                            // Q5_0
    {4, 32, DType::float16, BlockOffset::minimum},      // Q4_1
    {5, 32, DType::float16, BlockOffset::minimum},      // Q5_1
    {4, 32, DType::float16, BlockOffset::minimum, 256}, // Q4_K
    {5, 32, DType::float16, BlockOffset::minimum, 256}, // Q5_K
    {6, 16, DType::float16, BlockOffset::none, 256},    // Q6_K
    {4, 32, DType::float32, BlockOffset::minimum},      // MatMulNBits with fractional zero points
    {8, 32, DType::float32, BlockOffset::minimum},
};

// ONNX has any mixture of these, among them GGUF's Q4_0 and Q8_0: 4 or 8 bits, FP16 or FP32 scales,
// zero points or none, and blocks of 16 to 256.
inline constexpr int kMixedSchemes = 2 * 2 * 2 * 5;
inline constexpr int kSchemes = kMixedSchemes + sizeof kOtherSchemes / sizeof(BlockScheme);

consteval BlockScheme scheme_number(int i) {
  if (i >= kMixedSchemes) {
    return kOtherSchemes[i - kMixedSchemes];
  }
  return {(i & 1) != 0 ? 8 : 4, 16 << (i / 8), (i & 2) != 0 ? DType::float32 : DType::float16,
          (i & 4) != 0 ? BlockOffset::zero_point : BlockOffset::none};
}

template <class... Kinds> struct BlockRows {
  GemmKernel rows[sizeof...(Kinds) * kSchemes];

  template <int... I> consteval explicit BlockRows(std::integer_sequence<int, I...> /*schemes*/) {
    GemmKernel* row = rows;
    const auto add = [&]<class Kind>(Kind) {
      ((*row++ = Kind::template kernel<scheme_number(I)>()), ...);
    };
    (add(Kinds{}), ...);
  }
};

template <class... Kinds>
inline constexpr BlockRows<Kinds...> kBlockRows{std::make_integer_sequence<int, kSchemes>{}};

// Adds a row for each scheme and each kind of product, which has `kernel<scheme>()`.
template <class... Kinds> consteval GemmKernels with_blocks(GemmKernels kernels) noexcept {
  kernels.block_rows = kBlockRows<Kinds...>.rows;
  kernels.block_count = sizeof...(Kinds) * kSchemes;
  return kernels;
}

} // namespace tilework::TW_ISA
