// The entry points of one ISA. `VectorKernels` documents each.
#pragma once

#include "kernels/contract.h"
#include "kernels/row_winograd_contract.h"
#include "kernels/winograd_contract.h"
#include "simd/vec.h"

namespace tilework::TW_ISA {

void copy(const Source& from, const Destination& to, Index rows, Index cols);
void gather_windows(const Windows& windows, Range pixels, const Destination& to);

void unary(const Source& x, const Epilogue& epilogue, Index rows, Index cols);
void binary(BinaryKind kind, const Source& a, const Source& b, const Epilogue& epilogue, Index rows,
            Index cols);

void softmax(const Source& x, const Destination& to, Index rows, Index cols, float* scratch);
void normalize(const Source& x, bool centre, float eps, const Epilogue& epilogue, Index rows,
               Index cols);
void look_up(const std::uint8_t* table, const std::uint8_t* from, std::uint8_t* to, Index count);
void rotary(const RotaryRows& block);
void reduce_rows(ReduceKind kind, const Source& x, const Destination& to, Index rows, Index cols);
void reduce_columns(ReduceKind kind, const Source& x, const Destination& to, Index rows,
                    Index cols);
void extend_bounds(const float* values, Index count, float* bounds);
void largest_magnitudes(const Source& x, std::uint32_t* to, Index rows, Index cols);
void extreme_positions(const Ranking& ranking, const Source& x, std::int64_t* to, Index to_stride,
                       Index rows, Index cols);

void blend(ReduceKind kind, const Source& x, const Tap* taps, Index count, const Destination& to,
           Index rows, Index cols);
void sample_pixels(const Sampling& how, const Points& points, float* to, Index row_stride);
void sample_planes(const Sampling& how, const Points& points, float* to, Index row_stride);
void pool(PoolKind kind, const Windows& windows, Range pixels, const Destination& to);

const float* cell(CellStage stage, const CellRow& row);

// Registers: the sums, up to five taps of weights, one input and one lane map.
inline constexpr int kDirectVectors = 2;
inline constexpr int kDirectPixels = kRegisters == 32 ? 8 : 4;
void direct(const DirectRow& row);
#ifdef TW_NATIVE_BFLOAT16
void direct_in_pairs(const DirectRow& row);
#else
inline constexpr std::nullptr_t direct_in_pairs = nullptr;
#endif
void depthwise(const DepthwiseRows& rows);

extern const WinogradKernel kWinograd[kWinogradKernels];
extern const WinogradKernel kIntegerWinograd;
extern const TypedKernels kTyped;
extern const AttentionKernels kAttention;
extern const RowWinogradKernel kRowWinograd[kRowWinogradKernels];
void formula(const FormulaBlock& block);

} // namespace tilework::TW_ISA
